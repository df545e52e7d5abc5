package textio

import (
	"crypto/rand"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// ReplaceFile replaces a file by what write prints. If backup is not "", the old file gets that name.
//
// Like the real programs, it writes a new file beside the old one, and then renames it. So it needs permission to write to
// the directory, and cannot change a file that is a mount point, such as /etc/hosts.
func (p *Process) ReplaceFile(name, backup string, write func()) {
	old, err := p.Stat(name)
	if err != nil {
		p.Fatal(1, "%s: %v", name, err)
	}
	temporary := name + rand.Text()[:6]
	file, err := p.OpenFile(temporary, memfs.WriteOnly|memfs.Create|memfs.Exclusive, 0o600)
	if err != nil {
		p.Fatal(1, "can't create temp file '%sXXXXXX': %v", name, err)
	}
	defer file.Close()
	p.temporary = temporary
	_ = p.Chmod(temporary, old.Mode.Perm())
	_ = p.Chown(temporary, int64(old.UID), int64(old.GID)) // only root may do this

	p.Flush()
	stdout := p.Stdout
	p.Stdout = file
	write()
	p.Flush()
	p.Stdout = stdout

	if backup != "" {
		p.mustRename(name, backup)
	}
	p.mustRename(temporary, name)
	p.temporary = ""
}

func (p *Process) mustRename(from, to string) {
	if err := p.Rename(from, to); err != nil {
		p.Fatal(1, "can't move '%s' to '%s': %v", from, to, err)
	}
}
