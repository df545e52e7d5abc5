package files

import (
	"errors"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func mv(p *kernel.Process) int {
	c := parse(p, "f,force i,interactive n,no-clobber v,verbose T,no-target-directory t,target-directory=")
	return c.forEachSource(func(source, destination string) {
		if c.mayMoveTo(destination) {
			c.move(source, destination)
		}
		c.verbosef("'%s' -> '%s'\n", source, destination) // busybox prints this whether or not the file has moved
	})
}

func (c *command) mayMoveTo(destination string) bool {
	if _, err := c.visit(destination, true); err != nil {
		return true
	}
	switch c.lastOf("f", "i", "n") {
	case "n":
		return false
	case "i":
		return c.confirm("overwrite", destination)
	}
	return true
}

func (c *command) move(source, destination string) {
	err := c.Rename(source, destination)
	if errors.Is(err, memfs.ErrCrossDevice) {
		var info memfs.Info
		if info, err = c.visit(source, false); err == nil {
			c.moveToOtherMount(source, destination, info)
		}
	}
	if err != nil {
		c.report("can't rename '%s': %v", source, err)
	}
}

// moveToOtherMount copies a file, because Linux renames only within one mount. It removes the source only if all of it
// has been copied.
func (c *command) moveToOtherMount(source, destination string, info memfs.Info) {
	if existing, err := c.visit(destination, false); err == nil {
		switch {
		case idOf(existing) == idOf(info): // one volume is mounted in two places
			c.report("'%s' and '%s' are the same file", source, destination)
			return
		case existing.IsDir() && !info.IsDir():
			c.report("can't overwrite directory with non-directory")
			return
		case !existing.IsDir() && info.IsDir():
			c.report("can't overwrite non-directory with directory")
			return
		}
		if err := c.Unlink(destination); err != nil {
			c.report("can't remove '%s': %v", destination, err)
			return
		}
	}
	failures := c.failures
	copier := copier{command: c, recursive: true, preserve: true, copies: map[fileID]string{}}
	copier.copy(source, destination, false)
	if c.failures == failures {
		remover{command: c, recursive: true, force: true}.remove(source)
	}
}
