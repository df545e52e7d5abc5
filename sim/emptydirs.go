package sim

import (
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// An emptyDir volume on disk lasts as long as its pod, even if the node restarts. So it has a volumeLog, in a directory
// of the host that is named after the volume's path on the node.

// emptyDirPlugin is in the path of every emptyDir. Other volumes, such as a ConfigMap's, need no log, because the
// kubelet fills them again.
const emptyDirPlugin = "/kubernetes.io~empty-dir/"

// emptyDirLogsRoot returns the host's directory for the logs of all the node's emptyDirs.
func (m *Machine) emptyDirLogsRoot() string { return filepath.Join(m.nodeDir, "volumes", "empty-dirs") }

// emptyDirLogDir returns the host's directory for the log of the emptyDir at a path of the node.
func (m *Machine) emptyDirLogDir(name string) string {
	return filepath.Join(m.emptyDirLogsRoot(), url.PathEscape(name))
}

// loadEmptyDir returns the emptyDir for a path of the node, with the files that it had before a restart. The caller
// gets a reference to its root.
func (m *Machine) loadEmptyDir(name string) (*memfs.File, error) {
	m.disksMu.Lock()
	defer m.disksMu.Unlock()
	if err := os.MkdirAll(m.emptyDirLogDir(name), 0o700); err != nil {
		return nil, err
	}
	m.emptyDirs[name] = true
	return m.loadVolume(m.emptyDirLogDir(name))
}

// restoreEmptyDirs creates the directory of each pod that has a stored emptyDir. If the pod has been deleted in the
// meantime, the kubelet finds that directory and removes it.
func (m *Machine) restoreEmptyDirs() {
	entries, _ := os.ReadDir(m.emptyDirLogsRoot()) // the directory does not exist before the first volume
	for _, entry := range entries {
		if name, err := url.PathUnescape(entry.Name()); err == nil && isUnder(name, kubeletRootDir) {
			m.emptyDirs[name] = true
			_, _ = m.nodeFS.MkdirAll(path.Dir(name)) // cannot fail: the kubelet's directory is in memory, and still empty
		}
	}
}

// removeEmptyDirs deletes the logs of the emptyDir volumes at or under a path of the node.
func (m *Machine) removeEmptyDirs(dir string) error {
	m.disksMu.Lock()
	defer m.disksMu.Unlock()
	for name := range m.emptyDirs {
		if name != dir && !isUnder(name, dir) {
			continue
		}
		if err := os.RemoveAll(m.emptyDirLogDir(name)); err != nil {
			return err
		}
		delete(m.emptyDirs, name)
	}
	return nil
}
