package folder

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orrery-k8s/orrery/internal/volumes"
)

// A Disk is a folder of the host's: a local one within its node's root, or a network disk in a folder that all nodes mount.
//
// Anybody who may write a PersistentVolume can put any path into it. So each disk that is made gets a receipt, out of
// every pod's reach, and nothing is erased without one.
type Disk struct {
	Root, Path string // the way from the one to the other is taken through an os.Root, since a pod may have left a link on it
	Receipt    string // its file
	Home       string // what that says
}

// NetworkDisk returns where such a disk is, given a folder's DiskDir.
func NetworkDisk(diskDir, name string) Disk {
	return Disk{filepath.Join(diskDir, NetworkDisks), name, receiptOf(diskDir, name), "network\n"}
}

// LocalDisk returns where a node's own disk is, given a folder's DiskDir and NodesDir.
func LocalDisk(diskDir, nodesDir, node, name string) Disk {
	return Disk{filepath.Join(nodesDir, node), filepath.Join(".", volumes.LocalDir, name), receiptOf(diskDir, name), node + "\n"}
}

func receiptOf(diskDir, name string) string { return filepath.Join(diskDir, "receipts", name) }

// Make makes the disk within its opened Root. The receipt comes first, so that no crash leaves a disk without one.
func (d Disk) Make(root *os.Root) error {
	if err := os.MkdirAll(filepath.Dir(d.Receipt), 0o700); err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(d.Receipt, []byte(d.Home), 0o600), root.MkdirAll(d.Path, 0o755), root.Chmod(d.Path, 0o777))
}

// diskOf returns a node's own disk, or for the node 0 a network disk.
func (f *Folder) diskOf(home Node, name string) Disk {
	if home == 0 {
		return NetworkDisk(f.DiskDir(), name)
	}
	return LocalDisk(f.DiskDir(), f.NodesDir(), home.Name(), name)
}

// EnsureDisk makes a disk in the provisioner's place, unless it is there. It is a node's own, or for the node 0 a network disk.
func (f *Folder) EnsureDisk(home Node, name string) error {
	if validation.IsDNS1123Subdomain(name) != nil {
		return nil // no provisioner has made that
	}
	disk := f.diskOf(home, name)
	if err := cmp.Or(os.MkdirAll(f.DiskDir(), 0o700), os.MkdirAll(disk.Root, 0o755)); err != nil {
		return err
	}
	root, err := os.OpenRoot(disk.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(disk.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.Make(root)
}

// DiskIsEmpty reports whether a disk has no files, or does not exist. A joined machine's files are on that machine, so its
// disk counts as empty only if it has been deleted.
func (f *Folder) DiskIsEmpty(home Node, name string) bool {
	disk := f.diskOf(home, name)
	root, err := os.OpenRoot(disk.Root)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer root.Close()
	files, err := fs.ReadDir(root.FS(), disk.Path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return len(files) == 0 && !slices.Contains(f.Guests, home)
}
