package kubelet

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/inside"
	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/pods"
)

// A podWorker is one turn's work on one pod.
type podWorker struct {
	*kubelet
	pod   *corev1.Pod
	state podState
	notes *podNotes

	// patient ends when the pod is deleted. Only calls that wait, and can be cut off without harm, run under it.
	patient context.Context
}

// syncPod is the kubelet's reconcile.
func (k *kubelet) syncPod(ctx context.Context, key loop.Key) error {
	pod := k.pods.Get(key)
	if err := k.removeStrays(ctx, key, pod); err != nil || pod == nil {
		return err
	}
	w := &podWorker{kubelet: k, pod: pod}
	w.notes, w.patient = k.notes.open(ctx, pod)
	defer w.notes.interrupt()
	if k.pods.Get(key) != pod {
		return nil // it changed before it could be interrupted, and that change has queued it again
	}

	if err := w.look(ctx); err != nil {
		return err
	}
	// Without the API server the kubelet cannot report, but it still keeps its pods running.
	reportErr := w.report(ctx)
	if apierrors.IsConflict(reportErr) || apierrors.IsNotFound(reportErr) {
		return reportErr
	}
	actions := computePodActions(w.pod, w.state, time.Now(), k.Speed)
	actErr := w.act(ctx, actions)
	if w.patient.Err() != nil {
		return nil // it has been deleted meanwhile, and that has queued it again
	}
	if err := w.look(ctx); err != nil {
		return errors.Join(actErr, err)
	}
	if len(actions.kill) > 0 {
		k.Wake(key, 0) // what was stopped may have to start again
	}
	if err := errors.Join(actErr, w.report(ctx)); err != nil {
		return err
	}
	return w.tidy(ctx)
}

func (w *podWorker) look(ctx context.Context) (err error) {
	if w.state, err = w.observe(ctx, w.pod.UID); err == nil {
		w.state.recall(w.pod, time.Now())
	}
	return err
}

func (w *podWorker) act(ctx context.Context, actions podActions) error {
	if err := w.killContainers(ctx, actions.kill); err != nil {
		return err
	}
	if actions.stopSandboxes != nil {
		if err := w.stopSandboxes(loop.With(ctx, *actions.stopSandboxes)); err != nil {
			return err
		}
	}
	if actions.createSandbox != nil {
		if err := w.createSandbox(loop.With(ctx, *actions.createSandbox)); err != nil {
			return err
		}
	}
	var errs []error
	for _, next := range actions.start { // one container's trouble does not keep the next from starting
		errs = append(errs, w.startContainer(loop.With(ctx, next.why), next))
	}
	for _, next := range actions.backOff {
		w.WakeAfter(loop.KeyOf(w.pod), time.Until(next.at))
		where := fmt.Sprintf("%s_%s(%s)", w.pod.Name, w.pod.Namespace, w.pod.UID)
		if w.wait(next.Name, "CrashLoopBackOff", "back-off %s restarting failed container=%s pod=%s", next.delay, next.Name, where) {
			w.event(next.Name, corev1.EventTypeWarning, "BackOff", "Back-off restarting failed container %s in pod %s", next.Name, where)
		}
	}
	return errors.Join(errs...)
}

// report writes the pod's status, if it has changed.
func (w *podWorker) report(ctx context.Context) error {
	status := generatePodStatus(w.pod, w.state, w.notes.waiting, w.options.NodeIP.String(), w.version.RuntimeName, time.Now())
	if equality.Semantic.DeepEqual(status, w.pod.Status) {
		return nil
	}
	pod := w.pod.DeepCopy()
	pod.Status = status
	ctx, cancel := w.UnlessHung(ctx)
	defer cancel()
	pod, err := w.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(loop.Because(ctx, "%s", describe(status)), pod, metav1.UpdateOptions{})
	if err == nil {
		w.pod = pod
	}
	return err
}

// tidy removes what is no longer needed. Of a deleted pod that is everything, and last of all the Pod object: only
// the kubelet can know that its containers have really stopped.
func (w *podWorker) tidy(ctx context.Context) error {
	if w.pod.DeletionTimestamp == nil || !pods.Finished(w.pod) || w.state.sandbox() != "" {
		return w.removeOldRuns(ctx)
	}
	ctx = loop.Because(ctx, "its containers have stopped")
	if err := w.removeSandboxes(ctx); err != nil || *w.pod.DeletionGracePeriodSeconds == 0 {
		return err
	}
	err := w.Client.CoreV1().Pods(w.pod.Namespace).Delete(ctx, w.pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(w.pod.UID)),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// call makes a call to the runtime that is a step of its own. A deletion of the pod calls off one that still waits.
func (w *podWorker) call(ctx context.Context, method string, verb cause.Verb, part string, do func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.patient, cancel)()
	call := inside.Call{Method: method, Verb: verb, Part: part, Namespace: w.pod.Namespace, Name: w.pod.Name, UID: string(w.pod.UID)}
	return w.Call(ctx, call, func() error {
		if err := do(); err != nil {
			return errors.New(message(err))
		}
		return nil
	})
}

// wait notes why a container is not being started, and reports whether that is news.
func (w *podWorker) wait(container, reason, format string, args ...any) bool {
	was, now := w.notes.waiting[container], corev1.ContainerStateWaiting{Reason: reason, Message: fmt.Sprintf(format, args...)}
	w.notes.waiting[container] = now
	return now != was
}

func (w *podWorker) event(container, kind, reason, format string, args ...any) {
	w.Events.Eventf(&corev1.ObjectReference{
		APIVersion: "v1", Kind: "Pod", Namespace: w.pod.Namespace, Name: w.pod.Name, UID: w.pod.UID,
		ResourceVersion: w.pod.ResourceVersion, FieldPath: "spec.containers{" + container + "}",
	}, kind, reason, format, args...)
}
