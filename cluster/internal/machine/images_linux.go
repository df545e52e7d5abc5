package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	coreimages "github.com/containerd/containerd/v2/core/images"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/containerd/platforms"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/util/wait"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/images"
)

// dial reaches the machine's containerd from outside.
func (m *Machine) dial() (*grpc.ClientConn, error) {
	return grpc.NewClient("unix:"+ContainerdSocket,
		grpc.WithContextDialer(func(context.Context, string) (conn net.Conn, err error) {
			err = m.within(func() (err error) {
				conn, err = net.Dial("unix", ContainerdSocket)
				return err
			}, "mnt")
			return conn, err
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay:  5 * time.Millisecond,
				Multiplier: 1.1,
				MaxDelay:   time.Second,
			},
			MinConnectTimeout: 20 * time.Second,
		}))
}

// Images returns the names of the images that the node's pods can use. It waits for containerd to start.
func (m *Machine) Images(ctx context.Context) (names []string, err error) {
	conn, err := m.dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var list *runtimeapi.ListImagesResponse
	timeout := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		list, err = runtimeapi.NewImageServiceClient(conn).ListImages(ctx, &runtimeapi.ListImagesRequest{})
		return err == nil || !strings.Contains(err.Error(), "not initialized"), nil // CRI answers before it is ready
	})
	for _, image := range list.GetImages() {
		names = append(names, image.RepoTags...)
	}
	return names, cmp.Or(err, timeout)
}

// Import puts the images of an archive onto the node, as far as they are for this processor.
func (m *Machine) Import(ctx context.Context, archive io.Reader) error {
	conn, err := m.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	client, err := containerd.NewWithConn(conn)
	if err != nil {
		return err
	}
	ctx = namespaces.WithNamespace(ctx, "k8s.io") // the one that CRI uses
	imported, err := client.Import(ctx, archive, containerd.WithImageRefTranslator(func(name string) string {
		normalized, _ := images.Normalize(name)
		return normalized
	}))
	here := platforms.Format(platforms.DefaultSpec())
	if errors.Is(err, coreimages.ErrEmptyWalk) {
		return fmt.Errorf("its images cannot run on %s: build or pull them for that platform", here)
	}
	if err != nil {
		return err
	}
	for _, image := range imported {
		found := containerd.NewImage(client, image)
		config, err := found.Spec(ctx)
		if err == nil && !platforms.Default().Match(config.Platform) {
			err = errors.Join(errors.New("it is for "+platforms.Format(config.Platform)), client.ImageService().Delete(ctx, image.Name))
		}
		if err != nil {
			return fmt.Errorf("%s cannot run on %s: %w", image.Name, here, err)
		}
		// CRI hears of an image through an event, a moment later.
		err = wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			reply, err := runtimeapi.NewImageServiceClient(conn).
				ImageStatus(ctx, &runtimeapi.ImageStatusRequest{Image: &runtimeapi.ImageSpec{Image: image.Name}})
			described, _ := found.Config(ctx)
			return reply.GetImage().GetId() == described.Digest.String(), err
		})
		if err != nil {
			return fmt.Errorf("waiting for containerd to take %s: %w", image.Name, err)
		}
	}
	return nil
}
