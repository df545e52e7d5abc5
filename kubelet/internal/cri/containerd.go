package cri

import (
	"context"
	"time"

	"github.com/containerd/containerd/api/events"
	eventsapi "github.com/containerd/containerd/api/services/events/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/images"
)

type containerd struct {
	runtimeapi.RuntimeServiceClient
	runtimeapi.ImageServiceClient
	*grpc.ClientConn
}

// Containerd returns the runtime behind a Unix socket. It connects when first used, and again after a break.
func Containerd(socket string) (Runtime, error) {
	conn, err := grpc.NewClient("unix:"+socket,
		grpc.WithTransportCredentials(insecure.NewCredentials()), // the socket's permissions guard it
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay:  10 * time.Millisecond,
				Multiplier: 1.3,
				MaxDelay:   time.Second,
			},
			MinConnectTimeout: 20 * time.Second,
		}))
	return containerd{runtimeapi.NewRuntimeServiceClient(conn), runtimeapi.NewImageServiceClient(conn), conn}, err
}

// PullImage answers for Orrery's own images from what the node has, and leaves all others to containerd.
func (c containerd) PullImage(
	ctx context.Context,
	r *runtimeapi.PullImageRequest,
	_ ...grpc.CallOption,
) (*runtimeapi.PullImageResponse, error) {
	if name, err := images.Normalize(r.Image.Image); err != nil || !images.Local(name) {
		return c.ImageServiceClient.PullImage(ctx, r)
	}
	found, err := c.ImageStatus(ctx, &runtimeapi.ImageStatusRequest{Image: r.Image})
	if err == nil && found.Image == nil {
		err = NotBuiltIn(r.Image.Image)
	}
	return &runtimeapi.PullImageResponse{ImageRef: found.GetImage().GetId()}, err
}

// NotBuiltIn is the error for a name under orrery/ that the node does not have.
func NotBuiltIn(image string) error {
	return status.Errorf(codes.NotFound, `%s: not found; "orrery image list" shows the images under orrery/`, image)
}

// WatchExits uses containerd's own events, since CRI before containerd 1.7 has none. Kubernetes' kubelet lists all
// containers every second instead.
func (c containerd) WatchExits(ctx context.Context, watching func() error, exited func(map[string]string)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := eventsapi.NewEventsClient(c.ClientConn).Subscribe(ctx,
		&eventsapi.SubscribeRequest{Filters: []string{`namespace=="k8s.io",topic=="/tasks/exit"`}})
	if err != nil {
		return err
	}
	if err := watching(); err != nil {
		return err
	}
	for {
		envelope, err := stream.Recv()
		if err != nil {
			return err
		}
		var exit events.TaskExit
		if proto.Unmarshal(envelope.Event.Value, &exit) == nil && exit.ID == exit.ContainerID { // not an exec in it
			go c.awaitExit(ctx, exit.ContainerID, exited)
		}
	}
}

// awaitExit waits until CRI tells of an exit. It learns of it from the same event, and cleans up first.
func (c containerd) awaitExit(ctx context.Context, id string, exited func(map[string]string)) {
	for wait := 2 * time.Millisecond; ctx.Err() == nil; wait = min(wait*3/2, time.Second) {
		time.Sleep(wait)
		labels, running, err := c.look(ctx, id)
		if status.Code(err) == codes.NotFound {
			return
		}
		if err == nil && !running {
			exited(labels)
			return
		}
	}
}

func (c containerd) look(ctx context.Context, id string) (labels map[string]string, running bool, err error) {
	container, err := c.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: id})
	if status.Code(err) != codes.NotFound {
		return container.GetStatus().GetLabels(), container.GetStatus().GetState() != runtimeapi.ContainerState_CONTAINER_EXITED, err
	}
	sandbox, err := c.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: id})
	return sandbox.GetStatus().GetLabels(), sandbox.GetStatus().GetState() == runtimeapi.PodSandboxState_SANDBOX_READY, err
}
