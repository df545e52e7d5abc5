package statedir

import (
	"os"
	"path/filepath"
	"strings"
)

// ImageDir returns the directory that keeps the archives from "orrery image load", for nodes that start later. Each
// archive is a file NAME.tar, and NAME.names lists the images in it. For simulated nodes, it also has YAML files that
// describe images, and the answers of registries.
func (d *Directory) ImageDir() string { return d.Path(Private, "images") }

// LoadedImages returns the names of the images that have been loaded.
func (d *Directory) LoadedImages() []string {
	var names []string
	files, _ := os.ReadDir(d.ImageDir())
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".names" {
			list, _ := os.ReadFile(filepath.Join(d.ImageDir(), file.Name()))
			names = append(names, strings.Fields(string(list))...)
		}
	}
	return names
}

// IsOnline reports whether the cluster may contact registries. It reads the settings again, because "orrery up" can change
// them while a kubelet is running.
func (d *Directory) IsOnline() bool {
	current, err := Open(d.Dir)
	return err == nil && !current.Offline
}
