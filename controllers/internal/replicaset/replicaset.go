// Package replicaset keeps a number of pods in being.
//
// It counts the pods that match its selector, and creates or deletes the difference. That is all the "self-healing"
// there is: it does not know that a pod died, only that it has two and wants three. It never changes a pod, so a new
// template applies to new pods alone. Kubernetes' counterpart is pkg/controller/replicaset, where "expectations" do
// what the shared loop's wait for its own writes does here.
package replicaset

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/pods"
	"github.com/orrery-k8s/orrery/internal/story"
)

const (
	burst    = 500 // the most pods that one turn creates or deletes
	parallel = 32  // the most requests under way at once
)

type controller struct {
	*loop.Loop
	family loop.Family[*appsv1.ReplicaSet, *corev1.Pod]
}

// Add adds the controller to a process.
func Add(p *loop.Process) {
	c := &controller{family: loop.Family[*appsv1.ReplicaSet, *corev1.Pod]{
		Kind: appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), Owners: p.ReplicaSets(), Dependents: p.Pods(),
		Selector: func(rs *appsv1.ReplicaSet) *metav1.LabelSelector { return rs.Spec.Selector },
	}}
	c.Loop = p.NewLoop("replicaset-controller", c.reconcile)
	c.family.Watch(c.Loop)
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	rs := c.family.Owners.Get(key)
	if rs == nil {
		return nil
	}
	owned, err := c.family.Claim(ctx, c.Loop, rs)
	if err != nil {
		return err
	}
	active := slices.DeleteFunc(owned, func(pod *corev1.Pod) bool { return !pods.Active(pod) })

	missing := int(*rs.Spec.Replicas) - len(active)
	if missing == 0 || rs.DeletionTimestamp != nil {
		return c.report(ctx, rs, active, nil)
	}
	why := loop.Because(ctx, "wants %s, has %d", story.Count(*rs.Spec.Replicas, "pod"), len(active))
	if missing > 0 {
		err = c.createPods(why, rs, min(missing, burst))
	} else {
		err = c.deletePods(why, rs, leastUseful(active, min(-missing, burst)))
	}
	if err == nil && max(missing, -missing) <= burst {
		return nil // those writes wake the loop again, and it reports what it then sees
	}
	return errors.Join(err, c.report(ctx, rs, active, err))
}

// createPods starts slowly, with 1, 2, 4, ... pods at once. If the first is refused, the other 499 would be too.
func (c *controller) createPods(ctx context.Context, rs *appsv1.ReplicaSet, count int) error {
	for batch := 1; count > 0; batch = min(2*batch, parallel) {
		var group errgroup.Group
		for range min(batch, count) {
			group.Go(func() error { return c.createPod(ctx, rs) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		count -= batch
	}
	return nil
}

func (c *controller) createPod(ctx context.Context, rs *appsv1.ReplicaSet) error {
	template := rs.Spec.Template.DeepCopy()
	pod, err := c.Client.CoreV1().Pods(rs.Namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: rs.Name + "-", OwnerReferences: c.family.Reference(rs),
			Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
		},
		Spec: template.Spec,
	}, metav1.CreateOptions{})
	if err != nil {
		c.Events.Eventf(rs, corev1.EventTypeWarning, "FailedCreate", "Error creating: %v", err)
		return err
	}
	c.Events.Eventf(rs, corev1.EventTypeNormal, "SuccessfulCreate", "Created pod: %s", pod.Name)
	return nil
}

func (c *controller) deletePods(ctx context.Context, rs *appsv1.ReplicaSet, doomed []*corev1.Pod) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, pod := range doomed {
		group.Go(func() error {
			switch err := c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID))); {
			case err == nil:
				c.Events.Eventf(rs, corev1.EventTypeNormal, "SuccessfulDelete", "Deleted pod: %s", pod.Name)
			case !apierrors.IsNotFound(err):
				c.Events.Eventf(rs, corev1.EventTypeWarning, "FailedDelete", "Error deleting: %v", err)
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// report writes the status, if it has changed. failure is why pods could not be created or deleted, or nil.
func (c *controller) report(ctx context.Context, rs *appsv1.ReplicaSet, active []*corev1.Pod, failure error) error {
	status, changesIn := calculateStatus(rs, active, failure, time.Now())
	if changesIn > 0 {
		c.WakeAfter(loop.KeyOf(rs), changesIn)
	}
	if equality.Semantic.DeepEqual(status, rs.Status) {
		return nil
	}
	rs = rs.DeepCopy()
	rs.Status = status
	ctx = loop.Because(ctx, "has %s, %d ready", story.Count(status.Replicas, "pod"), status.ReadyReplicas)
	_, err := c.Client.AppsV1().ReplicaSets(rs.Namespace).UpdateStatus(ctx, rs, metav1.UpdateOptions{})
	return err
}
