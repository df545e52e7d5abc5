package sim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/orrery-k8s/orrery/internal/volumes"
	"github.com/orrery-k8s/orrery/kubelet/internal/host"
	"github.com/orrery-k8s/orrery/kubelet/internal/memfs"
)

// A PersistentVolume must outlive the kubelet that simulates its node, and a network disk is shared with others. So
// its files are also kept in the cluster's folder, all in one file. No name that a script chooses is ever a host's path.

// KeepDisks says where that is: the node's own folder, and that of the network disks. Without it, they last as long as the node.
func (r *Runtime) KeepDisks(nodeDir, networkDir string) {
	r.nodeDir, r.networkDir = nodeDir, networkDir
}

// home returns the host's folder for a disk, and whether it is a provisioner's to make.
func (r *Runtime) home(source string) (dir string, provisioned bool) {
	switch parent, name := path.Split(path.Join("/", source)); path.Clean(parent) {
	case volumes.NetworkDir:
		return filepath.Join(r.networkDir, name), true
	case volumes.LocalDir:
		return filepath.Join(r.nodeDir, volumes.LocalDir, name), true
	}
	return filepath.Join(r.nodeDir, "volumes", fmt.Sprintf("%x", sha256.Sum256([]byte(path.Join("/", source))))), false
}

func (r *Runtime) CheckDisk(source string) error {
	dir, provisioned := r.home(source)
	if _, err := os.Stat(dir); r.nodeDir != "" && err == nil || !provisioned && r.disk.Find(source) != nil {
		return nil
	}
	return host.NoDisk(source)
}

func (r *Runtime) MountDisk(d host.Disk) error {
	dir, provisioned := r.home(d.Source)
	if provisioned { // the node keeps nothing of it, since it is not told when the disk is deleted
		folder, err := r.disk.Make(d.At, memfs.NewDir())
		if err != nil {
			return err
		}
		return keep(folder, dir)
	}
	folder, err := r.disk.Make(d.Source, memfs.NewDir())
	if err == nil && r.nodeDir != "" && folder.IsDir() {
		err = cmp.Or(os.MkdirAll(dir, 0o700), keep(folder, dir))
	}
	return cmp.Or(err, r.link(d.Source, d.At))
}
