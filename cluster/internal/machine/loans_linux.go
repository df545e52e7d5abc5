package machine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/orrery-k8s/orrery/internal/volumes"
)

// A node has no image to boot from. It borrows the host's programs, libraries and certificate authorities, read-only.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/terminfo",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/certs", "/etc/pki/ca-trust",
	"/etc/ca-certificates", "/var/lib/ca-certificates",
}

// A loan is something of the host's, on its way into a node: a symbolic link, or a mount that is not attached anywhere.
type loan struct {
	target, link string
	tree         *os.File
}

type loans []loan

// borrow takes hold of all that a node needs, while the host's files can still be named.
func borrow(host Host, networkDisks string) (all loans, err error) {
	take := func(source, target string, attributes uint64) {
		tree, treeErr := cloneTree(source, attributes)
		if treeErr == nil {
			all = append(all, loan{target: target, tree: tree})
		} else if !errors.Is(treeErr, fs.ErrNotExist) {
			err = errors.Join(err, fmt.Errorf("borrowing %s: %w", source, treeErr))
		}
	}
	for _, path := range system {
		if link, err := os.Readlink(path); err == nil {
			all = append(all, loan{target: path, link: link})
		} else {
			take(path, path, unix.MOUNT_ATTR_RDONLY)
		}
	}
	for _, name := range authorityVariables {
		for _, path := range filepath.SplitList(os.Getenv(name)) {
			take(path, path, unix.MOUNT_ATTR_RDONLY)
		}
	}
	for name, path := range programs(host) {
		take(path, filepath.Join(Programs, name), unix.MOUNT_ATTR_RDONLY)
	}
	take(host.CNIDir, cniPlugins, unix.MOUNT_ATTR_RDONLY)
	take(cgroupMount, cgroupMount, 0)
	err = errors.Join(err, os.MkdirAll(networkDisks, 0o755))
	take(networkDisks, volumes.NetworkDir, 0)
	return all, err
}

// programs adds Orrery itself to those that a node needs, and the tools that it can do without.
func programs(host Host) map[string]string {
	self, _ := os.Executable() // this process was started by that path
	host.Programs["orrery"] = self
	for _, name := range []string{"crictl", "ctr"} {
		beside, _ := exec.LookPath(filepath.Join(filepath.Dir(self), name))
		onPath, _ := exec.LookPath(name)
		host.Programs[name] = cmp.Or(beside, onPath)
	}
	return host.Programs
}

func cloneTree(source string, attributes uint64) (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, err
	}
	err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
	return os.NewFile(uintptr(fd), source), err
}

func (all loans) attach() error {
	for _, l := range all {
		if err := l.attach(); err != nil {
			return fmt.Errorf("lending the node %s: %w", l.target, err)
		}
	}
	return nil
}

func (l loan) attach() error {
	if l.tree == nil {
		return link(l.link, l.target)
	}
	defer l.tree.Close()
	lent, err := l.tree.Stat()
	if err != nil {
		return err
	}
	switch there, missing := os.Stat(l.target); {
	case missing == nil && os.SameFile(lent, there): // it came with an earlier loan
		return nil
	case missing != nil && lent.IsDir():
		err = os.MkdirAll(l.target, 0o755)
	case missing != nil:
		err = cmp.Or(os.MkdirAll(filepath.Dir(l.target), 0o755), os.WriteFile(l.target, nil, 0o644))
	}
	return cmp.Or(err,
		unix.MoveMount(int(l.tree.Fd()), "", unix.AT_FDCWD, l.target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS))
}
