package files

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

func ln(p *kernel.Process) int {
	c := parse(p, "s f n T v")
	if len(c.Operands) == 0 {
		return c.FailUsage("[-sfnTv] TARGET... LINK|DIR")
	}
	targets, last := c.Operands[:len(c.Operands)-1], c.Operands[len(c.Operands)-1]
	if len(targets) == 0 {
		targets, last = c.Operands, baseName(last)
	}
	// With -n, a symbolic link to a directory is replaced. Without it, the new link is created in that directory.
	info, err := c.visit(last, !c.Has("n") && !c.Has("T"))
	isDir := err == nil && info.IsDir()
	if isDir && c.Has("T") {
		return c.Fail(1, "'%s' is a directory", last)
	}
	for _, target := range targets {
		if isDir {
			c.link(target, join(last, baseName(target)))
		} else {
			c.link(target, last)
		}
	}
	return c.status()
}

func (c *command) link(target, name string) {
	c.pay(name)
	create := c.Symlink
	if !c.Has("s") {
		create = c.Link
		if _, err := c.visit(target, false); err != nil {
			c.report("%s: %v", target, err)
			return
		}
	}
	if c.Has("f") {
		_ = c.Unlink(name) // if the name stays taken, the next call says so
	}
	c.verbosef("'%s' -> '%s'\n", name, target)
	if err := create(target, name); err != nil {
		c.report("%s: %v", name, err)
	}
}

func unlink(p *kernel.Process) int {
	c := parse(p, "")
	if len(c.Operands) != 1 {
		return c.FailUsage("FILE")
	}
	if err := c.Unlink(c.Operands[0]); err != nil {
		return c.Fail(1, "can't remove file '%s': %v", c.Operands[0], err)
	}
	return 0
}
