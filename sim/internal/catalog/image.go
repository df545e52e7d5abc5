package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// An Image is an entry together with its bases. It never changes.
type Image struct {
	Config
	Layer *memfs.Layer

	servers map[string]*Server // by the name in their program files
}

// These limit what an entry and its bases may add up to.
const (
	maxSteps     = 32
	maxImageSize = 4 << 20
	maxFiles     = 5000
)

// A builder applies entries one after the other, as "docker build" applies the lines of a Dockerfile.
type builder struct {
	config  Config
	files   map[string]memfs.Entry
	servers map[string]*Server
	steps   int
}

// build returns the image for one of an entry's tags.
func (c *Catalog) build(entry *Entry, tag string) (*Image, error) {
	b := &builder{files: map[string]memfs.Entry{}, servers: map[string]*Server{}}
	if err := b.apply(located{entry, c}, tag); err != nil {
		return nil, err
	}
	var files []memfs.Entry
	size := 0
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		files = append(files, b.files[name])
		size += len(b.files[name].Content)
	}
	if size > maxImageSize || len(files) > maxFiles {
		return nil, entry.errorAt(fmt.Errorf("an image may have %d files, with %d MiB", maxFiles, maxImageSize>>20), "files")
	}
	return &Image{Config: b.config, Layer: memfs.NewLayer(files), servers: b.servers}, nil
}

// apply adds an entry's bases, and then the entry itself.
func (b *builder) apply(entry located, tag string) error {
	if b.steps++; b.steps > maxSteps {
		return entry.errorAt(errors.New("the entry is its own base, or has too many bases"), "base")
	}
	for i, name := range entry.Base {
		base, baseTag := entry.findBase(name)
		if base.Entry == nil {
			return entry.errorAt(fmt.Errorf("the catalog has no image %q", name), "base", i)
		}
		if len(base.Names) == 0 || base.sharesNameWith(entry.Entry) {
			baseTag = cmp.Or(baseTag, tag) // the base is a part of the same product, so it has the same version
		}
		if err := b.apply(base, baseTag); err != nil {
			return err
		}
	}

	version := strings.NewReplacer("$(VERSION)", versionOfTag(tag, entry.Version))
	b.config.override(entry.Config, version)
	for _, name := range entry.Remove {
		name = b.resolve(name)
		maps.DeleteFunc(b.files, func(file string, _ memfs.Entry) bool { return strings.HasPrefix(file+"/", name+"/") })
	}
	for _, file := range entry.Files {
		b.addFile(file, version)
	}
	for _, dir := range slices.Sorted(maps.Keys(entry.Programs)) {
		for _, program := range entry.Programs[dir] {
			name, simulated, _ := strings.Cut(program, "=")
			b.addProgram(path.Join(dir, name), cmp.Or(simulated, name))
		}
	}
	for i, server := range entry.Servers {
		b.servers[server.Path] = &entry.Servers[i]
		b.addProgram(server.Path, server.Path)
	}
	return nil
}

// findBase looks for an ID, and then for a name and a tag. It skips the entry itself, so that a teacher's entry for nginx
// can add to the built-in one.
func (e located) findBase(name string) (base located, tag string) {
	base = e.catalog.first(func(other *Entry) bool { return other != e.Entry && other.ID == name })
	if base.Entry != nil {
		return base, ""
	}
	repository, tag := split(name)
	return e.catalog.first(func(other *Entry) bool { return other != e.Entry && other.hasName(repository) && other.hasTag(tag) }), tag
}

func (e *Entry) sharesNameWith(other *Entry) bool {
	return slices.ContainsFunc(e.Names, func(name string) bool { return slices.Contains(other.Names, name) })
}

// override sets the fields that a later entry has. As in a Dockerfile, a new entrypoint removes the base's cmd.
func (c *Config) override(later Config, version *strings.Replacer) {
	c.User = cmp.Or(later.User, c.User)
	c.WorkingDir = cmp.Or(later.WorkingDir, c.WorkingDir)
	c.StopSignal = cmp.Or(later.StopSignal, c.StopSignal)
	c.Ports = append(c.Ports, later.Ports...)
	if later.Entrypoint != nil {
		c.Entrypoint, c.Cmd = later.Entrypoint, nil
	}
	if later.Cmd != nil {
		c.Cmd = later.Cmd
	}
	for _, variable := range later.Env {
		c.Env = SetEnv(c.Env, version.Replace(variable))
	}
}

// SetEnv adds a variable, given as NAME=value, or replaces the one with the same name.
func SetEnv(env []string, variable string) []string {
	name, _, _ := strings.Cut(variable, "=")
	if i := slices.IndexFunc(env, func(other string) bool { return strings.HasPrefix(other, name+"=") }); i >= 0 {
		env[i] = variable
		return env
	}
	return append(env, variable)
}

func (b *builder) addFile(file File, version *strings.Replacer) {
	entry := memfs.Entry{Path: b.resolve(file.Path), Content: cmp.Or(file.Link, version.Replace(file.Content))}
	entry.Mode, _ = file.mode() // both were validated
	entry.UID, entry.GID, _ = file.owner()
	if earlier, exists := b.files[entry.Path]; exists && file.Append {
		earlier.Content += entry.Content
		entry = earlier
	}
	b.files[entry.Path] = entry
}

func (b *builder) addProgram(name, simulated string) {
	name = b.resolve(name)
	b.files[name] = memfs.Entry{Path: name, Mode: 0o755, Content: kernel.ProgramFile(simulated)}
}

// resolve follows the symbolic links among a path's directories. In Debian, /bin/sh is /usr/bin/sh.
func (b *builder) resolve(name string) string {
	dir := "/"
	for element := range strings.SplitSeq(path.Dir(path.Clean(name)), "/") {
		dir = path.Join(dir, element)
		if link := b.files[dir]; link.Mode&fs.ModeSymlink != 0 {
			dir = path.Join(path.Dir(dir), link.Content)
			if path.IsAbs(link.Content) {
				dir = link.Content
			}
		}
	}
	return path.Join(dir, path.Base(name))
}
