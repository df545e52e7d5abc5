package files

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A lister is one run of ls.
type lister struct {
	*command
	owners     accounts.Database // empty if it shows no names
	long       bool
	color      bool
	width      int // of the screen, or 0 for one file on each line
	hasPrinted bool
}

// A listed is a file that ls shows.
type listed struct {
	memfs.Info
	name, path string
}

func ls(p *kernel.Process) int {
	l := newLister(p)
	// "ls link" lists the directory that the link leads to, but "ls -l link" shows the link.
	follow := l.Has("L") || l.Has("H") || (!l.long && !l.Has("s") && !l.Has("F"))
	var files, dirs []listed
	for _, name := range l.operandsOr(".") {
		file, exists := l.describe(name, name, follow)
		if exists && file.IsDir() && !l.Has("d") {
			dirs = append(dirs, file)
		} else if exists {
			files = append(files, file)
		}
	}
	l.sort(files)
	l.print(files)
	l.sort(dirs)
	for _, dir := range dirs {
		l.listDir(dir.path, len(l.Operands) > 1 || l.Has("R"))
	}
	return l.status()
}

func newLister(p *kernel.Process) *lister {
	args := slices.Clone(p.Args[1:])
	if i := slices.Index(args, "--color"); i >= 0 {
		args[i] = "--color=always" // its value is optional, which getopt cannot express
	}
	const spec = "1 C l n a A d h R r t S F p L H i s k w= color= full-time group-directories-first"
	c := parseArgs(p, args, spec)
	l := &lister{command: c, color: c.Value("color", "") == "always"}
	layout := c.lastOf("1", "C", "l", "n", "full-time")
	l.long = layout != "C" && (c.Has("l") || c.Has("n") || c.Has("full-time"))
	if l.long && !c.Has("n") {
		l.owners = accounts.Read(p)
	}
	terminal := p.Stdout.Terminal()
	if layout == "C" || (layout == "" && terminal != nil) {
		l.width = 80
		if terminal != nil {
			l.width, _ = terminal.Size()
		}
		if c.Has("w") {
			l.width = int(c.mustParseNumber(c.Value("w", "")))
		}
	}
	return l
}

func (l *lister) describe(name, path string, follow bool) (file listed, exists bool) {
	info, err := l.visit(path, follow)
	if err != nil {
		l.report("%s: %v", path, err)
	}
	return listed{info, name, path}, err == nil
}

func (l *lister) listDir(dir string, withTitle bool) {
	if withTitle {
		if l.hasPrinted {
			l.Print("\n")
		}
		l.Printf("%s:\n", dir)
		l.hasPrinted = true
	}
	var files []listed
	var total, held int64
	defer func() { l.Hold(-held) }()
	add := func(path string) {
		name := baseName(path)
		if strings.HasPrefix(name, ".") && !l.Has("a") && !l.Has("A") {
			return
		}
		if file, exists := l.describe(name, path, l.Has("L")); exists {
			held += int64(entrySize + len(path))
			l.Hold(int64(entrySize + len(path)))
			files = append(files, file)
			total += allocated(file.Info)
		}
	}
	if err := l.forEachChild(dir, add); err != nil {
		l.report("can't open '%s': %v", dir, err)
	} else if l.Has("a") {
		add(join(dir, "."))
		add(join(dir, ".."))
	}
	l.printTotal(total)
	l.sort(files)
	l.print(files)
	for _, file := range files {
		if l.Has("R") && file.IsDir() && file.name != "." && file.name != ".." {
			l.listDir(file.path, true)
		}
	}
}

func (l *lister) sort(files []listed) {
	key, reverse, dirsFirst := l.lastOf("t", "S"), l.Has("r"), l.Has("group-directories-first")
	slices.SortFunc(files, func(a, b listed) int {
		if dirsFirst && a.IsDir() != b.IsDir() {
			return cmp.Compare(b.Mode&fs.ModeDir, a.Mode&fs.ModeDir)
		}
		order := 0
		switch key {
		case "t":
			order = cmp.Compare(b.ModTime.Unix(), a.ModTime.Unix())
		case "S":
			order = cmp.Compare(b.Size, a.Size)
		}
		order = cmp.Or(order, strings.Compare(a.name, b.name))
		if reverse {
			return -order
		}
		return order
	})
}

