package files

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

const headerCost = 100 * time.Microsecond // of encoding or decoding the header of one member of an archive

// An extractor lists or extracts the members of an archive.
type extractor struct {
	*archiver
	isFound map[string]bool // by operand
	// links are created last. Otherwise a later member could be written through one, to a place outside the directory.
	links []*tar.Header
}

func (a *archiver) read() int {
	e := &extractor{archiver: a, isFound: map[string]bool{}}
	for _, name := range a.Operands {
		if strings.ContainsAny(name, "*?") {
			return a.NotSimulated("tar with the pattern %s", name)
		}
	}
	in := e.openStream()
	reader := tar.NewReader(in)
	for {
		a.Work(headerCost)
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		e.check(err)
		e.readMember(header, reader)
	}
	e.check(copyStream(io.Discard, in)) // so that the writer of a pipe can finish, and gzip's checksum is checked
	for _, link := range e.links {
		e.createLink(link)
	}
	for _, wanted := range e.Operands {
		if !e.isFound[wanted] {
			return e.Fail(1, "%s: not found in archive", trimSlashes(wanted))
		}
	}
	return e.status()
}

// openStream returns the archive's data, which it decompresses if they are compressed.
func (e *extractor) openStream() io.Reader {
	in := bufio.NewReader(e.archive)
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		e.check(io.ErrUnexpectedEOF)
	} else {
		e.check(err)
	}
	if e.Has("z") || startsWith(in, gzipMagic) {
		return e.decompress(in)
	}
	if startsWith(in, "BZh9") || startsWith(in, "\xfd7zXZ") {
		e.decline("tar with bzip2 or xz")
	}
	return in
}

// check ends the process if reading the archive, or writing a member, has failed.
func (e *extractor) check(err error) {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		e.fatal("short read")
	case errors.Is(err, tar.ErrHeader):
		e.fatal("invalid tar magic")
	case errors.Is(err, errInvalidMagic):
		e.report("%v", err)
		e.fatal("short read")
	case err != nil:
		e.fatal("%v", err)
	}
}

func (e *extractor) readMember(header *tar.Header, content io.Reader) {
	if len(header.Name) >= maxPath || len(header.Linkname) >= maxPath {
		e.fatal("%.100s...: %v", header.Name, memfs.ErrNameTooLong)
	}
	header.Name = e.safeName(header.Name)
	if header.Typeflag == tar.TypeLink {
		header.Linkname = e.safeName(header.Linkname)
	}
	if header.Typeflag == tar.TypeXGlobalHeader || !e.isWanted(header.Name) {
		return
	}
	switch {
	case e.Has("t") && e.Has("v"), len(e.Values("v")) > 1:
		e.printDetails(header)
	case e.Has("t") || e.Has("v"):
		e.Print(header.Name + "\n")
	}
	switch {
	case e.Has("x") && e.Has("O"):
		e.check(copyStream(e.Stdout, content))
	case e.Has("x"):
		e.extract(header, content)
	}
}

func (e *extractor) isWanted(name string) bool {
	if slices.ContainsFunc(e.excluded, func(excluded glob) bool { return excluded.matchesStart(name) }) {
		return false
	}
	isWanted := len(e.Operands) == 0
	for _, wanted := range e.Operands {
		e.Work(predicateCost)
		if strings.HasPrefix(name+"/", trimSlashes(wanted)+"/") {
			isWanted, e.isFound[wanted] = true, true
		}
	}
	return isWanted
}

func (e *extractor) printDetails(header *tar.Header) {
	name := header.Name
	if header.Linkname != "" {
		name += " -> " + header.Linkname
	}
	user, group := cmp.Or(header.Uname, strconv.Itoa(header.Uid)), cmp.Or(header.Gname, strconv.Itoa(header.Gid))
	e.Printf("%s %s/%s %9d %s %s\n",
		modeString(header.FileInfo().Mode()), user, group, header.Size, header.ModTime.UTC().Format(time.DateTime), name)
}

