package kubelet

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/loop"
)

// minimumGraceSeconds is what a container gets between SIGTERM and SIGKILL even when its pod is deleted by force.
const minimumGraceSeconds = 2

// killContainers has the runtime send each container SIGTERM, and SIGKILL once the grace period is over.
func (w *podWorker) killContainers(ctx context.Context, doomed []killing) error {
	var group errgroup.Group
	for _, container := range doomed {
		group.Go(func() error {
			name := container.Metadata.Name
			return w.call(loop.With(ctx, container.why), "StopContainer", cause.Stopped, "container "+name, func() error {
				w.event(name, corev1.EventTypeNormal, "Killing", "%s", container.event)
				_, err := w.runtime.StopContainer(
					w.patient,
					&runtimeapi.StopContainerRequest{ContainerId: container.Id, Timeout: graceSeconds(w.pod)},
				)
				return err
			})
		})
	}
	return group.Wait()
}

// graceSeconds returns how long a pod's containers may take to stop. It counts from the SIGTERM.
func graceSeconds(pod *corev1.Pod) int64 {
	if pod.DeletionGracePeriodSeconds != nil {
		return max(*pod.DeletionGracePeriodSeconds, minimumGraceSeconds)
	}
	return max(*pod.Spec.TerminationGracePeriodSeconds, minimumGraceSeconds)
}

// stopSandboxes gives back the pod's address. Even a sandbox that has died holds one until it is stopped.
func (w *podWorker) stopSandboxes(ctx context.Context) error {
	for _, sandbox := range w.state.sandboxes {
		stop := func() error {
			_, err := w.runtime.StopPodSandbox(ctx, &runtimeapi.StopPodSandboxRequest{PodSandboxId: sandbox.Id})
			return err
		}
		var err error
		if sandbox.State == runtimeapi.PodSandboxState_SANDBOX_READY {
			err = w.call(ctx, "StopPodSandbox", cause.Stopped, "the sandbox", stop)
		} else {
			err = stop() // nothing to see, so no step
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeSandboxes removes all that the node has of a pod, once it has stopped.
func (w *podWorker) removeSandboxes(ctx context.Context) error {
	if dir := w.logDir(); dir != "" {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	for _, sandbox := range w.state.sandboxes {
		if _, err := w.runtime.RemovePodSandbox(ctx, &runtimeapi.RemovePodSandboxRequest{PodSandboxId: sandbox.Id}); err != nil {
			return err
		}
	}
	return nil
}

// removeOldRuns keeps each container's latest run and the one before, which is its "last state".
func (w *podWorker) removeOldRuns(ctx context.Context) error {
	inUse := map[string]bool{}
	for _, runs := range w.state.runs {
		for i, r := range runs {
			if i < 2 || r.sandbox == "" {
				inUse[r.sandbox] = true
				continue
			}
			if _, err := w.runtime.RemoveContainer(ctx, &runtimeapi.RemoveContainerRequest{ContainerId: r.Id}); err != nil {
				return err
			}
			if dir := w.logDir(); dir != "" {
				_ = os.Remove(filepath.Join(dir, logFile(r.Metadata))) // at worst it stays until the pod goes
			}
		}
	}
	for i, sandbox := range w.state.sandboxes {
		if i > 0 && !inUse[sandbox.Id] {
			if _, err := w.runtime.RemovePodSandbox(ctx, &runtimeapi.RemovePodSandboxRequest{PodSandboxId: sandbox.Id}); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeStrays removes what runs under a pod's name and is not that pod: one deleted by force, or while the kubelet
// was away, or an earlier pod of the same name. pod is nil if there is none now.
func (k *kubelet) removeStrays(ctx context.Context, key loop.Key, pod *corev1.Pod) error {
	if pod == nil {
		k.notes.forget(key)
	}
	sandboxes, err := k.listSandboxes(ctx, map[string]string{podNamespaceLabel: key.Namespace, podNameLabel: key.Name})
	if err != nil {
		return err
	}
	var done []types.UID
	for _, sandbox := range sandboxes {
		uid := types.UID(sandbox.Metadata.Uid)
		if pod != nil && uid == pod.UID || slices.Contains(done, uid) {
			continue
		}
		done = append(done, uid)
		stray := &podWorker{kubelet: k, patient: ctx, pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, UID: uid, DeletionGracePeriodSeconds: new(int64(0)),
		}}}
		if err := stray.look(ctx); err != nil {
			return err
		}
		if err := stray.act(ctx, killPod(stray.state, cause.Because("the API server no longer has the pod"))); err != nil {
			return err
		}
		if err := stray.removeSandboxes(ctx); err != nil {
			return err
		}
	}
	return nil
}
