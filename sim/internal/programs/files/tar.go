package files

import (
	"archive/tar"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// An archiver is one run of tar. "kubectl cp" depends on it: the API has no way to copy files, so kubectl runs tar in the
// container, and sends or receives the archive through the streams of an exec.
type archiver struct {
	*command
	archive    *kernel.File
	owners     accounts.Database
	excluded   []glob
	hasWarned  bool              // about an unsafe name
	firstNames map[fileID]string // of the archived files that have several hard links
}

const tarFlags = "c,create x,extract t,list f,file= C,directory= v,verbose z,gzip O,to-stdout h,dereference k,keep-old-files " +
	"m,touch o,no-same-owner p,same-permissions,preserve-permissions no-same-permissions numeric-owner no-recursion " +
	"strip-components= exclude="

func tarProgram(p *kernel.Process) int {
	c := parseArgs(p, withDashes(p.Args[1:]), tarFlags)
	modes := slices.DeleteFunc([]string{"c", "x", "t"}, func(mode string) bool { return !c.Has(mode) })
	if len(modes) != 1 {
		return c.FailUsage("c|x|t [-zhmvokO] [-f TARFILE] [-C DIR] [FILE]...")
	}
	if len(c.Values("C")) > 1 {
		return c.NotSimulated("tar with more than one -C")
	}
	if c.Has("c") && len(c.Operands) == 0 {
		return c.Fail(1, "empty archive")
	}
	a := &archiver{command: c, owners: accounts.Read(p), firstNames: map[fileID]string{}}
	for _, text := range c.Values("exclude") {
		a.excluded = append(a.excluded, c.compileGlob(trimSlashes(text), 0))
	}
	a.openArchive()
	for _, dir := range c.Values("C") {
		if err := c.Chdir(dir); err != nil {
			return c.Fail(1, "can't change directory to '%s': %v", dir, err)
		}
	}
	if c.Has("c") {
		return a.create()
	}
	return a.read()
}

// withDashes rewrites tar's old style, in which the first argument is a group of flags without a dash, and their values
// follow it. "cfz a.tgz dir" becomes "-c -f a.tgz -z dir".
func withDashes(args []string) []string {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return args
	}
	var flags []string
	rest := args[1:]
	for _, letter := range args[0] {
		flags = append(flags, "-"+string(letter))
		if (letter == 'f' || letter == 'C') && len(rest) > 0 {
			flags, rest = append(flags, rest[0]), rest[1:]
		}
	}
	return append(flags, rest...)
}

func (a *archiver) openArchive() {
	name := a.Value("f", "-")
	var err error
	switch {
	case name == "-" && a.Has("c"):
		a.archive = a.Stdout
	case name == "-":
		a.archive = a.Stdin
	case a.Has("c"):
		a.archive, err = a.Create(name)
	default:
		a.archive, err = a.Open(name)
	}
	if err != nil {
		a.fatal("can't open '%s': %v", name, err)
	}
}

// safeName removes the start of a name that would lead out of the directory in which the archive is extracted.
func (a *archiver) safeName(name string) string {
	safe := name
	if i := strings.LastIndex("/"+name+"/", "/../"); i >= 0 {
		safe = name[min(i+len("../"), len(name)):]
	}
	safe = strings.TrimLeft(safe, "/")
	if safe != name && !a.hasWarned {
		a.hasWarned = true
		a.Fail(0, "removing leading '%s' from member names", strings.TrimSuffix(name, safe))
	}
	return safe
}

func (a *archiver) create() int {
	var err error
	if a.Has("z") {
		err = a.compress(a.archive, a.writeArchive)
	} else {
		err = a.writeArchive(a.archive)
	}
	if err != nil {
		return a.Fail(1, "%v", err)
	}
	if a.failures > 0 {
		return a.Fail(1, "error exit delayed from previous errors")
	}
	return 0
}

func (a *archiver) writeArchive(out io.Writer) error {
	writer := tar.NewWriter(out)
	for _, name := range a.Operands {
		a.add(writer, trimSlashes(name))
	}
	if err := writer.Close(); err != nil {
		return writeError{err}
	}
	return nil
}

// add adds a file to the archive, and all files below it.
func (a *archiver) add(writer *tar.Writer, name string) {
	info, err := a.visit(name, a.Has("h"))
	if err != nil {
		a.report("%s: %v", name, err)
		return
	}
	member := a.safeName(name)
	if slices.ContainsFunc(a.excluded, func(excluded glob) bool { return excluded.matchesAnywhere(member) }) {
		return
	}
	if archive, err := a.archive.Stat(); err == nil && info.Mode.IsRegular() && idOf(archive) == idOf(info) {
		a.Fail(0, "%s: file is the archive; skipping", name)
		return
	}
	if member != "" {
		a.addMember(writer, name, a.headerOf(name, member, info))
	}
	if info.IsDir() && !a.Has("no-recursion") {
		if err := a.forEachChild(name, func(child string) { a.add(writer, child) }); err != nil {
			a.report("%s: %v", name, err)
		}
	}
}

func (a *archiver) headerOf(name, member string, info memfs.Info) *tar.Header {
	header := &tar.Header{
		Format:  tar.FormatGNU,
		Name:    member,
		Mode:    int64(unixBits(info.Mode)),
		Uid:     int(info.UID),
		Gid:     int(info.GID),
		Uname:   a.owners.UserName(info.UID),
		Gname:   a.owners.GroupName(info.GID),
		ModTime: info.ModTime.Truncate(time.Second),
	}
	firstName, isArchived := a.firstNames[idOf(info)]
	switch {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, member+"/"
	case isArchived:
		header.Typeflag, header.Linkname = tar.TypeLink, firstName
	case isSymlink(info.Mode):
		header.Typeflag = tar.TypeSymlink
		header.Linkname, _ = a.Readlink(name)
	case info.Mode&fs.ModeCharDevice != 0:
		major, minor := a.deviceNumbers(name, info)
		header.Typeflag, header.Devmajor, header.Devminor = tar.TypeChar, int64(major), int64(minor)
	default:
		header.Typeflag, header.Size = tar.TypeReg, info.Size
	}
	return header
}

func (a *archiver) addMember(writer *tar.Writer, name string, header *tar.Header) {
	var content io.Reader = strings.NewReader("")
	if header.Typeflag == tar.TypeReg {
		file, err := a.Open(name)
		if err != nil {
			a.report("can't open '%s': %v", name, err)
			return
		}
		defer file.Close()
		content = io.LimitReader(file, header.Size)
		if info, err := file.Stat(); err == nil && info.Links > 1 {
			a.Hold(int64(entrySize + len(header.Name)))
			a.firstNames[idOf(info)] = header.Name
		}
	}
	a.Work(headerCost)
	if err := writer.WriteHeader(header); err != nil {
		a.fatal("%v", writeError{err})
	}
	if a.Has("v") && a.archive == a.Stdout {
		a.Eprintf("%s\n", header.Name)
	} else {
		a.verbosef("%s\n", header.Name)
	}
	if err := copyStream(writer, content); err != nil {
		a.fatal("%v", err)
	}
}
