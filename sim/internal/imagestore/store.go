// Package imagestore has the images of a simulated node, and decides whether a pull succeeds.
//
// Three sources say whether an image exists, and the first one that knows counts:
//
//  1. The node has Orrery's built-in images, and those from "orrery image load".
//  2. If the cluster is online, the image's real registry is asked.
//  3. Otherwise the catalog knows the tags of its repositories. Any other image is assumed to exist.
//
// An image's files and programs always come from the catalog. An image that is not in it gets a stand-in.
package imagestore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/orrery-k8s/orrery/internal/local/images"
	"github.com/orrery-k8s/orrery/sim/internal/catalog"
	"github.com/orrery-k8s/orrery/sim/internal/registry"
	"github.com/orrery-k8s/orrery/sim/internal/standin"
)

// ErrNotBuiltIn is the error for pulling an image under orrery/ that the node does not have.
var ErrNotBuiltIn = errors.New("no built-in image has this name")

// A Store is the images of one node. It is safe for concurrent use.
type Store struct {
	loaded   *loadedImages
	registry *registry.Client
	isOnline func() bool

	mu     sync.Mutex
	pulled map[string]origin // by ID
}

// An origin is what is known about an image, apart from the catalog.
type origin struct {
	name   string               // as the pod has it; unlike the ID, this may have both a tag and a digest
	exists bool                 // whether a registry or an archive has confirmed that
	config *ocispec.ImageConfig // the real one, or nil
	size   int64
}

// New returns a store. dir is the cluster's directory for loaded images, or "". If isOnline is nil, no registry is asked.
func New(dir string, isOnline func() bool) *Store {
	if dir == "" || isOnline == nil {
		isOnline = func() bool { return false }
	}
	return &Store{
		loaded:   &loadedImages{dir: dir},
		registry: &registry.Client{CacheDir: filepath.Join(dir, "registry-cache")},
		isOnline: isOnline,
		pulled:   map[string]origin{},
	}
}

// Find returns an image, and whether the node has it. If not, the result is what a pull without a registry would give.
func (s *Store) Find(name string) (image *Image, isPresent bool, err error) {
	id, err := images.Normalize(name)
	if err != nil {
		return nil, false, err
	}
	s.mu.Lock()
	known, isPulled := s.pulled[id]
	s.mu.Unlock()
	if !isPulled {
		known = origin{name: name}
	}
	local, err := s.findLocal(id, known.name)
	if err != nil || local != nil {
		return local, local != nil, err
	}
	return newImage(id, catalog.Builtin().FindClosest(known.name), known), isPulled, nil
}

// findLocal returns an image that has been loaded or is built in, or nil.
func (s *Store) findLocal(id, name string) (*Image, error) {
	entries, archives, err := s.loaded.read()
	if err != nil {
		return nil, err
	}
	if entry := entries.Find(name); entry != nil {
		withoutDigest, _, _ := strings.Cut(name, "@") // an entry is found by its tag, so the ID has to keep that
		id, _ = images.Normalize(withoutDigest)
		return newImage(id, entry, origin{name: name, exists: true}), nil
	}
	if config, isLoaded := archives[id]; isLoaded {
		return newImage(id, catalog.Builtin().FindClosest(name), origin{name: name, exists: true, config: config}), nil
	}
	if images.BuiltinCommands[id] != nil {
		return newImage(id, catalog.Builtin().Find(id), origin{name: name, exists: true}), nil
	}
	return nil, nil
}

// A PullError says why an image cannot be pulled, in containerd's words.
type PullError struct {
	ID         string
	Reason     string
	IsNotFound bool
}

func (e *PullError) Error() string {
	return fmt.Sprintf("failed to pull and unpack image %q: failed to resolve reference %[1]q: %s", e.ID, e.Reason)
}

// Pull makes an image present, and returns its ID. It downloads no files. credentials is nil without a pull secret.
func (s *Store) Pull(ctx context.Context, name string, credentials *registry.Credentials) (string, error) {
	id, err := images.Normalize(name)
	if err != nil {
		return "", err
	}
	if local, err := s.findLocal(id, name); err != nil || local != nil {
		return id, err
	}
	if images.NeverPulled(id) {
		return "", ErrNotBuiltIn
	}
	known, err := s.askRegistry(ctx, id, name, credentials)
	if err != nil {
		return "", err
	}
	if !known.exists {
		if err := s.checkWithoutRegistry(id, name, credentials != nil); err != nil {
			return "", err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if known.exists || !s.pulled[id].exists {
		s.pulled[id] = known
	}
	return id, nil
}

// askRegistry returns an error if the registry rejects the pull. If it gives no answer, the result does not have exists.
func (s *Store) askRegistry(ctx context.Context, id, name string, credentials *registry.Credentials) (origin, error) {
	if hasInvalidRegistry(id) || !s.isOnline() {
		return origin{name: name}, nil
	}
	if credentials == nil {
		credentials = &registry.Credentials{}
	}
	answer, err := s.registry.Lookup(ctx, id, *credentials)
	switch {
	case err != nil:
		return origin{}, err
	case answer.Outcome == registry.Found:
		return origin{name: name, exists: true, config: answer.Config, size: answer.Size}, nil
	case answer.Outcome == registry.Unavailable:
		return origin{name: name}, nil
	case answer.Outcome == registry.Forbidden && catalog.Builtin().Find(name) != nil:
		return origin{name: name}, nil // the image is public, so it is this network that has no access
	}
	return origin{}, &PullError{ID: id, Reason: answer.Error, IsNotFound: answer.Outcome == registry.NotFound}
}

// checkWithoutRegistry decides by the catalog, and then by words in the name, which let a learner cause an error on purpose.
func (s *Store) checkWithoutRegistry(id, name string, hasCredentials bool) error {
	loaded, _, err := s.loaded.read()
	if err != nil {
		return err
	}
	hasDigest := strings.Contains(id, "@") // the catalog knows no digests, so it accepts any
	isKnownRepository := loaded.FindClosest(name) != nil || catalog.Builtin().FindClosest(name) != nil
	switch {
	case catalog.Builtin().Find(name) != nil:
		return nil
	case isKnownRepository && !hasDigest:
		return &PullError{ID: id, Reason: id + ": not found (simulated: the catalog of images has no such tag)", IsNotFound: true}
	case strings.Contains(id, "private") && !hasCredentials:
		return &PullError{ID: id, Reason: "pull access denied: no basic auth credentials (simulated)"}
	case hasInvalidRegistry(id) || standin.NameSaysMissing(id):
		return &PullError{ID: id, Reason: id + ": not found (simulated)", IsNotFound: true}
	}
	return nil
}

// hasInvalidRegistry reports whether an image's registry is under ".invalid", where no host can exist.
func hasInvalidRegistry(id string) bool {
	host, _, _ := strings.Cut(id, "/")
	host, _, _ = strings.Cut(host, ":")
	return strings.HasSuffix(host, ".invalid")
}
