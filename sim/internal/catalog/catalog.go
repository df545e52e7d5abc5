// Package catalog describes the images that the simulator knows. Each is an [Entry] in a YAML file under images/.
package catalog

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/distribution/reference"
)

//go:embed images/*.yaml
var builtinFiles embed.FS

// A Catalog is a list of entries, in which the first that matches an image counts. It is safe for concurrent use.
type Catalog struct {
	entries []*Entry
	parent  *Catalog // searched after entries; nil for the built-in catalog

	mu     sync.Mutex
	images map[imageKey]*Image
}

// An imageKey stands for all the tags that give the same image.
type imageKey struct {
	entry   *Entry
	version string
}

// Builtin returns the catalog that is part of Orrery. It is parsed when the first image is needed.
var Builtin = sync.OnceValue(func() *Catalog {
	c := &Catalog{images: map[imageKey]*Image{}}
	files, _ := fs.Glob(builtinFiles, "images/*.yaml")
	for _, file := range files {
		data, _ := builtinFiles.ReadFile(file)
		entries, err := Parse(file, data)
		if err != nil {
			panic(err) // a test parses these files
		}
		c.entries = append(c.entries, entries...)
	}
	return c
})

// With returns a catalog in which some entries come before those of c. It fails if one of them cannot be built.
func (c *Catalog) With(entries []*Entry) (*Catalog, error) {
	extended := &Catalog{entries: entries, parent: c, images: map[imageKey]*Image{}}
	for _, entry := range entries {
		if _, err := extended.build(entry, ""); err != nil {
			return nil, err
		}
	}
	return extended, nil
}

// Find returns the image with a name such as "nginx:1.27", or nil.
func (c *Catalog) Find(name string) *Image {
	repository, tag := split(name)
	return c.image(c.first(func(e *Entry) bool { return e.hasName(repository) && e.hasTag(tag) }), tag)
}

// first returns the first entry that matches, with the catalog that it belongs to.
func (c *Catalog) first(matches func(*Entry) bool) located {
	for ; c != nil; c = c.parent {
		if i := slices.IndexFunc(c.entries, matches); i >= 0 {
			return located{c.entries[i], c}
		}
	}
	return located{}
}

// A located is an entry with the catalog in which its bases are looked for. The zero value stands for no entry.
type located struct {
	*Entry
	catalog *Catalog
}

// image returns the image for one of an entry's tags. All its containers share it.
func (c *Catalog) image(entry located, tag string) *Image {
	if entry.Entry == nil {
		return nil
	}
	owner := entry.catalog
	key := imageKey{entry.Entry, versionOfTag(tag, "")}
	owner.mu.Lock()
	defer owner.mu.Unlock()
	if owner.images[key] == nil {
		image, err := owner.build(entry.Entry, tag)
		if err != nil {
			panic(fmt.Sprint("an entry that was checked cannot be built: ", err))
		}
		owner.images[key] = image
	}
	return owner.images[key]
}

// split returns an image's repository, with its registry, and its tag. The tag is empty if there is only a digest.
func split(name string) (repository, tag string) {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return "", ""
	}
	if tagged, hasTag := reference.TagNameOnly(named).(reference.Tagged); hasTag {
		tag = tagged.Tag()
	}
	return named.Name(), tag
}

func (e *Entry) hasName(repository string) bool {
	return slices.ContainsFunc(e.Names, func(name string) bool {
		if !strings.HasSuffix(repository, name) {
			return false
		}
		normalized, _ := split(name)
		return normalized == repository
	})
}

func (e *Entry) hasTag(tag string) bool {
	return slices.ContainsFunc(e.Tags, func(pattern string) bool {
		expression, err := compileTags(pattern)
		return err == nil && expression.MatchString(tag)
	})
}
