package files

import (
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func chmod(p *kernel.Process) int {
	// A mode such as "-w" looks like a flag. With a comma before it, it means the same, and is an operand.
	args := slices.Clone(p.Args[1:])
	if i := slices.IndexFunc(args, isModeWithDash); i >= 0 && !slices.Contains(args[:i], "--") {
		args[i] = "," + args[i]
	}
	c := parseArgs(p, args, "R v c f")
	if len(c.Operands) < 2 {
		return c.FailUsage("[-Rcvf] MODE[,MODE]... FILE...")
	}
	for _, name := range c.Operands[1:] {
		c.changeTree(name, true, func(name string, info memfs.Info) error {
			if isSymlink(info.Mode) { // the mode of a symbolic link has no meaning
				return nil
			}
			mode := c.mustChangeMode(c.Operands[0], info.Mode)
			if err := c.Chmod(name, mode); err != nil {
				return err
			}
			if c.Has("v") || (c.Has("c") && mode != permissions(info.Mode)) {
				c.Printf("mode of '%s' changed to %04o (%s)\n", name, unixBits(mode), modeString(mode)[1:])
			}
			return nil
		})
	}
	return c.status()
}

func isModeWithDash(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && strings.ContainsAny(arg[1:2], "rwxXst")
}

// changeTree changes a file, and with the flag -R all files below it. It never descends through a symbolic link,
// because that could lead out of the tree.
func (c *command) changeTree(name string, follow bool, change func(name string, info memfs.Info) error) {
	info, err := c.visit(name, follow)
	if err != nil {
		c.report("%s: %v", name, err)
		return
	}
	if err := change(name, info); err != nil && c.Has("f") {
		c.failures++
	} else if err != nil {
		c.report("%s: %v", name, err)
	}
	if itself, err := c.visit(name, false); err != nil || !itself.IsDir() || !c.Has("R") {
		return
	}
	if err := c.forEachChild(name, func(child string) { c.changeTree(child, false, change) }); err != nil {
		c.report("%s: %v", name, err)
	}
}
