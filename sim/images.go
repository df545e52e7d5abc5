package sim

import (
	"context"
	"path"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/local/images"
	"github.com/orrery-k8s/orrery/internal/node/cri"
)

// This file implements the CRI calls for images. A simulated image is only a name, which is also its ID.

// ImageStatus returns an image if the node has it. As CRI specifies, a missing image is an empty response, not an error.
func (m *Machine) ImageStatus(
	_ context.Context, request *runtimeapi.ImageStatusRequest, _ ...grpc.CallOption,
) (*runtimeapi.ImageStatusResponse, error) {
	name, err := images.Normalize(request.Image.Image)
	if err != nil {
		return &runtimeapi.ImageStatusResponse{}, err
	}
	if !m.hasImage(name) {
		return &runtimeapi.ImageStatusResponse{}, nil
	}
	return &runtimeapi.ImageStatusResponse{Image: &runtimeapi.Image{Id: name}}, nil
}

// PullImage downloads nothing. The image's name decides whether the pull succeeds, so that a learner can cause
// ErrImagePull on purpose.
func (m *Machine) PullImage(
	_ context.Context, request *runtimeapi.PullImageRequest, _ ...grpc.CallOption,
) (*runtimeapi.PullImageResponse, error) {
	name, err := images.Normalize(request.Image.Image)
	if err != nil {
		return nil, err
	}
	if strings.Contains(name, "private") && request.Auth == nil {
		return nil, status.Errorf(codes.Unauthenticated, "%s: pull access denied: no basic auth credentials (simulated)", name)
	}
	if !m.hasImage(name) {
		if images.NeverPulled(name) {
			return nil, cri.NotBuiltIn(request.Image.Image)
		}
		registry, _, _ := strings.Cut(name, "/")
		if strings.HasSuffix(registry, ".invalid") {
			return nil, status.Errorf(codes.NotFound, "%s: not found (simulated)", name)
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.pulledImages[name] = true
	return &runtimeapi.PullImageResponse{ImageRef: name}, nil
}

// hasImage reports whether an image is built in, or has been pulled or loaded.
func (m *Machine) hasImage(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if images.BuiltinCommands[name] != nil || m.pulledImages[name] {
		return true
	}
	return m.loadedImages != nil && slices.Contains(m.loadedImages(), name)
}

// defaultCommand returns what an image runs if the pod has no command and no args. A built-in image runs its real
// command, a base image runs a shell, and any other image runs a simulated server.
func defaultCommand(image string) []string {
	if command := images.BuiltinCommands[image]; command != nil {
		return command
	}
	name, _, _ := strings.Cut(path.Base(image), ":")
	if slices.Contains([]string{"busybox", "alpine", "debian", "ubuntu"}, name) {
		return []string{"sh"}
	}
	return []string{"server"}
}
