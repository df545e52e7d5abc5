// Package catalog describes the images that the simulator knows.
//
// A real image is a set of files, and a configuration that says which program to start as which user. An [Entry] has the
// same two parts, in YAML. Its programs are simulated ones, shell scripts, or a [Server] that the entry describes:
//
//	names: example.com/shop
//	tags: v1 v2
//	base: alpine
//	cmd: [shop]
//	servers:
//	  - path: /usr/bin/shop
//	    listen: $(env.PORT|8080)
//	    routes:
//	      - {path: /, body: "Hello from $(hostname)\n"}
//
// The built-in entries are in the directory images. A teacher adds more with "orrery image load".
//
//	entry.go     the format; parse.go and validate.go read and check it
//	catalog.go   finding the entry for an image's name; tags.go matches tags, and similar.go finds misspelled names
//	image.go     building an image from an entry and its bases
//	server.go    the format of a server; serve.go runs one, and template.go fills in its $(variables)
package catalog

import (
	"bytes"
	"embed"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/distribution/reference"
	"go.yaml.in/yaml/v3"
)

//go:embed images/*.yaml
var builtinFiles embed.FS

// A Catalog is a list of entries. The first one that matches an image counts.
type Catalog []*Entry

// Builtin returns the catalog that is part of Orrery. It is parsed when the first image is needed.
func Builtin() Catalog { return parseBuiltin() }

// parseBuiltin checks nothing, because a pod is waiting. A test checks these files as Parse would.
var parseBuiltin = sync.OnceValue(func() Catalog {
	var all Catalog
	files, _ := fs.Glob(builtinFiles, "images/*.yaml")
	for _, file := range files {
		data, _ := builtinFiles.ReadFile(file)
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		for entry := new(Entry); decoder.Decode(entry) == nil; entry = new(Entry) {
			all = append(all, entry)
		}
	}
	all.link(all)
	return all
})

// link prepares decoded entries for being found and built.
func (c Catalog) link(possibleBases Catalog) {
	for _, entry := range c {
		entry.possibleBases = possibleBases
		for _, name := range entry.Names {
			repository, _ := split(name)
			entry.repositories = append(entry.repositories, repository)
		}
	}
}

// StandIn returns the image that takes the place of one that is in no catalog.
func StandIn() *Image {
	return Builtin().first(func(e *Entry) bool { return e.ID == "stand-in" }).image("")
}

// Find returns the image with a name such as "nginx:1.27", or nil.
func (c Catalog) Find(name string) *Image {
	repository, tag := split(name)
	if entry := c.findTag(repository, tag); entry != nil {
		return entry.image(tag)
	}
	return nil
}

// FindClosest is like Find, but accepts any tag or digest of a known repository. For "nginx:9.9-alpine", it uses the
// entry of "nginx:alpine".
func (c Catalog) FindClosest(name string) *Image {
	repository, tag := split(name)
	variants := append([]string{tag}, strings.Split(tag, "-")[1:]...)
	for _, variant := range append(variants, "latest") {
		if entry := c.findTag(repository, variant); entry != nil {
			return entry.image(tag)
		}
	}
	if entry := c.first(func(e *Entry) bool { return e.hasName(repository) }); entry != nil {
		return entry.image(tag)
	}
	return nil
}

// Names returns each repository with each of its tags. A pattern of tags is not expanded.
func (c Catalog) Names() []string {
	var names []string
	for _, entry := range c {
		for _, repository := range entry.repositories {
			for _, tag := range entry.Tags {
				names = append(names, repository+":"+tag)
			}
		}
	}
	return names
}

func (c Catalog) findTag(repository, tag string) *Entry {
	return c.first(func(e *Entry) bool { return e.hasName(repository) && e.hasTag(tag) })
}

func (c Catalog) first(matches func(*Entry) bool) *Entry {
	if i := slices.IndexFunc(c, matches); i >= 0 {
		return c[i]
	}
	return nil
}

func (e *Entry) hasName(repository string) bool { return slices.Contains(e.repositories, repository) }

// split returns an image's repository, with its registry, and its tag. The tag is empty if there is only a digest.
func split(name string) (repository, tag string) {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return "", ""
	}
	if tagged, hasTag := reference.TagNameOnly(named).(reference.Tagged); hasTag {
		tag = tagged.Tag()
	}
	// These two registries have copies of Docker Hub's images.
	for _, mirror := range []string{"mirror.gcr.io/", "public.ecr.aws/docker/"} {
		if path, isCopy := strings.CutPrefix(named.Name(), mirror); isCopy {
			return "docker.io/" + path, tag
		}
	}
	return named.Name(), tag
}
