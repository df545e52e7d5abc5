package sim

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/internal/node/host"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A volume that is filled from a ConfigMap, a Secret or the downward API has the same layout as on a real node. The
// files are in a directory that is named after the time of the update. One rename of the link ..data then changes them
// all, so a container never sees half of an update.
//
//	app.conf -> ..data/app.conf
//	..data   -> ..2026_01_02_15_04_05.123456789/
const (
	dataLink      = "..data"
	dataDirLayout = "..2006_01_02_15_04_05.000000000"
)

// WriteProjectedFiles replaces all the files of a volume in one step. It also succeeds on a full node, so that pods can
// still start.
func (m *Machine) WriteProjectedFiles(v host.Volume, files map[string]host.File) error {
	view := m.nodeFS.Admin().WithoutLimits().Beneath(v.Dir)
	wanted := map[string]host.File{}
	for name, file := range files {
		file.Mode &= fs.ModePerm
		if v.FSGroup != nil { // that group can always read the file
			file.Mode |= 0o440
		}
		wanted[path.Clean(name)] = file
	}

	// Keep the directory if its files are right, because a container may have a part of it mounted as a subPath.
	dataDir, err := view.Readlink(dataLink)
	if err != nil || !maps.Equal(readProjectedFiles(view, dataDir), wanted) {
		if dataDir, err = writeDataDir(view, wanted); err != nil {
			return err
		}
	}
	if err := m.updateProjectedLinks(view, dataDir, wanted); err != nil {
		return err
	}
	for _, point := range v.MountPoints {
		if err := view.MkdirAll(point, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// readProjectedFiles returns the files under a directory, by their paths relative to it.
func readProjectedFiles(view memfs.View, dir string) map[string]host.File {
	files := map[string]host.File{}
	names, _ := view.ReadDir(dir)
	for _, name := range names {
		info, err := view.Lstat(path.Join(dir, name))
		if err == nil && info.IsDir() {
			for inner, file := range readProjectedFiles(view, path.Join(dir, name)) {
				files[path.Join(name, inner)] = file
			}
		} else if file, err := view.Find(path.Join(dir, name)); err == nil {
			files[name] = host.File{Content: string(file.Bytes()), Mode: info.Mode}
		}
	}
	return files
}

// writeDataDir writes the files into a new directory, points the data link to it, and returns the directory's name.
func writeDataDir(view memfs.View, files map[string]host.File) (string, error) {
	dir, err := makeDataDir(view)
	if err != nil {
		return "", err
	}
	for name, file := range files {
		name = path.Join(dir, name)
		if err := view.MkdirAll(path.Dir(name), 0o755); err != nil {
			return "", errors.Join(err, view.Tree.RemoveAll(path.Join(view.Dir, dir)))
		}
		if err := writeNodeFile(view, name, []byte(file.Content), file.Mode); err != nil {
			return "", errors.Join(err, view.Tree.RemoveAll(path.Join(view.Dir, dir)))
		}
	}
	const newLink = dataLink + "_tmp"
	if err := view.Symlink(dir, newLink); err != nil {
		return "", err
	}
	return dir, view.Rename(newLink, dataLink)
}

// makeDataDir creates a directory with a new name, even if the clock has not advanced since the last one.
func makeDataDir(view memfs.View) (string, error) {
	for now := time.Now().UTC(); ; now = now.Add(time.Nanosecond) {
		dir := now.Format(dataDirLayout)
		if err := view.Mkdir(dir, 0o755); !errors.Is(err, memfs.ErrExist) {
			return dir, err
		}
	}
}

// updateProjectedLinks creates a link for each top-level name, and removes old links and old data directories.
func (m *Machine) updateProjectedLinks(view memfs.View, dataDir string, files map[string]host.File) error {
	keep := map[string]bool{dataDir: true, dataLink: true}
	for name := range files {
		topLevel, _, _ := strings.Cut(name, "/")
		keep[topLevel] = true
		if err := view.Symlink(path.Join(dataLink, topLevel), topLevel); err != nil && !errors.Is(err, memfs.ErrExist) {
			return err
		}
	}
	for _, name := range m.List(view.Dir) {
		_, err := view.Readlink(name)
		if isLink := err == nil; !keep[name] && (isLink || strings.HasPrefix(name, "..")) {
			if err := m.nodeFS.RemoveAll(path.Join(view.Dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