// stripComponents removes the first directories from a name. It returns "" if nothing is left.
func (e *extractor) stripComponents(name string) string {
	for count := e.mustParseNumber(e.Value("strip-components", "0")); count > 0 && name != ""; count-- {
		_, name, _ = strings.Cut(name, "/")
	}
	return strings.Trim(name, "/")
}

func (e *extractor) extract(header *tar.Header, content io.Reader) {
	name := e.stripComponents(header.Name)
	if name == "" {
		return
	}
	header.Name = name
	if !e.isDir(dirName(name)) && !e.makeParents(name) {
		e.Exit(1)
	}
	if header.Typeflag != tar.TypeDir && !e.Has("k") {
		if err := e.Unlink(name); err != nil && !errors.Is(err, memfs.ErrNotExist) {
			e.fatal("can't remove old file %s: %v", name, err)
		}
	}
	mode := fileMode(uint32(header.Mode) & allBits)
	switch header.Typeflag {
	case tar.TypeDir:
		if err := e.Mkdir(name, mode); err != nil && !e.isDir(name) {
			e.report("can't make dir %s: %v", name, err)
			return
		}
		e.restoreAttributes(header, mode)
	case tar.TypeReg, tar.TypeGNUSparse:
		e.extractFile(name, mode, content)
		e.restoreAttributes(header, mode)
	case tar.TypeLink, tar.TypeSymlink:
		e.extractLink(header)
	default:
		e.decline("tar with the special file %s", name)
	}
}

func (e *extractor) extractFile(name string, mode fs.FileMode, content io.Reader) {
	file, err := e.OpenFile(name, memfs.WriteOnly|memfs.Create|memfs.Exclusive, mode)
	if err != nil {
		e.fatal("can't open '%s': %v", name, err)
	}
	defer file.Close()
	e.check(copyStream(file, content))
}

func (e *extractor) extractLink(header *tar.Header) {
	link := &tar.Header{Typeflag: header.Typeflag, Name: header.Name, Linkname: header.Linkname}
	if link.Typeflag == tar.TypeSymlink && !path.IsAbs(link.Linkname) && !strings.Contains(link.Linkname, "..") {
		e.createLink(link)
		return
	}
	e.Hold(int64(4*entrySize + len(link.Name) + len(link.Linkname)))
	link.Name, link.Linkname = strings.Clone(link.Name), strings.Clone(link.Linkname) // so that the rest of the header is freed
	e.links = append(e.links, link)
}

func (e *extractor) createLink(link *tar.Header) {
	e.pay(link.Name)
	kind, create, target := "symlink", e.Symlink, link.Linkname
	if link.Typeflag == tar.TypeLink {
		kind, create, target = "hardlink", e.Link, e.stripComponents(target)
	}
	if err := create(target, link.Name); err != nil {
		e.fatal("can't create %s '%s' to '%s': %v", kind, link.Name, target, err)
	}
}

// restoreAttributes sets the owner, the mode and the time. Like busybox, it ignores errors, because only root may set
// all of them.
func (e *extractor) restoreAttributes(header *tar.Header, mode fs.FileMode) {
	if !e.Has("o") {
		uid, gid := int64(header.Uid), int64(header.Gid)
		if user, found := e.owners.LookupUser(header.Uname); found && !e.Has("numeric-owner") {
			uid = int64(user.UID)
		}
		if group, found := e.owners.LookupGroup(header.Gname); found && !e.Has("numeric-owner") {
			gid = int64(group.GID)
		}
		_ = e.Chown(header.Name, uid, gid)
	}
	if !e.Has("no-same-permissions") && e.User.UID == 0 {
		_ = e.Chmod(header.Name, mode)
	}
	if !e.Has("m") {
		_ = e.SetModTime(header.Name, header.ModTime)
	}
}
