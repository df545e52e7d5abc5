package files

import (
	"errors"
	"path"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func basename(p *kernel.Process) int {
	c := parse(p, "+a s=")
	names, suffix := c.Operands, c.Value("s", "")
	takesMany := c.Has("a") || c.Has("s")
	if len(names) == 0 || (len(names) > 2 && !takesMany) {
		return c.FailUsage("FILE [SUFFIX] | -a FILE... | -s SUFFIX FILE...")
	}
	if len(names) == 2 && !takesMany {
		names, suffix = names[:1], names[1]
	}
	for _, name := range names {
		if name = baseName(name); name != suffix {
			name = strings.TrimSuffix(name, suffix)
		}
		c.Print(name + "\n")
	}
	return 0
}

func dirname(p *kernel.Process) int {
	c := &command{Process: p}
	operands := p.Args[1:] // it has no flags, so that "dirname $0" works in a login shell, whose name is "-sh"
	if len(operands) > 0 && operands[0] == "--" {
		operands = operands[1:]
	}
	if len(operands) != 1 {
		return c.FailUsage("FILENAME")
	}
	c.Print(dirName(operands[0]) + "\n")
	return 0
}

func readlink(p *kernel.Process) int {
	c := parse(p, "f n v")
	if len(c.Operands) != 1 {
		return c.FailUsage("[-fnv] FILE")
	}
	name, resolve := c.Operands[0], c.Readlink
	if c.Has("f") {
		resolve = c.canonicalPath
	}
	target, err := resolve(name)
	if errors.Is(err, memfs.ErrInvalid) {
		err = errors.New("not a symlink")
	}
	switch {
	case err != nil && c.Has("v") && !c.Has("f"):
		return c.Fail(1, "%s: cannot read link: %v", name, err)
	case err != nil:
		return 1
	case c.Has("n"):
		c.Print(target)
	default:
		c.Print(target + "\n")
	}
	return 0
}

func realpath(p *kernel.Process) int {
	c := parse(p, "")
	if len(c.Operands) == 0 {
		return c.FailUsage("FILE...")
	}
	for _, name := range c.Operands {
		if resolved, err := c.canonicalPath(name); err != nil {
			c.report("%s: %v", name, err)
		} else {
			c.Print(resolved + "\n")
		}
	}
	return c.status()
}

// canonicalPath returns an absolute path without symbolic links. Its last part need not exist.
func (c *command) canonicalPath(name string) (string, error) {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		c.pay(name)
		resolved, err := c.RealPath(name)
		if !errors.Is(err, memfs.ErrNotExist) || name == "" {
			return resolved, err
		}
		dir, err := c.RealPath(dirName(name))
		if err != nil {
			return "", err
		}
		target, err := c.Readlink(name)
		if errors.Is(err, memfs.ErrNotExist) {
			return join(dir, baseName(name)), nil
		}
		if name = target; !path.IsAbs(target) {
			name = join(dir, target)
		}
	}
	return "", memfs.ErrLoop
}

func which(p *kernel.Process) int {
	c := parse(p, "a")
	if len(c.Operands) == 0 {
		return c.FailUsage("[-a] COMMAND...")
	}
	searchPath, isSet := c.LookupEnv("PATH")
	if !isSet {
		searchPath = "/sbin:/usr/sbin:/bin:/usr/bin"
	}
	for _, name := range c.Operands {
		if !c.printLocations(name, searchPath) {
			c.failures++
		}
	}
	return c.status()
}

// printLocations prints where a command is, and reports whether it has found it.
func (c *command) printLocations(name, searchPath string) (found bool) {
	for dir := range strings.SplitSeq(searchPath, ":") {
		c.pay(dir)
		file, err := c.LookPath(name, dir)
		if err != nil {
			continue
		}
		found = true
		c.Print(file + "\n")
		if !c.Has("a") || file == name {
			break
		}
	}
	return found
}
