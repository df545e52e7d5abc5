package folder

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orrery-k8s/orrery/internal/volumes"
)

// EnsureDisk makes an empty disk and its receipt as the provisioner would, unless that disk is there. It is a node's own,
// or for the node 0 a network disk. It reports whether the disk is empty.
func (f *Folder) EnsureDisk(home Node, name string) (empty bool, err error) {
	dir, path, receipt := f.NetworkDiskDir(), name, "network"
	if home != 0 {
		dir, path, receipt = f.NodeDir(home), filepath.Join(".", volumes.LocalDir, name), home.Name()
	}
	receipts := filepath.Join(f.DiskDir(), "receipts")
	if validation.IsDNS1123Subdomain(name) != nil {
		return false, nil // no provisioner has made that
	}
	if err := cmp.Or(os.MkdirAll(receipts, 0o700), os.MkdirAll(dir, 0o755)); err != nil {
		return false, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false, err
	}
	defer root.Close()
	if _, err := root.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		files, unreadable := fs.ReadDir(root.FS(), path)
		return len(files) == 0 && unreadable == nil, err
	}
	return true, cmp.Or(os.WriteFile(filepath.Join(receipts, name), []byte(receipt+"\n"), 0o600),
		root.MkdirAll(path, 0o755), root.Chmod(path, 0o777))
}
