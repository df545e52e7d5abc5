package files

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func mkdir(p *kernel.Process) int {
	c := parse(p, "p,parents m,mode= v,verbose")
	if len(c.Operands) == 0 {
		return c.FailUsage("[-m MODE] [-p] DIRECTORY...")
	}
	mode := c.mustChangeMode(c.Value("m", ""), fs.ModeDir|0o777)
	for _, name := range c.Operands {
		if c.Has("p") && !c.makeParents(name) {
			continue
		}
		existed := c.isDir(name)
		if !c.makeDir(name, c.Has("p")) || existed || !c.Has("m") {
			continue
		}
		if err := c.Chmod(name, mode); err != nil {
			c.report("can't set permissions of directory '%s': %v", name, err)
		}
	}
	return c.status()
}

// makeParents creates the missing directories on the way to a file, and reports whether it has succeeded.
func (c *command) makeParents(name string) bool {
	umask := c.Umask
	defer func() { c.Umask = umask }()
	c.Umask &^= 0o300 // the owner must be able to create the next directory
	for i := 1; i < len(name); i++ {
		startsPart := name[i-1] == '/' && name[i] != '/'
		if startsPart && trimSlashes(name[:i]) != "/" && !c.makeDir(name[:i], true) {
			return false
		}
	}
	return true
}

// makeDir creates one directory, and reports whether it has succeeded.
func (c *command) makeDir(name string, mayExist bool) bool {
	info, statErr := c.visit(name, true)
	if mayExist && statErr == nil && info.IsDir() {
		return true
	}
	err := c.Mkdir(name, 0o777)
	if mayExist && errors.Is(err, memfs.ErrExist) {
		if c.isDir(name) { // another process has just created it
			return true
		}
		if statErr != nil {
			err = statErr
		}
	}
	if err != nil {
		c.report("can't create directory '%s': %v", name, err)
		return false
	}
	if c.Name() == "mkdir" { // tar's -v means something else
		c.verbosef("created directory: '%s'\n", name)
	}
	return true
}

func rmdir(p *kernel.Process) int {
	c := parse(p, "p,parents v,verbose ignore-fail-on-non-empty")
	if len(c.Operands) == 0 {
		return c.FailUsage("[-p] DIRECTORY...")
	}
	for _, name := range c.Operands {
		for c.removeEmptyDir(name) && c.Has("p") && strings.Contains(trimSlashes(name), "/") {
			name = dirName(name)
			if name == "." {
				break
			}
		}
	}
	return c.status()
}

func (c *command) removeEmptyDir(name string) bool {
	c.pay(name)
	c.verbosef("rmdir: removing directory, '%s'\n", name)
	err := c.Rmdir(name)
	isIgnored := errors.Is(err, memfs.ErrNotEmpty) && c.Has("ignore-fail-on-non-empty")
	if err != nil && !isIgnored {
		c.report("'%s': %v", name, err)
	}
	return err == nil
}
