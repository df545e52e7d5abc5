package files

import (
	"errors"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A remover removes files, for rm and mv.
type remover struct {
	*command
	recursive, force, interactive, verbose bool
}

func rm(p *kernel.Process) int {
	c := parse(p, "r,R f i v")
	r := remover{c, c.Has("r"), c.lastOf("f", "i") == "f", c.lastOf("f", "i") == "i", c.Has("v")}
	if len(c.Operands) == 0 && !r.force {
		return c.FailUsage("[-irf] FILE...")
	}
	for _, name := range c.Operands {
		if base := baseName(name); base == "." || base == ".." {
			c.report("can't remove '.' or '..'")
			continue
		}
		r.remove(trimSlashes(name))
	}
	return c.status()
}

func (r remover) remove(name string) {
	info, err := r.visit(name, false)
	switch {
	case errors.Is(err, memfs.ErrNotExist):
		if !r.force {
			r.report("can't remove '%s': %v", name, err)
		}
	case err != nil:
		r.report("can't stat '%s': %v", name, err)
	case !info.IsDir():
		r.removeFile(name, info)
	case r.recursive:
		r.removeDir(name)
	default:
		r.report("'%s' is a directory", name)
	}
}

func (r remover) removeFile(name string, info memfs.Info) {
	if r.mustAsk(name, info) && !r.confirm("remove", name) {
		return
	}
	if err := r.Unlink(name); err != nil {
		r.report("can't remove '%s': %v", name, err)
	} else if r.verbose {
		r.Printf("removed '%s'\n", name)
	}
}

// mustAsk reports whether the user must confirm. On a terminal, rm asks about a file that is not writable.
func (r remover) mustAsk(name string, info memfs.Info) bool {
	if r.interactive {
		return true
	}
	return !r.force && !isSymlink(info.Mode) && r.Stdin.Terminal() != nil && r.Access(name, memfs.MayWrite) != nil
}

func (r remover) removeDir(name string) {
	if r.interactive && !r.confirm("descend into directory", name) {
		return
	}
	failures := r.failures
	if err := r.forEachChild(name, r.remove); err != nil {
		r.report("can't open '%s': %v", name, err)
	}
	if r.failures > failures || (r.interactive && !r.confirm("remove directory", name)) {
		return
	}
	if err := r.Rmdir(name); err != nil {
		r.report("can't remove '%s': %v", name, err)
	} else if r.verbose {
		r.Printf("removed directory: '%s'\n", name)
	}
}
