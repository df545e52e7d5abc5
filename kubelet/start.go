package kubelet

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/images"
	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/timing"
)

// createSandbox has the runtime start the pause container, and get an address for it from the CNI plugins.
func (w *podWorker) createSandbox(ctx context.Context) error {
	attempt := uint32(0)
	if len(w.state.sandboxes) > 0 {
		attempt = w.state.sandboxes[0].Metadata.Attempt + 1
		w.Events.Event(w.pod, corev1.EventTypeNormal, "SandboxChanged", "Pod sandbox changed, it will be killed and re-created.")
	}
	if _, err := w.runtime.RunPodSandbox(ctx, &runtimeapi.RunPodSandboxRequest{Config: w.sandboxConfig(attempt)}); err != nil {
		w.Events.Eventf(w.pod, corev1.EventTypeWarning, "FailedCreatePodSandBox", "Failed to create pod sandbox: %v", err)
		return err
	}
	err := w.look(ctx)
	loop.Tell(ctx, "made the sandbox of Pod %s, at %s", loop.KeyOf(w.pod), w.state.ip)
	return err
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
		created, err := w.runtime.CreateContainer(ctx, &runtimeapi.CreateContainerRequest{
			PodSandboxId: w.state.sandbox(), Config: config, SandboxConfig: w.sandboxConfig(w.state.sandboxes[0].Metadata.Attempt),
		})
		if err != nil {
			w.cannotStart(next.Name, "CreateContainerError", err)
			return err
		}
		id = created.ContainerId
		w.event(next.Name, corev1.EventTypeNormal, "Created", "Created container: %s", next.Name)
		loop.Tell(ctx, "created container %s of Pod %s", next.Name, loop.KeyOf(w.pod))
	}
	delete(w.notes.waiting, next.Name)
	if _, err := w.runtime.StartContainer(ctx, &runtimeapi.StartContainerRequest{ContainerId: id}); err != nil {
		// The runtime records this as an exit with the reason StartError, so the restart policy applies.
		w.event(next.Name, corev1.EventTypeWarning, "Failed", "Error: %s", message(err))
		return fmt.Errorf("starting container %s: %s", next.Name, message(err))
	}
	w.event(next.Name, corev1.EventTypeNormal, "Started", "Started container %s", next.Name)
	loop.Tell(ctx, "started container %s of Pod %s", next.Name, loop.KeyOf(w.pod))
	return nil
}

func (w *podWorker) cannotStart(container, reason string, err error) {
	if w.wait(container, reason, "%s", message(err)) {
		w.event(container, corev1.EventTypeWarning, "Failed", "Error: %s", message(err))
	}
}

// ensureImage returns the ID of a container's image, and pulls it if the pull policy says so.
func (w *podWorker) ensureImage(ctx context.Context, container *corev1.Container) (id string, ok bool) {
	name, image := container.Name, container.Image
	if _, err := images.Normalize(image); err != nil {
		if w.wait(name, "InvalidImageName", "Failed to apply default image tag %q: couldn't parse image name %q: %v", image, image, err) {
			w.event(name, corev1.EventTypeWarning, "InspectFailed", "%s", w.notes.waiting[name].Message)
		}
		return "", false
	}
	found, err := w.runtime.ImageStatus(ctx, &runtimeapi.ImageStatusRequest{Image: &runtimeapi.ImageSpec{Image: image}})
	switch {
	case err != nil:
		w.cannotStart(name, "ImageInspectError", err)
	case found.Image != nil && container.ImagePullPolicy != corev1.PullAlways:
		w.event(name, corev1.EventTypeNormal, "Pulled", "Container image %q already present on machine", image)
		return found.Image.Id, true
	case container.ImagePullPolicy != corev1.PullNever:
		return w.pullImage(ctx, name, image)
	case w.wait(name, "ErrImageNeverPull", "Container image %q is not present with pull policy of Never", image):
		w.event(name, corev1.EventTypeWarning, "ErrImageNeverPull", "%s", w.notes.waiting[name].Message)
	}
	w.WakeAfter(loop.KeyOf(w.pod), w.Speed.Of(timing.FirstBackOff)) // someone may load it
	return "", false
}

// pullImage pulls, unless the last attempt failed too recently. A failure shows as ErrImagePull for a few seconds,
// and as ImagePullBackOff for the rest of the wait.
func (w *podWorker) pullImage(ctx context.Context, container, image string) (id string, ok bool) {
	key, failure := loop.KeyOf(w.pod), w.notes.pulls[image]
	fresh := w.Speed.Of(timing.FirstBackOff) / 2
	switch since, backOff := time.Since(failure.at), w.Speed.BackOff(failure.count); {
	case since < fresh:
		w.wait(container, "ErrImagePull", "%s", failure.message)
		w.WakeAfter(key, fresh-since)
		return "", false
	case since < backOff:
		if w.wait(container, "ImagePullBackOff", "Back-off pulling image %q: ErrImagePull: %s", image, failure.message) {
			w.event(container, corev1.EventTypeNormal, "BackOff", "Back-off pulling image %q", image)
			w.event(container, corev1.EventTypeWarning, "Failed", "Error: ImagePullBackOff")
		}
		w.WakeAfter(key, backOff-since)
		return "", false
	}

	w.event(container, corev1.EventTypeNormal, "Pulling", "Pulling image %q", image)
	began := time.Now()
	pulled, err := w.runtime.PullImage(w.patient, &runtimeapi.PullImageRequest{Image: &runtimeapi.ImageSpec{Image: image}})
	switch {
	case w.patient.Err() != nil:
		return "", false
	case err != nil:
		w.notes.pulls[image] = pullFailure{failure.count + 1, time.Now(), message(err)}
		w.wait(container, "ErrImagePull", "%s", message(err))
		w.event(container, corev1.EventTypeWarning, "Failed", "Failed to pull image %q: %s", image, message(err))
		w.event(container, corev1.EventTypeWarning, "Failed", "Error: ErrImagePull")
		w.WakeAfter(key, fresh)
		return "", false
	}
	delete(w.notes.pulls, image)
	w.event(container, corev1.EventTypeNormal, "Pulled", "Successfully pulled image %q in %s", image, time.Since(began).Round(time.Millisecond))
	loop.Tell(ctx, "pulled %s for Pod %s", image, key)
	return pulled.ImageRef, true
}

// message returns a runtime's error without gRPC's wrapping.
func message(err error) string { return status.Convert(err).Message() }
