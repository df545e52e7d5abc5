// Package registrytest gives a test an image registry on the loopback.
package registrytest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// LayerSize is the size of each image's only layer, which the registry does not have.
const LayerSize = 12345

// Password is what a repository under "team/" asks for.
const Password = "secret"

// A Registry answers like Docker Hub: it hands out tokens, and does not tell a missing repository from a private one.
type Registry struct {
	Host string

	mu        sync.Mutex
	documents map[string]document // by "repository:tag", and by digest
	known     map[string]bool     // the repositories
	failures  map[string]int      // the status for each HTTP method that fails
	requests  []string
}

type document struct {
	ocispec.Descriptor
	content []byte
}

// Start returns an empty registry that stops when the test ends.
func Start(t *testing.T) *Registry {
	r := &Registry{documents: map[string]document{}, known: map[string]bool{}, failures: map[string]int{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.Host = server.Listener.Addr().String()
	return r
}

// Push adds an image such as "app:v1", and returns its digest. Its index lists an image for Windows first.
func (r *Registry) Push(name string, config ocispec.ImageConfig) digest.Digest {
	r.mu.Lock()
	defer r.mu.Unlock()
	forLinux := r.add(ocispec.MediaTypeImageManifest, ocispec.Manifest{
		Config: r.add(ocispec.MediaTypeImageConfig, ocispec.Image{Config: config}),
		Layers: []ocispec.Descriptor{{MediaType: ocispec.MediaTypeImageLayerGzip, Digest: digest.FromString("layer"), Size: LayerSize}},
	})
	forLinux.Platform = &ocispec.Platform{OS: "linux", Architecture: "riscv64"}
	forWindows := r.add(ocispec.MediaTypeImageManifest, ocispec.Manifest{})
	forWindows.Platform = &ocispec.Platform{OS: "windows", Architecture: "amd64"}
	index := r.add(ocispec.MediaTypeImageIndex, ocispec.Index{Manifests: []ocispec.Descriptor{forWindows, forLinux}})

	repository, _, _ := strings.Cut(name, ":")
	r.documents[name], r.known[repository] = r.documents[index.Digest.String()], true
	return index.Digest
}

func (r *Registry) add(mediaType string, value any) ocispec.Descriptor {
	content, _ := json.Marshal(value)
	descriptor := ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	r.documents[descriptor.Digest.String()] = document{descriptor, content}
	return descriptor
}

// Fail makes the requests with a method fail with a status. The status 0 ends that.
func (r *Registry) Fail(method string, status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures[method] = status
}

// TakeRequests returns the authorized requests since it was last called, as in "HEAD manifests, GET blobs".
func (r *Registry) TakeRequests() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return strings.Join(requests, ", ")
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.URL.Path == "/token" {
		token := "anonymous"
		if request.FormValue("password") == Password {
			token = "member"
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"token": token, "access_token": token})
		return
	}

	rest, reference := path.Split(strings.TrimPrefix(request.URL.Path, "/v2/"))
	repository, kind := path.Dir(path.Clean(rest)), path.Base(rest)
	token := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	if token == "" || !r.known[repository] || strings.HasPrefix(repository, "team/") && token != "member" {
		challenge := `Bearer realm="http://` + r.Host + `/token",service="test"`
		if token != "" {
			challenge += `,error="insufficient_scope"`
		}
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}

	r.requests = append(r.requests, request.Method+" "+kind)
	found, exists := r.documents[reference]
	if !exists {
		found, exists = r.documents[repository+":"+reference]
	}
	switch {
	case r.failures[request.Method] != 0:
		w.WriteHeader(r.failures[request.Method])
	case !exists:
		w.WriteHeader(http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", found.MediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(found.content)))
		w.Header().Set("Docker-Content-Digest", found.Digest.String())
		_, _ = w.Write(found.content)
	}
}