func (l *lister) printTotal(size int64) {
	if !l.long && !l.Has("s") {
		return
	}
	if l.Has("h") {
		l.Printf("total %-7s\n", humanSize(size, false))
	} else {
		l.Printf("total %d\n", size/1024)
	}
}

// print prints files in as many columns as fit. They are read from top to bottom.
func (l *lister) print(files []listed) {
	widest := 0
	for _, file := range files {
		widest = max(widest, l.widthOf(file))
	}
	columnWidth := widest + 2
	rows := int(divideRoundingUp(int64(len(files)), int64(max(l.width/columnWidth, 1))))
	for row := range rows {
		var line strings.Builder
		for i := row; i < len(files); i += rows {
			line.WriteString(l.format(files[i]))
			if i+rows < len(files) {
				line.WriteString(strings.Repeat(" ", max(columnWidth-l.widthOf(files[i])-len(l.indicator(files[i].Info)), 1)))
			}
		}
		l.Print(line.String() + "\n")
		l.hasPrinted = true
	}
}

func (l *lister) widthOf(file listed) int {
	return len(l.numbers(file)) + utf8.RuneCountInString(file.name)
}

// numbers returns the columns of -i and -s.
func (l *lister) numbers(file listed) string {
	text := ""
	if l.Has("i") {
		text += fmt.Sprintf("%7d ", file.Inode)
	}
	if l.Has("s") {
		text += fmt.Sprintf("%6d ", allocated(file.Info)/1024)
	}
	return text
}

func (l *lister) format(file listed) string {
	name := l.formatName(file.name, file.Info)
	if !l.long {
		return l.numbers(file) + name + l.indicator(file.Info)
	}
	shown := file.Info
	if isSymlink(file.Mode) {
		target, _ := l.Readlink(file.path)
		shown, _ = l.visit(file.path, true) // a broken link is shown like one to a regular file
		name += " -> " + l.formatName(target, shown)
	}
	return fmt.Sprintf("%s%s %4d %-8.8s %-8.8s %s %s %s%s", l.numbers(file), modeString(file.Mode), file.Links,
		l.owners.UserName(file.UID), l.owners.GroupName(file.GID), l.formatSize(file),
		l.formatTime(file.ModTime), name, l.indicator(shown))
}

// formatName hides the characters that would control a terminal.
func (l *lister) formatName(name string, info memfs.Info) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == utf8.RuneError {
			return '?'
		}
		return r
	}, name)
	if l.color {
		return "\x1b[" + typeOf(info.Mode).color + "m" + name + "\x1b[m"
	}
	return name
}

func (l *lister) indicator(info memfs.Info) string {
	if l.Has("F") || (l.Has("p") && info.IsDir()) {
		return typeOf(info.Mode).indicator
	}
	return ""
}

func (l *lister) formatSize(file listed) string {
	if major, minor := l.deviceNumbers(file.path, file.Info); major != 0 {
		return fmt.Sprintf("%4d, %3d", major, minor)
	}
	if l.Has("h") {
		return fmt.Sprintf("%7s", humanSize(file.Size, true))
	}
	return fmt.Sprintf("%9d", file.Size)
}

// formatTime shows the year in place of the time of day, unless the time is in the last half year.
func (l *lister) formatTime(t time.Time) string {
	const halfYear = 365 * 24 * time.Hour / 2
	if l.Has("full-time") {
		return t.UTC().Format("2006-01-02 15:04:05 -0700")
	}
	if age := time.Since(t); age < halfYear && age > -15*time.Minute {
		return t.UTC().Format("Jan _2 15:04")
	}
	return t.UTC().Format("Jan _2  2006")
}

// mustParseNumber parses a number that is not negative, or ends the process.
func (c *command) mustParseNumber(text string) int64 {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		c.fatal("invalid number '%s'", text)
	}
	return int64(number)
}
