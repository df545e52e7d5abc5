package host

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

// No call replaces several files at once, but one does replace a symlink. So the files go into a new folder, and are
// reached through one link that is then turned to it:
//
//	app.conf -> ..data/app.conf
//	..data   -> ..2026_01_02_15_04_05.123456789/
const dataLink = "..data"

// Project works through an os.Root, so that no name leads out of the volume.
func (l linux) Project(v Volume, files map[string]File) error {
	root, err := os.OpenRoot(v.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	fresh := time.Now().Format("..2006_01_02_15_04_05.000000000")
	if err := root.Mkdir(fresh, 0o755); err != nil {
		return err
	}
	keep := map[string]bool{fresh: true, dataLink: true}
	for name, file := range files {
		if err := writeInto(root, path.Join(fresh, name), file, v.Group != nil); err != nil {
			_ = root.RemoveAll(fresh)
			return err
		}
		first, _, _ := strings.Cut(path.Clean(name), "/")
		keep[first] = true
	}
	_ = root.Remove(dataLink + "_tmp") // left by a crash, if at all
	if err := cmp.Or(root.Symlink(fresh, dataLink+"_tmp"), root.Rename(dataLink+"_tmp", dataLink)); err != nil {
		return err
	}
	for name := range keep {
		if _, missing := root.Lstat(name); missing != nil {
			err = cmp.Or(err, root.Symlink(path.Join(dataLink, name), name))
		}
	}
	for _, name := range l.List(v.Dir) {
		if _, notLink := root.Readlink(name); !keep[name] && (notLink == nil || strings.HasPrefix(name, "..")) {
			err = cmp.Or(err, root.RemoveAll(name))
		}
	}
	for _, point := range v.MountPoints { // the runtime could not make them, once the volume is mounted read-only
		err = cmp.Or(err, root.MkdirAll(point, 0o755))
	}
	return err
}

func writeInto(root *os.Root, name string, file File, forGroup bool) error {
	mode := file.Mode & fs.ModePerm
	if forGroup {
		mode |= 0o440
	}
	return cmp.Or(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, []byte(file.Content), 0o600), root.Chmod(name, mode))
}
