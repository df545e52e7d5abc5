package files

import (
	"io/fs"
	"strconv"
	"strings"
)

// The bits of a mode as chmod numbers them. Go's fs.FileMode has the first three in other places.
const (
	setuidBit = 0o4000
	setgidBit = 0o2000
	stickyBit = 0o1000
	allBits   = 0o7777
)

// specialBits pairs each of those with Go's bit, and with the letters that ls shows for it.
var specialBits = []struct {
	unix     uint32
	mode     fs.FileMode
	position int
	letters  string // without and with the permission to execute
}{
	{setuidBit, fs.ModeSetuid, 3, "Ss"},
	{setgidBit, fs.ModeSetgid, 6, "Ss"},
	{stickyBit, fs.ModeSticky, 9, "Tt"},
}

// unixBits returns the permissions of a mode as a number such as 0o1777.
func unixBits(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for _, special := range specialBits {
		if mode&special.mode != 0 {
			bits |= special.unix
		}
	}
	return bits
}

// fileMode is the inverse of unixBits.
func fileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	for _, special := range specialBits {
		if bits&special.unix != 0 {
			mode |= special.mode
		}
	}
	return mode
}

// permissions returns a mode without the type of the file.
func permissions(mode fs.FileMode) fs.FileMode { return mode &^ fs.ModeType }

func isSymlink(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }

// A fileType has the ways in which programs show the type of a file.
type fileType struct {
	letter      byte   // for ls -l
	indicator   string // for ls -F
	color       string // for ls --color
	description string // for stat
	bits        uint32 // Linux's S_IFMT bits
}

func typeOf(mode fs.FileMode) fileType {
	switch {
	case mode.IsDir():
		return fileType{'d', "/", "1;34", "directory", 0o040000}
	case isSymlink(mode):
		return fileType{'l', "@", "1;36", "symbolic link", 0o120000}
	case mode&fs.ModeCharDevice != 0:
		return fileType{'c', "", "1;35", "character special file", 0o020000}
	case mode&fs.ModeNamedPipe != 0:
		return fileType{'p', "|", "0;33", "fifo", 0o010000}
	case mode&0o111 != 0:
		return fileType{'-', "*", "1;32", "regular file", 0o100000}
	}
	return fileType{'-', "", "0;0", "regular file", 0o100000}
}

// modeString returns a text such as "drwxrwxrwt".
func modeString(mode fs.FileMode) string {
	text := []byte(mode.Perm().String())
	text[0] = typeOf(mode).letter
	for _, special := range specialBits {
		switch {
		case mode&special.mode == 0:
			continue
		case text[special.position] == 'x':
			text[special.position] = special.letters[1]
		default:
			text[special.position] = special.letters[0]
		}
	}
	return string(text)
}

// changeMode applies a mode such as "644" or "u+x,go=r" to the mode of a file, and returns the new permissions.
func changeMode(text string, mode, umask fs.FileMode) (changed fs.FileMode, isValid bool) {
	if number, err := strconv.ParseUint(text, 8, 12); err == nil {
		return fileMode(uint32(number)), true
	}
	bits := unixBits(mode)
	for clause := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		if bits, isValid = applyClause(clause, bits, uint32(umask), mode.IsDir()); !isValid {
			return 0, false
		}
	}
	return fileMode(bits), true
}

// applyClause applies one clause such as "go-w" or "u+r-x".
func applyClause(clause string, bits, umask uint32, isDir bool) (changed uint32, isValid bool) {
	actions := strings.TrimLeft(clause, "ugoa")
	classes := bitsOfClasses(clause[:len(clause)-len(actions)])
	affected := classes
	if classes == 0 { // "+w" stands for all classes, except for what the umask excludes
		classes, affected = allBits, allBits&^umask
	}
	if actions == "" {
		return 0, false
	}
	for actions != "" {
		operator := actions[0]
		rest := strings.TrimLeft(actions[1:], "rwxXstugo")
		if operator == '=' {
			bits &^= classes
		}
		named := bitsOfPermissions(actions[1:len(actions)-len(rest)], bits, isDir) & affected
		switch operator {
		case '+', '=':
			bits |= named
		case '-':
			bits &^= named
		default:
			return 0, false
		}
		actions = rest
	}
	return bits, true
}

// bitsOfClasses returns the bits that belong to the user, the group, others, or all.
func bitsOfClasses(letters string) uint32 {
	var bits uint32
	for _, letter := range letters {
		bits |= []uint32{setuidBit | 0o700, setgidBit | 0o070, stickyBit | 0o007, allBits}[strings.IndexRune("ugoa", letter)]
	}
	return bits
}

// bitsOfPermissions returns the bits that letters such as "rw" stand for, in all three classes.
func bitsOfPermissions(letters string, current uint32, isDir bool) uint32 {
	var bits uint32
	for _, letter := range letters {
		switch letter {
		case 'r', 'w', 'x':
			bits |= 0o444 >> strings.IndexRune("rwx", letter)
		case 'X':
			if isDir || current&0o111 != 0 {
				bits |= 0o111
			}
		case 's':
			bits |= setuidBit | setgidBit
		case 't':
			bits |= stickyBit
		default: // "g=u" copies the user's permissions to the group
			bits |= (current >> (3 * strings.IndexRune("ogu", letter)) & 0o7) * 0o111
		}
	}
	return bits
}

// mustChangeMode is changeMode, but ends the process if the text is not a mode.
func (c *command) mustChangeMode(text string, mode fs.FileMode) fs.FileMode {
	c.pay(text)
	changed, isValid := changeMode(text, mode, c.Umask)
	if !isValid {
		c.fatal("invalid mode '%s'", text)
	}
	return changed
}
