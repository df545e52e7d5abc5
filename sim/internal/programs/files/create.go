package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func truncate(p *kernel.Process) int {
	c := parse(p, "c s=")
	if !c.Has("s") || len(c.Operands) == 0 {
		return c.FailUsage("[-c] -s SIZE FILE...")
	}
	size := c.mustParseSize(c.Value("s", ""))
	flags := memfs.WriteOnly
	if !c.Has("c") {
		flags |= memfs.Create
	}
	for _, name := range c.Operands {
		c.pay(name)
		file, err := c.OpenFile(name, flags, 0o666)
		if err != nil {
			if !c.Has("c") || !errors.Is(err, memfs.ErrNotExist) {
				c.report("%s: open: %v", name, err)
			}
			continue
		}
		if err := file.Truncate(size); err != nil {
			c.report("%s: truncate: %v", name, err)
		}
		_ = file.Close()
	}
	return c.status()
}

func fallocate(p *kernel.Process) int {
	c := parse(p, "l=")
	if !c.Has("l") || len(c.Operands) != 1 {
		return c.FailUsage("-l LEN FILE")
	}
	name, size := c.Operands[0], c.mustParseSize(c.Value("l", ""))
	file, err := c.OpenFile(name, memfs.ReadWrite|memfs.Create, 0o666)
	if err != nil {
		return c.Fail(1, "can't open '%s': %v", name, err)
	}
	info, err := file.Stat()
	if size == 0 {
		err = memfs.ErrInvalid
	} else if err == nil && size > info.Size {
		err = file.Truncate(size)
	}
	if err != nil {
		return c.Fail(1, "fallocate '%s': %v", name, err)
	}
	return 0
}

func mktemp(p *kernel.Process) int {
	c := parse(p, "d t p= q u")
	if len(c.Operands) > 1 {
		return c.FailUsage("[-dtqu] [-p DIR] [TEMPLATE]")
	}
	template := c.operandsOr("tmp.XXXXXX")[0]
	if len(c.Operands) == 0 || c.Has("t") || c.Has("p") {
		template = join(cmp.Or(c.Value("p", ""), c.Getenv("TMPDIR"), "/tmp"), template)
	}
	name, err := c.createUnique(template)
	switch {
	case err == nil:
		c.Print(name + "\n")
		return 0
	case c.Has("q"):
		return 1
	}
	return c.Fail(1, "%s: %v", template, err)
}

// createUnique creates a file or a directory whose name has random letters in place of the last six of a template.
func (c *command) createUnique(template string) (string, error) {
	const placeholder = "XXXXXX"
	prefix, found := strings.CutSuffix(template, placeholder)
	if !found {
		return "", memfs.ErrInvalid
	}
	for {
		name := prefix + rand.Text()[:len(placeholder)]
		c.pay(name)
		var err error
		switch {
		case c.Has("u"):
			return name, nil
		case c.Has("d"):
			err = c.Mkdir(name, 0o700)
		default:
			_, err = c.OpenFile(name, memfs.WriteOnly|memfs.Create|memfs.Exclusive, 0o600)
		}
		if !errors.Is(err, memfs.ErrExist) {
			return name, err
		}
	}
}
