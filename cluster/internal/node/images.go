package node

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/moby/sys/atomicwriter"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/cluster/internal/supervisorapi"
	"github.com/orrery-k8s/orrery/internal/local/images"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
	"github.com/orrery-k8s/orrery/sim"
)

// ListImages returns the images on the nodes. It leaves out nodes that are stopped, or whose containerd is.
func (s *Set) ListImages(ctx context.Context) ([]supervisorapi.Image, error) {
	nodesByImage := map[string][]string{}
	for _, n := range s.All() {
		names, err := n.imageNames(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Name(), err)
		}
		for _, name := range names {
			nodesByImage[name] = append(nodesByImage[name], n.Name())
		}
	}
	list := []supervisorapi.Image{}
	for _, name := range slices.Sorted(maps.Keys(nodesByImage)) {
		list = append(list, supervisorapi.Image{Name: name, Nodes: slices.Compact(nodesByImage[name])})
	}
	return list, nil
}

func (n *Node) imageNames(ctx context.Context) ([]string, error) {
	if n.hasContainerd() {
		return n.machine.Load().ListImages(ctx)
	}
	if n.config.Dir.Runtime == statedir.Sim && !n.stopped.Load() {
		described, err := sim.ImagesInCatalogFiles(n.config.Dir.ImageDir())
		return slices.AppendSeq(append(described, n.config.Dir.LoadedImages()...), maps.Keys(images.BuiltinCommands)), err
	}
	return nil, nil
}

func (n *Node) hasContainerd() bool { return n.config.Processes.IsStarted("containerd", n.Name()) }

// ReceiveArchive writes an image archive to a file, uncompressed, and returns the names of the images in it.
func ReceiveArchive(archive io.Reader, path string) ([]string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	uncompressed, err := compression.DecompressStream(archive)
	if err != nil {
		return nil, err
	}
	defer uncompressed.Close()
	names, err := images.NamesInArchive(io.TeeReader(uncompressed, file))
	if err != nil {
		return nil, err
	}
	return names, file.Sync()
}

// LoadArchive imports a file from ReceiveArchive on the running nodes, and keeps it for the nodes that start later.
func (s *Set) LoadArchive(ctx context.Context, path string, imageNames []string) error {
	for _, n := range s.All() {
		if n.hasContainerd() {
			if err := n.importArchive(ctx, path); err != nil {
				return err
			}
		}
	}
	// The file name is a hash of the image names, so a later archive of the same images replaces this one.
	list := []byte(strings.Join(imageNames, "\n") + "\n")
	stored := filepath.Join(s.config.Dir.ImageDir(), fmt.Sprintf("%.8x", sha256.Sum256(list)))
	s.config.Log.Infof(statedir.Supervisor, "loaded %s", strings.Join(imageNames, ", "))
	if err := os.Rename(path, stored+".tar"); err != nil {
		return err
	}
	return os.WriteFile(stored+".names", list, 0o600)
}

// LoadCatalogFile checks a YAML file that describes simulated images, and stores it where the nodes read it. It replaces
// an earlier file of the same name, and returns the names of the images.
func (s *Set) LoadCatalogFile(name string, file io.Reader) ([]string, error) {
	if s.config.Dir.Runtime != statedir.Sim {
		return nil, errors.New(`a YAML file describes a simulated image, and this cluster runs real containers: ` +
			`build the image, and load the archive from "docker save"`)
	}
	if !images.IsCatalogFile(name) || name != filepath.Base(name) || strings.HasPrefix(name, ".") {
		return nil, fmt.Errorf("the name %q must end with .yaml, and must not begin with a dot", name)
	}
	content, err := io.ReadAll(io.LimitReader(file, sim.MaxCatalogFileSize+1))
	if err != nil {
		return nil, err
	}
	imageNames, err := sim.CheckCatalogFile(name, content)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.config.Dir.ImageDir(), 0o700); err != nil {
		return nil, err
	}
	s.config.Log.Infof(statedir.Supervisor, "loaded %s", strings.Join(imageNames, ", "))
	return imageNames, atomicwriter.WriteFile(filepath.Join(s.config.Dir.ImageDir(), name), content, 0o600)
}

// ImportMissingImages gives a real node the built-in images, and the archives that were loaded while it was not running.
func (n *Node) ImportMissingImages(ctx context.Context) error {
	present, err := n.machine.Load().ListImages(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", n.Name(), err)
	}
	if !hasAllBuiltinImages(present) {
		// A loaded image may have the name of a built-in one, and must win. So all archives are imported again afterwards.
		if err := os.RemoveAll(n.importMarker()); err != nil {
			return err
		}
		if err := ImportBuiltinImages(ctx, n.machine.Load(), n.config.Host); err != nil {
			return fmt.Errorf("building the built-in images on %s: %w", n.Name(), err)
		}
	}
	for _, archive := range n.missingArchives() {
		// If no node was running when an archive was loaded, no containerd has checked it. A bad archive must not keep
		// every node from starting.
		if err := n.importArchive(ctx, filepath.Join(n.config.Dir.ImageDir(), archive.Name())); err != nil {
			n.config.Log.Infof(statedir.Supervisor, "could not import a loaded archive on %v", err)
		}
	}
	return ctx.Err()
}

func hasAllBuiltinImages(present []string) bool {
	for name := range images.BuiltinCommands {
		if !slices.Contains(present, name) {
			return false
		}
	}
	return true
}

// missingArchives returns the stored archives that the node has not imported, oldest first.
func (n *Node) missingArchives() []fs.FileInfo {
	var archives []fs.FileInfo
	marker, _ := os.Stat(n.importMarker())
	entries, _ := os.ReadDir(n.config.Dir.ImageDir())
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && filepath.Ext(entry.Name()) == ".tar" && (marker == nil || info.ModTime().After(marker.ModTime())) {
			archives = append(archives, info)
		}
	}
	slices.SortFunc(archives, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return archives
}

// ImportBuiltinImages builds the built-in images from the host's busybox, and imports them into a machine's containerd.
func ImportBuiltinImages(ctx context.Context, m *machine.Machine, host machine.Host) error {
	program := host.Programs["busybox"]
	busybox := images.Busybox{Applets: host.BusyboxApplets, Libraries: map[string][]byte{}}
	var err error
	if busybox.Program, err = os.ReadFile(program.Path); err != nil {
		return err
	}
	for _, path := range program.Libraries {
		if busybox.Libraries[path], err = os.ReadFile(path); err != nil {
			return err
		}
	}
	help, _ := exec.CommandContext(ctx, program.Path, "wget", "--help").CombinedOutput() // some versions then exit with 1
	busybox.WgetHelp = string(help)
	archive, err := images.BuiltinArchive(busybox)
	if err != nil {
		return err
	}
	return m.ImportImages(ctx, bytes.NewReader(archive))
}

func (n *Node) importArchive(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := n.machine.Load().ImportImages(ctx, file); err != nil {
		return fmt.Errorf("%s: %w", n.Name(), err)
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := os.WriteFile(n.importMarker(), nil, 0o600); err != nil {
		return err
	}
	return os.Chtimes(n.importMarker(), info.ModTime(), info.ModTime())
}

// importMarker returns the path of an empty file beside the node's directory. The file's modification time is that of
// the newest archive that the node has imported.
func (n *Node) importMarker() string { return n.config.Dir.NodeDir(n.Number) + ".imported" }
