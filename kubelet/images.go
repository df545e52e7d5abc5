package kubelet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/images"
	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/timing"
)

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
		why := "the node does not have it"
		if found.Image != nil {
			why = "imagePullPolicy is Always"
		}
		return w.pullImage(loop.Because(ctx, "%s", why), name, image)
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

	var took time.Duration
	err := w.call(ctx, "PullImage", cause.Pulled, image, func() error {
		w.event(container, corev1.EventTypeNormal, "Pulling", "Pulling image %q", image)
		began := time.Now()
		pulled, err := w.runtime.PullImage(w.patient, &runtimeapi.PullImageRequest{Image: &runtimeapi.ImageSpec{Image: image}})
		id, took = pulled.GetImageRef(), time.Since(began)
		return err
	})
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
	w.event(container, corev1.EventTypeNormal, "Pulled", "Successfully pulled image %q in %s", image, took.Round(time.Millisecond))
	return id, true
}
