package files

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// statFormat is what stat prints without -c, after the name. A simulated file has only one time, which stands for all three.
const statFormat = `  Size: %-10s	Blocks: %-10b IO Block: %-6o %F
Device: %Dh/%dd	Inode: %-10i  Links: %h
Access: (%04a/%10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)
Access: %y
Modify: %y
Change: %y`

// A statFile is a file that stat describes.
type statFile struct {
	*command
	info   memfs.Info
	name   string
	owners accounts.Database
}

func stat(p *kernel.Process) int {
	c := parse(p, "L c=")
	if len(c.Operands) == 0 {
		return c.FailUsage("[-L] [-c FMT] FILE...")
	}
	owners := accounts.Read(p)
	for _, name := range c.Operands {
		info, err := c.visit(name, c.Has("L"))
		if err != nil {
			c.report("can't stat '%s': %v", name, err)
			continue
		}
		file := statFile{c, info, name, owners}
		file.print(c.Value("c", file.defaultFormat()))
	}
	return c.status()
}

func (f statFile) defaultFormat() string {
	format := "  File: %N\n" + statFormat
	if f.info.Mode&fs.ModeCharDevice != 0 {
		return strings.Replace(format, "%h", "%-5h Device type: %t,%T", 1)
	}
	return format
}

// print prints a format in which a letter after "%" stands for a field. A width may come between the two, as for printf.
func (f statFile) print(format string) {
	var text strings.Builder
	for {
		f.Work(visitCost)
		literal, rest, found := strings.Cut(format, "%")
		text.WriteString(literal)
		if !found {
			f.Print(text.String() + "\n")
			return
		}
		format = strings.TrimLeft(rest, "#-+. 0123456789")
		width := rest[:len(rest)-len(format)]
		if format == "" || len(strings.TrimLeft(width, "#-+. 0")) > 3 {
			f.decline("stat -c %%%s", width)
		}
		verb, value := f.field(format[0])
		fmt.Fprintf(&text, "%"+width+verb, value)
		format = format[1:]
		if text.Len() > maxPath {
			f.Print(text.String())
			text.Reset()
		}
	}
}

// field returns the value that a letter stands for, and printf's verb for it.
func (f statFile) field(letter byte) (verb string, value any) {
	info := f.info
	major, minor := f.deviceNumbers(f.name, info)
	switch letter {
	case 'a':
		return "o", unixBits(info.Mode)
	case 'A':
		return "s", modeString(info.Mode)
	case 'b':
		return "d", allocated(info) / sectorSize
	case 'B':
		return "d", sectorSize
	case 'd':
		return "d", info.Device
	case 'D':
		return "x", info.Device
	case 'f':
		return "x", typeOf(info.Mode).bits | unixBits(info.Mode)
	case 'F':
		if info.Mode.IsRegular() && info.Size == 0 {
			return "s", "regular empty file"
		}
		return "s", typeOf(info.Mode).description
	case 'g':
		return "d", info.GID
	case 'G':
		group, _ := f.owners.LookupGID(info.GID)
		return "s", cmp.Or(group.Name, "UNKNOWN")
	case 'h':
		return "d", info.Links
	case 'i':
		return "d", info.Inode
	case 'n':
		return "s", f.name
	case 'N':
		if target, err := f.Readlink(f.name); err == nil && isSymlink(info.Mode) {
			return "s", fmt.Sprintf("'%s' -> '%s'", f.name, target)
		}
		return "s", f.name
	case 'o':
		return "d", blockSize
	case 's':
		return "d", info.Size
	case 't':
		return "x", major
	case 'T':
		return "x", minor
	case 'u':
		return "d", info.UID
	case 'U':
		user, _ := f.owners.LookupUID(info.UID)
		return "s", cmp.Or(user.Name, "UNKNOWN")
	case 'y':
		return "s", info.ModTime.UTC().Format("2006-01-02 15:04:05.000000000 -0700")
	case 'Y':
		return "d", info.ModTime.Unix()
	case '%':
		return "s", "%"
	}
	f.decline("stat -c %%%c", letter)
	return "", nil
}

// deviceNumbers returns the numbers by which Linux knows a device: that of its driver, and its own.
func (c *command) deviceNumbers(name string, info memfs.Info) (major, minor int) {
	if info.Mode&fs.ModeCharDevice == 0 {
		return 0, 0
	}
	name, _ = c.RealPath(name)
	if minor, found := map[string]int{"null": 3, "zero": 5, "full": 7, "random": 8, "urandom": 9}[baseName(name)]; found {
		return 1, minor
	}
	return 5, 0 // the terminal
}
