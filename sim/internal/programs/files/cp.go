package files

import (
	"errors"
	"io/fs"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A copier copies files, for cp, mv and install.
type copier struct {
	*command
	recursive      bool
	followOperands bool // whether to copy what a symbolic link on the command line leads to
	followAll      bool // the same, for every symbolic link
	preserve       bool // whether to keep the mode, the owner and the time
	verbose        bool
	onlyNewer      bool
	force          bool   // whether to remove an existing file that cannot be opened
	ifExists       string // the flag that protects an existing file: "i", "n" or ""

	// copies has the destination of each file that has several hard links, and an empty one for each directory that is
	// a destination itself.
	copies map[fileID]string
}

func cp(p *kernel.Process) int {
	c := parse(p, "r,R,recursive a,archive p P,d,no-dereference L,dereference H f,force i,interactive n,no-clobber "+
		"u,update v,verbose T,no-target-directory t,target-directory=")
	recursive := c.Has("r") || c.Has("a")
	followAll := c.Has("L") || (!recursive && !c.Has("P"))
	copier := copier{
		command:        c,
		recursive:      recursive,
		followOperands: followAll || c.Has("H"),
		followAll:      followAll,
		preserve:       c.Has("p") || c.Has("a"),
		verbose:        c.Has("v"),
		onlyNewer:      c.Has("u"),
		force:          c.Has("f") || c.Has("i"),
		ifExists:       c.lastOf("i", "n"),
		copies:         map[fileID]string{},
	}
	return c.forEachSource(func(source, destination string) { copier.copy(source, destination, copier.followOperands) })
}

// forEachSource pairs each source on the command line with its destination, and returns the exit code. The last operand
// is the destination itself, or a directory that gets the sources under their own names.
func (c *command) forEachSource(transfer func(source, destination string)) int {
	sources, target := c.Operands, c.Value("t", "")
	if !c.Has("t") && len(sources) > 0 {
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	if len(sources) == 0 {
		return c.FailUsage("[FLAGS] SOURCE... DEST")
	}
	isDir := c.isDir(target)
	switch {
	case c.Has("T") && len(sources) > 1:
		c.report("too many arguments")
	case c.Has("T") && isDir && !c.isDir(sources[0]):
		c.report("'%s' is a directory", target)
	case c.Has("T") || (len(sources) == 1 && !isDir && !c.Has("t")):
		transfer(sources[0], target)
	default:
		for _, source := range sources {
			transfer(trimSlashes(source), join(target, baseName(source)))
		}
	}
	return c.status()
}

func (c *copier) copy(source, destination string, follow bool) {
	info, err := c.visit(source, follow)
	if err != nil {
		c.report("can't stat '%s': %v", source, err)
		return
	}
	existing, err := c.visit(destination, false)
	exists := err == nil
	var copied bool
	switch {
	case !exists && !errors.Is(err, memfs.ErrNotExist):
		c.report("can't stat '%s': %v", destination, err)
	case exists && c.isSameFile(info, destination):
		c.report("'%s' and '%s' are the same file", source, destination)
	case info.IsDir() && !c.recursive:
		c.report("omitting directory '%s'", source)
	case info.IsDir() && exists && !existing.IsDir():
		c.report("target '%s' is not a directory", destination)
	case info.IsDir():
		copied = c.copyDir(source, destination, info, exists)
	case !exists || c.mayOverwrite(destination, info, existing):
		copied = c.copyFile(source, destination, info)
	}
	if copied && c.preserve {
		c.copyAttributes(destination, info)
	}
	if copied && c.verbose {
		c.Printf("'%s' -> '%s'\n", source, destination)
	}
}

// isSameFile reports whether writing to a destination would destroy the source.
func (c *copier) isSameFile(source memfs.Info, destination string) bool {
	info, err := c.visit(destination, !isSymlink(source.Mode))
	return err == nil && idOf(info) == idOf(source) && info.Mode&(fs.ModeDevice|fs.ModeNamedPipe) == 0
}

func (c *copier) mayOverwrite(name string, source, existing memfs.Info) bool {
	if c.ifExists == "n" || (c.onlyNewer && source.ModTime.Unix() <= existing.ModTime.Unix()) {
		return false
	}
	return c.ifExists != "i" || c.confirm("overwrite", name)
}

func (c *copier) copyDir(source, destination string, info memfs.Info, exists bool) bool {
	if _, isDestination := c.copies[idOf(info)]; isDestination {
		c.report("recursion detected, omitting directory '%s'", source)
		return false
	}
	if !exists {
		// The directory must be writable until its files are in it.
		view := c.View
		view.Umask &^= 0o700
		if err := view.Mkdir(destination, permissions(info.Mode)|0o700); err != nil {
			c.report("can't create directory '%s': %v", destination, err)
			return false
		}
	}
	if created, err := c.visit(destination, false); err == nil {
		c.remember(created, "")
	}
	err := c.forEachChild(source, func(child string) { c.copy(child, join(destination, baseName(child)), c.followAll) })
	if err != nil {
		c.report("can't open '%s': %v", source, err)
	}
	if !exists {
		c.warnIfNotPreserved("permissions", destination, c.Chmod(destination, permissions(info.Mode)&^c.Umask))
	}
	return true
}

func (c *copier) remember(info memfs.Info, destination string) {
	c.Hold(int64(entrySize + len(destination)))
	c.copies[idOf(info)] = destination
}

// copyFile copies anything but a directory, and reports whether it has succeeded.
func (c *copier) copyFile(source, destination string, info memfs.Info) bool {
	if first, isCopied := c.copies[idOf(info)]; isCopied && first != destination {
		err := c.replace(destination, func() error { return c.Link(first, destination) })
		if err != nil {
			c.report("can't create link '%s': %v", destination, err)
		}
		return err == nil
	}
	if isSymlink(info.Mode) {
		target, err := c.Readlink(source)
		if err == nil {
			err = c.replace(destination, func() error { return c.Symlink(target, destination) })
		}
		if err != nil {
			c.report("can't create symlink '%s' to '%s': %v", destination, target, err)
		}
		return err == nil
	}
	if c.recursive && !info.Mode.IsRegular() {
		c.decline("%s of the device %s", c.Name(), source)
	}
	copied := c.copyContent(source, destination, info)
	if copied && info.Links > 1 && !c.followAll {
		c.remember(info, destination)
	}
	return copied
}

// replace creates a file. If its name is taken, it removes that file, and tries again.
func (c *command) replace(name string, create func() error) error {
	err := create()
	if errors.Is(err, memfs.ErrExist) && c.Unlink(name) == nil {
		return create()
	}
	return err
}

func (c *copier) copyContent(source, destination string, info memfs.Info) bool {
	in, err := c.Open(source)
	if err != nil {
		c.report("can't open '%s': %v", source, err)
		return false
	}
	defer in.Close()
	mode := permissions(info.Mode)
	if !info.Mode.IsRegular() {
		mode = 0o666
	}
	const flags = memfs.WriteOnly | memfs.Create | memfs.Truncate
	out, err := c.OpenFile(destination, flags, mode)
	if err != nil && c.force && c.Unlink(destination) == nil {
		out, err = c.OpenFile(destination, flags, mode)
	}
	if err != nil {
		c.report("can't create '%s': %v", destination, err)
		return false
	}
	defer out.Close()
	if err := copyStream(out, in); err != nil {
		c.report("%v", err)
		return false
	}
	return true
}

// copyAttributes gives a copy the time, the owner and the mode of the original. As in busybox, a failure is only a
// warning, because no user but root can give a file away.
func (c *copier) copyAttributes(name string, info memfs.Info) {
	uid, gid := int64(info.UID), int64(info.GID)
	if isSymlink(info.Mode) {
		c.warnIfNotPreserved("ownership", name, c.Lchown(name, uid, gid))
		return
	}
	c.warnIfNotPreserved("times", name, c.SetModTime(name, info.ModTime))
	mode := permissions(info.Mode)
	if err := c.Chown(name, uid, gid); err != nil {
		c.warnIfNotPreserved("ownership", name, err)
		mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	c.warnIfNotPreserved("permissions", name, c.Chmod(name, mode))
}

func (c *copier) warnIfNotPreserved(attribute, name string, err error) {
	if err != nil {
		c.Fail(0, "can't preserve %s of '%s': %v", attribute, name, err)
	}
}
