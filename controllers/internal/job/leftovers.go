package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orrery-k8s/orrery/internal/batch"
	"github.com/orrery-k8s/orrery/internal/loop"
)

// leftovers takes the finalizer from pods that no Job is going to count, which could otherwise never be deleted.
// Its keys are pods.
type leftovers struct {
	*loop.Loop
	jobs loop.Cache[*batchv1.Job]
	pods loop.Cache[*corev1.Pod]
}

func addForLeftovers(p *loop.Process) {
	c := &leftovers{jobs: p.Jobs(), pods: p.Pods()}
	c.Loop = p.NewLoop("job-controller", c.reconcile)
	c.pods.OnChange(func(_, now *corev1.Pod, revision int64) {
		if now != nil && tracked(now) {
			c.Wake(loop.KeyOf(now), revision)
		}
	})
	c.jobs.OnChange(func(old, now *batchv1.Job, revision int64) {
		if now == nil || over(now) {
			for _, pod := range c.pods.OwnedBy(cmp.Or(now, old).UID) {
				c.Wake(loop.KeyOf(pod), revision)
			}
		}
	})
}

func (c *leftovers) reconcile(ctx context.Context, key loop.Key) error {
	pod := c.pods.Get(key)
	if pod == nil {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		job := c.jobs.Get(loop.Key{Namespace: pod.Namespace, Name: owner.Name})
		if job != nil && job.UID == owner.UID && (!over(job) || batch.Foreign(job)) {
			return nil
		}
	}
	return letGo(loop.Because(ctx, "no Job is waiting to count it"), c.Loop, pod)
}

func tracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

// letGo removes the finalizer whatever else has changed, since the kubelet is often still reporting on the pod.
func letGo(ctx context.Context, l *loop.Loop, pod *corev1.Pod) error {
	if !tracked(pod) {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"$deleteFromPrimitiveList/finalizers":[%q]}}`, batchv1.JobTrackingFinalizer)
	_, err := l.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
