package imagestore

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/orrery-k8s/orrery/internal/local/images"
	"github.com/orrery-k8s/orrery/sim/internal/catalog"
)

// loadedImages is what "orrery image load" has put into the cluster's directory: YAML files with entries for the catalog,
// and image archives. Each archive is a file NAME.tar, and NAME.names lists its images.
type loadedImages struct {
	dir string

	mu       sync.Mutex
	listing  string // the names, sizes and times of the files when they were last read
	entries  catalog.Catalog
	archives map[string]*ocispec.ImageConfig // by ID; nil if the configuration cannot be read
}

// ReadEntries returns the entries in the YAML files of a directory.
func ReadEntries(dir string) (catalog.Catalog, error) {
	return readEntries(dir, listFiles(dir))
}

// read parses the files again if one of them has changed. So a new entry needs no restart of the kubelet.
func (l *loadedImages) read() (catalog.Catalog, map[string]*ocispec.ImageConfig, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	files := listFiles(l.dir)
	var listing strings.Builder
	for _, file := range files {
		fmt.Fprintln(&listing, file.Name(), file.Size(), file.ModTime().UnixNano())
	}
	if listing.String() != l.listing {
		entries, err := readEntries(l.dir, files)
		if err != nil {
			return nil, nil, err
		}
		l.listing, l.entries, l.archives = listing.String(), entries, readArchives(l.dir, files)
	}
	return l.entries, l.archives, nil
}

// listFiles returns the files that describe images. The newest is first, and so replaces what the others say.
func listFiles(dir string) []fs.FileInfo {
	var files []fs.FileInfo
	entries, _ := os.ReadDir(dir) // the directory exists only after the first load
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || !images.IsCatalogFile(name) && filepath.Ext(name) != ".names" {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}

func readEntries(dir string, files []fs.FileInfo) (catalog.Catalog, error) {
	var all catalog.Catalog
	for _, file := range files {
		if !images.IsCatalogFile(file.Name()) {
			continue
		}
		entries, err := readEntryFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, fmt.Errorf("%w (fix or delete this file)", err)
		}
		all = append(all, entries...)
	}
	return all, nil
}

func readEntryFile(name string) (catalog.Catalog, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, catalog.MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	return catalog.Parse(name, data)
}

func readArchives(dir string, files []fs.FileInfo) map[string]*ocispec.ImageConfig {
	configs := map[string]*ocispec.ImageConfig{}
	for _, file := range slices.Backward(files) {
		base, isList := strings.CutSuffix(filepath.Join(dir, file.Name()), ".names")
		if !isList {
			continue
		}
		list, _ := os.ReadFile(base + ".names")
		for id := range strings.FieldsSeq(string(list)) {
			configs[id] = readConfig(base+".tar", id)
		}
	}
	return configs
}

func readConfig(archive, id string) *ocispec.ImageConfig {
	file, err := os.Open(archive)
	if err != nil {
		return nil
	}
	defer file.Close()
	config, _ := images.ConfigInArchive(file, id) // without it, the image is still present
	return config
}
