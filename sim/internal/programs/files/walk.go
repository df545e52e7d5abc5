package files

import (
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

const (
	// maxPath is Linux's PATH_MAX. It also limits how deep a program recurses, because each level has a longer path.
	maxPath = 4096

	// A visit to a file costs more if its path is long, because each part of the path is looked up.
	visitCost    = 30 * time.Microsecond
	pathByteCost = 2 * time.Microsecond

	entrySize = 128 // the memory that a program needs to remember a file, without its path
)

// A fileID identifies a file, whichever of its names leads to it.
type fileID struct{ device, inode uint64 }

func idOf(info memfs.Info) fileID { return fileID{info.Device, info.Inode} }

// pay pays for the work on a path, or on another argument.
func (c *command) pay(name string) { c.Work(visitCost + time.Duration(len(name))*pathByteCost) }

// visit describes a file, or with follow the file that a symbolic link leads to.
func (c *command) visit(name string, follow bool) (memfs.Info, error) {
	c.pay(name)
	if len(name) >= maxPath {
		return memfs.Info{}, memfs.ErrNameTooLong
	}
	if follow {
		return c.Stat(name)
	}
	return c.Lstat(name)
}

// isDir reports whether a path leads to a directory.
func (c *command) isDir(name string) bool {
	info, err := c.visit(name, true)
	return err == nil && info.IsDir()
}

// forEachChild calls a function with the path of each file in a directory.
func (c *command) forEachChild(dir string, visit func(child string)) error {
	names, err := c.ReadDir(dir)
	if err != nil {
		return err
	}
	size := int64(len(dir) + len(names)*entrySize)
	c.Hold(size)
	defer c.Hold(-size)
	for _, name := range names {
		c.pay(name)
		visit(join(dir, name))
	}
	return nil
}

// join joins two parts of a path. Unlike path.Join, it keeps "./" and "..", because programs print paths as they were
// given, and because ".." after a symbolic link is not the directory before it.
func join(dir, name string) string {
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimLeft(name, "/")
}

// trimSlashes removes the slashes at the end of a path, unless the path is the root directory.
func trimSlashes(name string) string {
	trimmed := strings.TrimRight(name, "/")
	if trimmed == "" && name != "" {
		return "/"
	}
	return trimmed
}

// baseName is like path.Base, but returns "" for "".
func baseName(name string) string {
	name = trimSlashes(name)
	if name == "/" {
		return name
	}
	return name[strings.LastIndex(name, "/")+1:]
}

// dirName is like path.Dir, but ignores slashes at the end, and does not clean the result.
func dirName(name string) string {
	name = trimSlashes(name)
	slash := strings.LastIndex(name, "/")
	if slash < 0 {
		return "."
	}
	return trimSlashes(name[:slash+1])
}
