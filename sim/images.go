package sim

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/node/cri"
	"github.com/orrery-k8s/orrery/sim/internal/catalog"
	"github.com/orrery-k8s/orrery/sim/internal/imagestore"
	"github.com/orrery-k8s/orrery/sim/internal/registry"
)

// This file implements the CRI calls for images. A simulated image's ID is its full name.

// ImageStatus returns an image if the node has it. As CRI specifies, a missing image is an empty response, not an error.
func (m *Machine) ImageStatus(
	_ context.Context, request *runtimeapi.ImageStatusRequest, _ ...grpc.CallOption,
) (*runtimeapi.ImageStatusResponse, error) {
	image, isPresent, err := m.images.Find(request.Image.Image)
	if err != nil || !isPresent {
		return &runtimeapi.ImageStatusResponse{}, err
	}
	reply := &runtimeapi.Image{Id: image.ID, Size: uint64(max(image.Size, 0))}
	if image.IsStandIn {
		reply.Spec = &runtimeapi.ImageSpec{Image: image.ID, Annotations: map[string]string{cri.StandInAnnotation: image.Notice()}}
	}

	// The kubelet checks runAsNonRoot against this user.
	user, _, _ := strings.Cut(userOfImage(image, true), ":")
	if uid, err := strconv.ParseInt(user, 10, 64); err == nil {
		reply.Uid = &runtimeapi.Int64Value{Value: uid}
	} else {
		reply.Username = user
	}
	return &runtimeapi.ImageStatusResponse{Image: reply}, nil
}

// PullImage finds out whether an image exists. It downloads none of its files.
func (m *Machine) PullImage(
	ctx context.Context, request *runtimeapi.PullImageRequest, _ ...grpc.CallOption,
) (*runtimeapi.PullImageResponse, error) {
	var credentials *registry.Credentials
	if auth := request.Auth; auth != nil {
		credentials = &registry.Credentials{Username: auth.Username, Password: auth.Password}
	}
	id, err := m.images.Pull(ctx, request.Image.Image, credentials)
	var failure *imagestore.PullError
	switch {
	case errors.Is(err, imagestore.ErrNotBuiltIn):
		return nil, cri.NotBuiltIn(request.Image.Image)
	case errors.As(err, &failure) && failure.IsNotFound:
		return nil, status.Error(codes.NotFound, err.Error())
	case err != nil:
		return nil, err
	}
	return &runtimeapi.PullImageResponse{ImageRef: id}, nil
}

// MaxCatalogFileSize is the size of the largest file that CheckCatalogFile accepts.
const MaxCatalogFileSize = catalog.MaxFileSize

// CheckCatalogFile checks a YAML file with entries for the catalog of images, and returns the names of its images. An
// error names the line and the field.
func CheckCatalogFile(name string, content []byte) ([]string, error) {
	entries, err := catalog.Parse(name, content)
	return entries.Names(), err
}

// ImagesInCatalogFiles returns the names of the images in the YAML files of a machine's ImageDir.
func ImagesInCatalogFiles(imageDir string) ([]string, error) {
	entries, err := imagestore.ReadEntries(imageDir)
	return entries.Names(), err
}
