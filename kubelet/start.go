package kubelet

import (
	"cmp"
	"context"

	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/loop"
)

// createSandbox has the runtime start the pause container, and get an address for it from the CNI plugins.
func (w *podWorker) createSandbox(ctx context.Context) error {
	attempt := uint32(0)
	if len(w.state.sandboxes) > 0 {
		attempt = w.state.sandboxes[0].Metadata.Attempt + 1
		w.Events.Event(w.pod, corev1.EventTypeNormal, "SandboxChanged", "Pod sandbox changed, it will be killed and re-created.")
	}
	err := w.call(ctx, "RunPodSandbox", cause.Created, "the sandbox", func() error {
		_, err := w.runtime.RunPodSandbox(ctx, &runtimeapi.RunPodSandboxRequest{Config: w.sandboxConfig(attempt)})
		if err != nil {
			w.Events.Eventf(w.pod, corev1.EventTypeWarning, "FailedCreatePodSandBox", "Failed to create pod sandbox: %v", err)
		}
		return err
	})
	return cmp.Or(err, w.look(ctx))
}

// startContainer is pull, create, start. What goes wrong on the way becomes the container's reason for waiting.
func (w *podWorker) startContainer(ctx context.Context, next starting) error {
	id := next.created
	if id == "" {
		image, ok := w.ensureImage(ctx, next.Container)
		if !ok || w.state.sandbox() == "" {
			return nil
		}
		config, err := w.containerConfig(next, image)
		if err != nil {
			w.cannotStart(next.Name, "CreateContainerConfigError", err)
			return nil
		}
		if id, err = w.createContainer(ctx, config); err != nil {
			return err
		}
		ctx = loop.Because(ctx, "it has been created, and has no process yet")
	}
	delete(w.notes.waiting, next.Name)
	return w.call(ctx, "StartContainer", cause.Started, "container "+next.Name, func() error {
		if _, err := w.runtime.StartContainer(ctx, &runtimeapi.StartContainerRequest{ContainerId: id}); err != nil {
			// The runtime records this as an exit with the reason StartError, so the restart policy applies.
			w.event(next.Name, corev1.EventTypeWarning, "Failed", "Error: %s", message(err))
			return err
		}
		w.event(next.Name, corev1.EventTypeNormal, "Started", "Started container %s", next.Name)
		return nil
	})
}

// createContainer unpacks the image and sets the container up. No process runs yet.
func (w *podWorker) createContainer(ctx context.Context, config *runtimeapi.ContainerConfig) (id string, err error) {
	name := config.Metadata.Name
	err = w.call(ctx, "CreateContainer", cause.Created, "container "+name, func() error {
		created, err := w.runtime.CreateContainer(ctx, &runtimeapi.CreateContainerRequest{
			PodSandboxId: w.state.sandbox(), Config: config, SandboxConfig: w.sandboxConfig(w.state.sandboxes[0].Metadata.Attempt),
		})
		if err != nil {
			w.cannotStart(name, "CreateContainerError", err)
			return err
		}
		id = created.ContainerId
		w.event(name, corev1.EventTypeNormal, "Created", "Created container: %s", name)
		return nil
	})
	return id, err
}

func (w *podWorker) cannotStart(container, reason string, err error) {
	if w.wait(container, reason, "%s", message(err)) {
		w.event(container, corev1.EventTypeWarning, "Failed", "Error: %s", message(err))
	}
}

// message returns a runtime's error without gRPC's wrapping.
func message(err error) string { return status.Convert(err).Message() }
