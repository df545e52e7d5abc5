package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/rogpeppe/go-internal/testscript"
)

// archive FORMAT NAME FILE writes an image whose entrypoint exits with the code in its argument, 5 by default.
// The formats are "docker", "foreign" for a Docker archive of another processor, and "oci" for an index of two
// platforms of which only the host's is included, as "docker save" writes it with containerd's image store.
func archive(ts *testscript.TestScript, _ bool, args []string) {
	format, name := args[0], args[1]
	busybox, _ := os.ReadFile("/bin/busybox") // a simulated node does without
	layer := tarOf(map[string][]byte{"busybox": busybox})
	host, other := ocispec.Platform{OS: "linux", Architecture: runtime.GOARCH}, ocispec.Platform{OS: "linux", Architecture: "s390x"}
	image := ocispec.Image{
		Platform: host, RootFS: ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
		Config: ocispec.ImageConfig{Entrypoint: []string{"/busybox", "sh", "-c", "exit $0"}, Cmd: []string{"5"}},
	}
	if format == "foreign" {
		image.Platform = other
	}
	files := map[string][]byte{}
	blob := func(mediaType string, data []byte) ocispec.Descriptor {
		files["blobs/sha256/"+digest.FromBytes(data).Encoded()] = data
		return ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(data), Size: int64(len(data))}
	}
	if format == "oci" {
		two := specs.Versioned{SchemaVersion: 2}
		present := blob(ocispec.MediaTypeImageManifest, jsonOf(ocispec.Manifest{
			Versioned: two, Config: blob(ocispec.MediaTypeImageConfig, jsonOf(image)), Layers: []ocispec.Descriptor{blob(ocispec.MediaTypeImageLayer, layer)},
		}))
		present.Platform = &host
		absent := ocispec.Descriptor{MediaType: ocispec.MediaTypeImageManifest, Digest: digest.FromString("absent"), Size: 6, Platform: &other}
		top := blob(ocispec.MediaTypeImageIndex, jsonOf(ocispec.Index{Versioned: two, Manifests: []ocispec.Descriptor{absent, present}}))
		top.Annotations = map[string]string{ocispec.AnnotationRefName: name}
		files["index.json"] = jsonOf(ocispec.Index{Versioned: two, Manifests: []ocispec.Descriptor{top}})
		files["oci-layout"] = jsonOf(ocispec.ImageLayout{Version: ocispec.ImageLayoutVersion})
	} else {
		files["layer.tar"], files["config.json"] = layer, jsonOf(image)
		files["manifest.json"] = []byte(`[{"Config":"config.json","RepoTags":["` + name + `"],"Layers":["layer.tar"]}]`)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), tarOf(files), 0o600))
}

func jsonOf[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}

func tarOf(files map[string][]byte) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))})
		_, _ = w.Write(files[name])
	}
	_ = w.Close()
	return data.Bytes()
}
