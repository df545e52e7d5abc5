package images

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// ConfigInArchive returns the configuration of one image in an uncompressed archive. It skips the layers.
func ConfigInArchive(archive io.ReadSeeker, name string) (*ocispec.ImageConfig, error) {
	file, err := findDockerConfig(archive, name)
	if err != nil {
		file, err = findOCIConfig(archive, name)
	}
	if err != nil {
		return nil, err
	}
	var image ocispec.Image
	if err := readJSON(archive, file, &image); err != nil {
		return nil, err
	}
	return &image.Config, nil
}

var errNotInArchive = errors.New("the archive does not have the image")

func hasName(name string) func(string) bool {
	return func(other string) bool {
		normalized, _ := Normalize(other)
		return normalized == name
	}
}

func findDockerConfig(archive io.ReadSeeker, name string) (string, error) {
	var manifest []dockerImage
	if err := readJSON(archive, "manifest.json", &manifest); err != nil {
		return "", err
	}
	for _, image := range manifest {
		if slices.ContainsFunc(image.RepoTags, hasName(name)) {
			return image.Config, nil
		}
	}
	return "", errNotInArchive
}

// findOCIConfig follows the archive's index to a manifest. An image for several processors has an index of its own between
// the two, of which the first manifest is taken.
func findOCIConfig(archive io.ReadSeeker, name string) (string, error) {
	var index ocispec.Index
	if err := readJSON(archive, ocispec.ImageIndexFile, &index); err != nil {
		return "", err
	}
	next := slices.DeleteFunc(index.Manifests, func(image ocispec.Descriptor) bool { return !hasName(name)(NameOf(image)) })
	for depth := 0; depth < 2 && len(next) > 0; depth++ {
		var document struct {
			Manifests []ocispec.Descriptor
			Config    *ocispec.Descriptor
		}
		if err := readJSON(archive, blobPath(next[0]), &document); err != nil {
			return "", err
		}
		if document.Config != nil {
			return blobPath(*document.Config), nil
		}
		next = document.Manifests
	}
	return "", errNotInArchive
}

func blobPath(blob ocispec.Descriptor) string {
	return path.Join(ocispec.ImageBlobsDir, strings.Replace(string(blob.Digest), ":", "/", 1))
}

// readJSON decodes one file of an archive.
func readJSON(archive io.ReadSeeker, name string, value any) error {
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	files := tar.NewReader(archive)
	for {
		header, err := files.Next()
		if err != nil {
			return err
		}
		if path.Clean(header.Name) == path.Clean(name) {
			return json.NewDecoder(io.LimitReader(files, maxIndexBytes)).Decode(value)
		}
	}
}
