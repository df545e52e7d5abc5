// Package images makes Orrery's built-in images, and reads the names in an image archive.
//
// An image is less than it seems: a tar of files, and a little JSON that says what to run. The built-in ones all
// have one file, the host's static busybox, so no demo needs a download.
package images

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Pause holds a pod's namespaces open while its containers come and go.
const Pause = "docker.io/orrery/pause:latest"

// Builtin is the command of each built-in image.
var Builtin = map[string][]string{
	Pause:                             {"sleep", "inf"},
	"docker.io/orrery/busybox:latest": {"sh"},
	"docker.io/orrery/hello:v1":       hello("v1"),
	"docker.io/orrery/hello:v2":       hello("v2"),
}

func hello(version string) []string {
	return []string{"sh", "-c", `trap 'exit 0' TERM; echo "Hello from $HOSTNAME, version ` + version + `" >/www/index.html; ` +
		`echo "serving ` + version + ` on port 80"; httpd -f -v -h /www & wait`}
}

// Normalize spells a name out: "nginx" is "docker.io/library/nginx:latest".
func Normalize(name string) (string, error) {
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		return "", err
	}
	return named.String(), nil
}

// Local reports whether an image is never pulled. Orrery does not own that name on Docker Hub, and what a stranger
// might publish there must not replace a built-in image.
func Local(normalized string) bool { return strings.HasPrefix(normalized, "docker.io/orrery/") }

// dockerImage is an entry of manifest.json in what "docker save" writes.
type dockerImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// BuiltinArchive returns the built-in images as a Docker archive. applets are the programs that busybox can be.
func BuiltinArchive(busybox []byte, applets []string) ([]byte, error) {
	var layer tarball
	for dir, mode := range sorted(map[string]int64{"bin": 0o755, "etc": 0o755, "root": 0o700, "tmp": 0o1777, "www": 0o1777}) {
		layer.add(tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: mode}, nil)
	}
	layer.add(tar.Header{Name: "bin/busybox", Mode: 0o755}, busybox)
	layer.add(tar.Header{Name: "etc/passwd", Mode: 0o644}, []byte("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"))
	layer.add(tar.Header{Name: "etc/group", Mode: 0o644}, []byte("root:x:0:\nnogroup:x:65534:\n"))
	for _, applet := range applets {
		if applet != "busybox" {
			layer.add(tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox", Mode: 0o777}, nil)
		}
	}
	files, err := layer.close()

	var archive tarball
	var manifest []dockerImage
	archive.add(tar.Header{Name: "layer.tar", Mode: 0o644}, files)
	root := ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.Digest(fmt.Sprintf("sha256:%x", sha256.Sum256(files)))}}
	for name, command := range sorted(Builtin) {
		image := dockerImage{Config: fmt.Sprint(len(manifest), ".json"), RepoTags: []string{name}, Layers: []string{"layer.tar"}}
		addJSON(&archive, image.Config, ocispec.Image{
			Platform: ocispec.Platform{OS: "linux", Architecture: runtime.GOARCH},
			Config:   ocispec.ImageConfig{Env: []string{"PATH=/bin"}, Cmd: command}, RootFS: root,
		})
		manifest = append(manifest, image)
	}
	addJSON(&archive, "manifest.json", manifest)
	data, closeErr := archive.close()
	return data, cmp.Or(err, closeErr)
}

// sorted walks a map in the order of its keys, so that the same busybox always makes the same images.
func sorted[V any](m map[string]V) func(func(string, V) bool) {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// A tarball is a tar in memory. close reports the first error.
type tarball struct {
	data   bytes.Buffer
	writer *tar.Writer
	err    error
}

func (t *tarball) add(header tar.Header, content []byte) {
	if t.writer == nil {
		t.writer = tar.NewWriter(&t.data)
	}
	header.Size = int64(len(content))
	err := t.writer.WriteHeader(&header)
	_, writeErr := t.writer.Write(content)
	t.err = cmp.Or(t.err, err, writeErr)
}

func addJSON[T any](t *tarball, name string, value T) {
	content, err := json.Marshal(value)
	t.err = cmp.Or(t.err, err)
	t.add(tar.Header{Name: name, Mode: 0o644}, content)
}

func (t *tarball) close() ([]byte, error) {
	err := cmp.Or(t.err, t.writer.Close())
	return t.data.Bytes(), err
}
