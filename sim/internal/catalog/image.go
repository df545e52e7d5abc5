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
	"github.com/orrery-k8s/orrery/sim/internal/programs"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// An Image is an entry together with its bases. It never changes.
type Image struct {
	Config
	Layer *memfs.Layer

	files    map[string]memfs.Entry
	programs map[string]kernel.Program // its servers, by the name in their program files
}

// maxBases is how many entries an image may be built from.
const maxBases = 32

// Program returns the function behind one of the image's program files, or nil if that is not simulated.
func (i *Image) Program(name string) kernel.Program {
	if server := i.programs[name]; server != nil {
		return server
	}
	return programs.Find(name)
}

// HasCommand reports whether the image has a program, given by its path or by its name.
func (i *Image) HasCommand(name string) bool {
	_, found := i.findCommand(name)
	return found
}

// Simulates is like HasCommand, but is false for a program that only says that it is not simulated.
func (i *Image) Simulates(name string) bool {
	file, found := i.findCommand(name)
	return found && (file.Content != kernel.ProgramFile(path.Base(name)) || i.Program(path.Base(name)) != nil)
}

func (i *Image) findCommand(name string) (memfs.Entry, bool) {
	searchPath := LookupEnv(i.Env, "PATH")
	if path.IsAbs(name) {
		searchPath = "/"
	}
	for dir := range strings.SplitSeq(searchPath, ":") {
		if file, exists := i.files[i.resolve(path.Join(dir, name))]; exists && !file.Mode.IsDir() {
			return file, true
		}
	}
	return memfs.Entry{}, false
}

// image returns the image for one of the entry's tags. All its containers share it.
func (e *Entry) image(tag string) *Image {
	e.mu.Lock()
	defer e.mu.Unlock()
	version := versionOfTag(tag, "")
	if e.images[version] == nil {
		if e.images == nil {
			e.images = map[string]*Image{}
		}
		e.images[version], _ = e.build(tag) // Parse has built it once, and a test builds each built-in entry
	}
	return e.images[version]
}

// build applies an entry's bases and then the entry, as "docker build" applies the lines of a Dockerfile.
func (e *Entry) build(tag string) (*Image, error) {
	steps, err := e.appendSteps(nil, tag, 0)
	if err != nil {
		return nil, err
	}
	image := &Image{files: map[string]memfs.Entry{}, programs: map[string]kernel.Program{}}
	image.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"} // Docker's default
	for _, step := range steps {
		image.apply(step.entry, step.version)
	}
	var files []memfs.Entry
	for _, name := range slices.Sorted(maps.Keys(image.files)) {
		files = append(files, image.files[name])
	}
	image.Layer = memfs.NewLayer(files)
	return image, nil
}

// A step is one entry of an image, with the value of its $(VERSION).
type step struct {
	entry   *Entry
	version string
}

// appendSteps adds an entry's bases, and then the entry itself.
func (e *Entry) appendSteps(steps []step, tag string, depth int) ([]step, error) {
	if depth+len(steps) > maxBases {
		return nil, e.errorAt(errors.New("the entry is its own base, or has too many bases"), "base")
	}
	for i, name := range e.Base {
		base, baseTag := e.findBase(name)
		if base == nil {
			return nil, e.errorAt(fmt.Errorf("the catalog has no image %q", name), "base", i)
		}
		if len(base.Names) == 0 || slices.ContainsFunc(e.repositories, base.hasName) {
			baseTag = cmp.Or(baseTag, tag) // the base is a part of the same product, so it has the same version
		}
		var err error
		if steps, err = base.appendSteps(steps, baseTag, depth+1); err != nil {
			return nil, err
		}
	}
	return append(steps, step{e, versionOfTag(tag, e.Version)}), nil
}

// findBase looks for an ID, and then for a name and a tag. It skips the entry itself, so that a teacher's entry for nginx
// can add to the built-in one.
func (e *Entry) findBase(name string) (base *Entry, tag string) {
	if base := e.possibleBases.first(func(other *Entry) bool { return other != e && other.ID == name }); base != nil {
		return base, ""
	}
	repository, tag := split(name)
	return e.possibleBases.first(func(other *Entry) bool { return other != e && other.hasName(repository) && other.hasTag(tag) }), tag
}

// apply adds one entry to an image that is being built.
func (i *Image) apply(entry *Entry, version string) {
	withVersion := strings.NewReplacer("$(VERSION)", version)
	i.override(entry.Config, withVersion)
	for _, name := range entry.Remove {
		prefix := strings.TrimSuffix(i.resolve(name), "/") + "/"
		maps.DeleteFunc(i.files, func(file string, _ memfs.Entry) bool { return strings.HasPrefix(file+"/", prefix) })
	}
	for _, file := range entry.Files {
		i.addFile(file, withVersion)
	}
	for _, dir := range slices.Sorted(maps.Keys(entry.Programs)) {
		for _, program := range entry.Programs[dir] {
			name, simulated, _ := strings.Cut(program, "=")
			i.addProgram(path.Join(dir, name), cmp.Or(simulated, name))
		}
	}
	for _, server := range entry.Servers {
		i.programs[server.Path] = func(p *kernel.Process) int { return server.run(p, version) }
		i.addProgram(server.Path, server.Path)
	}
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

// LookupEnv returns the last value of a variable, or "".
func LookupEnv(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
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

func (i *Image) addFile(file File, version *strings.Replacer) {
	entry := memfs.Entry{Path: i.resolve(file.Path), Content: cmp.Or(file.Link, version.Replace(file.Content))}
	entry.Mode, _ = file.mode() // both were validated
	entry.UID, entry.GID, _ = file.owner()
	if earlier, exists := i.files[entry.Path]; exists && file.Append {
		earlier.Content += entry.Content
		entry = earlier
	}
	i.files[entry.Path] = entry
}

func (i *Image) addProgram(name, simulated string) {
	name = i.resolve(name)
	i.files[name] = memfs.Entry{Path: name, Mode: 0o755, Content: kernel.ProgramFile(simulated)}
}

// resolve follows the symbolic links among a path's directories. In Debian, /bin/sh is /usr/bin/sh.
func (i *Image) resolve(name string) string {
	dir := "/"
	for element := range strings.SplitSeq(path.Dir(path.Clean(name)), "/") {
		dir = path.Join(dir, element)
		if link := i.files[dir]; link.Mode&fs.ModeSymlink != 0 {
			dir = path.Join(path.Dir(dir), link.Content)
			if path.IsAbs(link.Content) {
				dir = link.Content
			}
		}
	}
	return path.Join(dir, path.Base(name))
}
