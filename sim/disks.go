package sim

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/orrery-k8s/orrery/internal/api/volumeutil"
	"github.com/orrery-k8s/orrery/internal/node/host"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// This file mounts the disks behind PersistentVolumes.
//
// A simulated node's files are in the memory of its kubelet. But a real disk keeps its files when the kubelet restarts,
// and a network disk is shared with other nodes. So three kinds of volume are also stored in the cluster's directory,
// each in a volumeLog: provisioned disks, emptyDirs (emptydirs.go), and the node's root file system (hostpaths.go).

// provisionedDir returns the host's directory for a disk that the provisioner has created. For any other path of the
// node it returns "".
func (m *Machine) provisionedDir(source string) string {
	parent, name := path.Split(path.Join("/", source))
	switch path.Clean(parent) {
	case volumeutil.NetworkDir:
		return filepath.Join(m.networkDir, name)
	case volumeutil.LocalDir:
		return filepath.Join(m.nodeDir, volumeutil.LocalDir, name)
	}
	return ""
}

// CheckDisk returns an error if a PersistentVolume's directory does not exist.
func (m *Machine) CheckDisk(source string) error {
	if dir := m.provisionedDir(source); dir != "" {
		if _, err := os.Stat(dir); err != nil || m.nodeDir == "" {
			return host.DiskNotFound(source)
		}
		return nil
	}
	if err := m.loadHostPath(source); err != nil {
		return err
	}
	if m.nodeFS.Find(source) == nil {
		return host.DiskNotFound(source)
	}
	return nil
}

// MountDisk makes a PersistentVolume's directory appear in a pod's directory.
func (m *Machine) MountDisk(d host.Disk) error {
	if err := m.CheckDisk(d.Source); err != nil {
		return err
	}
	root, err := m.openDisk(d.Source)
	if err != nil {
		return err
	}
	defer root.Release()
	if d.FSGroup != nil {
		if err := applyFSGroup(root, uint32(*d.FSGroup), d.SkipIfRootMatches); err != nil {
			return err
		}
	}
	return m.nodeFS.Bind(d.Target, root)
}

// openDisk returns a PersistentVolume's directory, and gives the caller a reference to it. Pods on this node that use
// the same provisioned disk share one copy of it in memory.
func (m *Machine) openDisk(source string) (*memfs.File, error) {
	dir := m.provisionedDir(source)
	if dir == "" {
		if root := m.nodeFS.Find(source); root != nil && root.Retain() {
			return root, nil
		}
		return nil, host.DiskNotFound(source)
	}
	m.disksMu.Lock()
	defer m.disksMu.Unlock()
	m.forgetUnmountedDisks()
	if root := m.disks[dir]; root != nil && root.Retain() {
		return root, nil
	}
	root, err := m.loadVolume(dir)
	if err != nil {
		return nil, err
	}
	m.disks[dir] = root
	return root, nil
}

// applyFSGroup lets a group read and write everything in a directory.
func applyFSGroup(root *memfs.File, group uint32, skipIfRootMatches bool) error {
	share := func(file memfs.Attributes) memfs.Attributes {
		if file.Mode.Type() == fs.ModeSymlink {
			return file
		}
		file.GID = group
		file.Mode |= 0o660
		if file.Mode.IsDir() {
			file.Mode |= 0o110 | fs.ModeSetgid
		}
		return file
	}
	info := root.Stat()
	current := memfs.Attributes{Mode: info.Mode, GID: info.GID}
	if skipIfRootMatches && share(current) == current {
		return nil
	}
	return root.ChangeAll(share)
}

// forgetUnmountedDisks removes from the map the disks that nothing refers to. Their files have already been freed.
func (m *Machine) forgetUnmountedDisks() {
	for dir, root := range m.disks {
		if root.Retain() {
			root.Release()
		} else {
			delete(m.disks, dir)
		}
	}
}

// loadVolume reads the volume that is stored in a directory of the host. The caller gets a reference to its root.
//
// A node may exceed its limit by loading a volume, because deleting that volume's files is a way to free space.
func (m *Machine) loadVolume(dir string) (*memfs.File, error) {
	if m.filePool.Used() > maxNodeBytes+maxVolumeBytes {
		return nil, fmt.Errorf("%w: the volumes on this simulated node hold more than %d MiB", memfs.ErrNoSpace, maxNodeBytes>>20)
	}
	root := memfs.NewPersistentDir(&volumeLog{dir: dir})
	root.SetLimit(maxVolumeBytes, m.filePool)
	if err := root.Load(); err != nil {
		root.Release()
		return nil, err
	}
	return root, nil
}
