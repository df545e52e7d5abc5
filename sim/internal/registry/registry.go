// Package registry asks a real registry whether an image exists, and for its configuration.
//
// An image's name leads to a manifest, or to an index that has one manifest for each processor. The manifest lists the
// image's layers, which hold its files, and its configuration, which says what to run. A real runtime downloads all of
// these. The simulator needs no layer, so it downloads only a few kilobytes.
//
// This is the only part of the simulator that connects to another machine. No simulated program can reach it.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/containerd/containerd/v2/core/images"
	"github.com/containerd/containerd/v2/core/remotes"
	"github.com/containerd/containerd/v2/core/remotes/docker"
	remoteerrors "github.com/containerd/containerd/v2/core/remotes/errors"
	"github.com/containerd/errdefs"
	"github.com/containerd/log"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// These are short, because a pod waits for them on a machine that has no network.
const (
	connectTimeout = 3 * time.Second
	lookupTimeout  = 10 * time.Second
)

// maxDocumentSize limits an index, a manifest and a configuration.
const maxDocumentSize = 1 << 20

// Credentials come from a pod's image pull secret. The zero value is for an anonymous request.
type Credentials struct{ Username, Password string }

// An Outcome is the kind of a registry's answer.
type Outcome string

// The outcomes of a lookup.
const (
	Found    Outcome = "found"
	NotFound Outcome = "not found"
	// Unauthorized is also Docker Hub's answer for a repository that does not exist.
	Unauthorized Outcome = "unauthorized"
	// Forbidden may be about the image, or about the network or the country that the request comes from.
	Forbidden Outcome = "forbidden"
	// Unavailable stands for a missing network, a rate limit, and a registry that is broken.
	Unavailable Outcome = "unavailable"
)

// An Answer is what a registry has said about an image.
type Answer struct {
	Outcome Outcome `json:"outcome"`
	Error   string  `json:"error,omitempty"` // in containerd's words

	Digest digest.Digest `json:"digest,omitempty"`
	Size   int64         `json:"size,omitempty"` // of the layers
	// Config is nil if the image exists, but its configuration could not be read.
	Config *ocispec.ImageConfig `json:"config,omitempty"`

	Time time.Time `json:"time"`
}

// ask sends the requests for one image. If its digest is still that of an earlier answer, it sends only a HEAD request,
// which Docker Hub does not count toward its rate limit.
func ask(ctx context.Context, name string, credentials Credentials, earlier Answer) Answer {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	_ = log.SetLevel("fatal") // containerd's client would write each failure to the kubelet's log

	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
	}
	defer transport.CloseIdleConnections()
	resolver := newResolver(&http.Client{Transport: transport}, registryOf(name), credentials)

	_, descriptor, err := resolver.Resolve(ctx, name)
	if err != nil {
		return Answer{Outcome: outcomeOf(err), Error: err.Error()}
	}
	if descriptor.Digest == earlier.Digest && earlier.Config != nil {
		return earlier
	}
	answer := Answer{Outcome: Found, Digest: descriptor.Digest}
	if fetcher, err := resolver.Fetcher(ctx, name); err == nil {
		answer.Config, answer.Size, _ = fetchConfig(ctx, fetcher, descriptor) // the image exists even if this fails
	}
	return answer
}

// registryOf returns the first part of an image's full name, such as "docker.io".
func registryOf(name string) string {
	registry, _, _ := strings.Cut(name, "/")
	return registry
}

// newResolver returns containerd's client for registries. As in containerd, only localhost is reached without TLS.
func newResolver(client *http.Client, registry string, credentials Credentials) remotes.Resolver {
	registryHost, _ := docker.DefaultHost(registry)
	credentialsFor := func(host string) (string, string, error) {
		if host != registryHost { // a redirect can lead to any other server
			return "", "", nil
		}
		return credentials.Username, credentials.Password, nil
	}
	authorizer := docker.NewDockerAuthorizer(docker.WithAuthClient(client), docker.WithAuthCreds(credentialsFor))
	return docker.NewResolver(docker.ResolverOptions{Hosts: docker.ConfigureDefaultRegistries(
		docker.WithClient(client), docker.WithAuthorizer(authorizer), docker.WithPlainHTTP(docker.MatchLocalhost),
	)})
}

func outcomeOf(err error) Outcome {
	var unexpected remoteerrors.ErrUnexpectedStatus
	_ = errors.As(err, &unexpected)
	switch {
	case errdefs.IsNotFound(err) || unexpected.StatusCode == http.StatusNotFound:
		return NotFound
	case errors.Is(err, docker.ErrInvalidAuthorization) || unexpected.StatusCode == http.StatusUnauthorized:
		return Unauthorized
	case unexpected.StatusCode == http.StatusForbidden:
		return Forbidden
	}
	return Unavailable
}

// fetchConfig returns an image's configuration, and the size of its layers.
func fetchConfig(ctx context.Context, fetcher remotes.Fetcher, descriptor ocispec.Descriptor) (*ocispec.ImageConfig, int64, error) {
	if images.IsIndexType(descriptor.MediaType) {
		var index ocispec.Index
		if err := fetchJSON(ctx, fetcher, descriptor, &index); err != nil {
			return nil, 0, err
		}
		descriptor = chooseManifest(index.Manifests)
	}
	if !images.IsManifestType(descriptor.MediaType) {
		return nil, 0, errors.New("the image has no manifest for Linux")
	}
	var manifest ocispec.Manifest
	if err := fetchJSON(ctx, fetcher, descriptor, &manifest); err != nil {
		return nil, 0, err
	}
	var image ocispec.Image
	if err := fetchJSON(ctx, fetcher, manifest.Config, &image); err != nil {
		return nil, 0, err
	}
	var size int64
	for _, layer := range manifest.Layers {
		size += layer.Size
	}
	return &image.Config, size, nil
}

// chooseManifest prefers the host's processor. Any other will do, because none of the image's programs is run.
func chooseManifest(manifests []ocispec.Descriptor) ocispec.Descriptor {
	manifests = slices.DeleteFunc(manifests, func(m ocispec.Descriptor) bool { return m.Platform != nil && m.Platform.OS != "linux" })
	if len(manifests) == 0 {
		return ocispec.Descriptor{}
	}
	for _, manifest := range manifests {
		if manifest.Platform != nil && manifest.Platform.Architecture == runtime.GOARCH {
			return manifest
		}
	}
	return manifests[0]
}

func fetchJSON(ctx context.Context, fetcher remotes.Fetcher, descriptor ocispec.Descriptor, value any) error {
	if err := descriptor.Digest.Validate(); err != nil {
		return err
	}
	if descriptor.Size > maxDocumentSize {
		return fmt.Errorf("%s has %d bytes", descriptor.Digest, descriptor.Size)
	}
	descriptor.URLs = nil // they could lead to any other host
	content, err := fetcher.Fetch(ctx, descriptor)
	if err != nil {
		return err
	}
	defer content.Close()
	return json.NewDecoder(io.LimitReader(content, maxDocumentSize)).Decode(value)
}
