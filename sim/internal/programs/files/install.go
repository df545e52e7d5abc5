package files

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// install copies files or creates directories, and sets their mode and owner in the same step.
func install(p *kernel.Process) int {
	c := parse(p, "c d,directory D p,preserve-timestamps m,mode= o,owner= g,group= t,target-directory=")
	mode := c.mustChangeMode(c.Value("m", "755"), 0)
	var uid, gid int64 = unchanged, unchanged
	if c.Has("o") {
		uid = c.mustFindUser(c.Value("o", ""))
	}
	if c.Has("g") {
		gid = c.mustFindGroup(c.Value("g", ""))
	}
	setAttributes := func(name string) {
		if err := c.Chown(name, uid, gid); err != nil {
			c.report("can't change ownership of %s: %v", name, err)
		}
		if err := c.Chmod(name, mode); err != nil {
			c.report("can't change permissions of %s: %v", name, err)
		}
	}
	if !c.Has("d") || len(c.Operands) == 0 {
		return c.forEachSource(func(source, destination string) {
			if c.installFile(source, destination) {
				setAttributes(destination)
			}
		})
	}
	for _, name := range c.Operands {
		if c.makeParents(name) && c.makeDir(name, true) {
			setAttributes(name)
		}
	}
	return c.status()
}

// installFile copies a file, and reports whether it has succeeded.
func (c *command) installFile(source, destination string) bool {
	if c.Has("D") && !c.makeParents(destination) {
		return false
	}
	failures := c.failures
	copier := copier{command: c, followAll: true, force: true, preserve: c.Has("p")}
	copier.copy(source, destination, true)
	return c.failures == failures
}
