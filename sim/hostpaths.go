package sim

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// The node's root file system is stored in one volumeLog. It holds every hostPath volume, and every local
// PersistentVolume that a user has created without the provisioner.

const (
	kubeletRootDir = "/var/lib/kubelet" // holds the pods' volumes
	podLogsDir     = "/var/log/pods"
)

// kubeletDirs are mounted on the root file system, and exist only in memory.
var kubeletDirs = []string{kubeletRootDir, podLogsDir}

// rootLogDir returns the host's directory for the log of the root file system.
func (m *Machine) rootLogDir() string { return filepath.Join(m.nodeDir, "volumes", "root") }

// mountRoot builds the node's file system from its root directory.
func (m *Machine) mountRoot(root *memfs.File) {
	root.SetLimit(maxHostPathBytes, m.filePool)
	m.nodeFS = memfs.NewTree(root)
	for _, name := range kubeletDirs {
		dir := memfs.NewDir()
		dir.SetLimit(maxNodeLogBytes, memfs.NewPool(maxNodeLogBytes))
		m.nodeFS.Mount(name, dir, false)
	}
}

// loadHostPath reads the stored root file system, before a pod uses a path in it. It is not called earlier, so a
// damaged log affects only the pods that need it.
func (m *Machine) loadHostPath(name string) error {
	if m.nodeDir == "" {
		m.makeSystemDirs()
		return nil
	}
	m.disksMu.Lock()
	defer m.disksMu.Unlock()
	if err := os.MkdirAll(m.rootLogDir(), 0o700); err != nil {
		return err
	}
	if err := m.nodeFS.Find("/").Load(); err != nil {
		return err
	}
	m.makeSystemDirs()
	return m.importVolumes(path.Join("/", name))
}

// makeSystemDirs creates the directories that every node has. It ignores errors, because the files of a full disk must
// still be usable.
func (m *Machine) makeSystemDirs() {
	node := m.nodeFS.Admin()
	if _, err := node.Stat("/var"); err != nil { // the root file system is new
		_ = node.Chmod("/", 0o755)
	}
	_ = node.Mkdir("/tmp", fs.ModeSticky|0o777)
	for _, dir := range kubeletDirs {
		_ = node.MkdirAll(path.Dir(dir), 0o755)
	}
}

// importVolumes moves separately stored PersistentVolumes, at a path and above it, into the root file system. A cluster
// directory of format 1 may have such volumes, each in a directory that is named after the hash of its path.
func (m *Machine) importVolumes(name string) error {
	if name == "/" {
		return nil
	}
	if err := m.importVolumes(path.Dir(name)); err != nil {
		return err
	}
	dir := filepath.Join(m.nodeDir, "volumes", fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	root := memfs.NewPersistentDir(&volumeLog{dir: dir})
	if err := root.Load(); err != nil {
		return err
	}
	if err := copyTree(memfs.NewTree(root), "/", m.nodeFS, name); err != nil {
		return fmt.Errorf("importing the volume at %s: %w", name, err)
	}
	return os.Rename(dir, dir+".imported")
}

// copyTree copies a file, or a directory with everything in it, from one tree to another. Format 1 has no links.
func copyTree(from memfs.Tree, source string, to memfs.Tree, target string) error {
	file, err := from.Admin().Find(source)
	if err != nil {
		return err
	}
	mode := file.Stat().Mode
	if !mode.IsDir() {
		return writeNodeFile(to.Admin(), target, file.Bytes(), mode)
	}
	if _, err := to.MkdirAll(target); err != nil {
		return err
	}
	names, err := from.Admin().ReadDir(source)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := copyTree(from, path.Join(source, name), to, path.Join(target, name)); err != nil {
			return err
		}
	}
	return to.Admin().Chmod(target, mode)
}

// isUnder reports whether a clean path is within a directory.
func isUnder(name, dir string) bool { return strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/") }
