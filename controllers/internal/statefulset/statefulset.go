// Package statefulset keeps numbered pods, each with a name, a host name and claims that outlast it.
//
// There is never a second web-0, for a plain reason: the API server allows one pod of a name, and a pod keeps its name
// until its kubelet confirms that it has stopped. So where a ReplicaSet replaces the pod of a lost node, a StatefulSet
// waits. Deleting the pod by force gives that promise up.
//
// Kubernetes' counterpart is pkg/controller/statefulset.
package statefulset

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/controllers/internal/history"
	"github.com/orrery-k8s/orrery/controllers/internal/workload"
	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/pods"
	"github.com/orrery-k8s/orrery/internal/story"
)

var kind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")

type controller struct {
	*loop.Loop
	family  loop.Family[*appsv1.StatefulSet, *corev1.Pod]
	history history.Keeper[*appsv1.StatefulSet]
	backOff workload.ReplacementBackOff
	claims  loop.Cache[*corev1.PersistentVolumeClaim]
}

// Add adds the controller to a process.
func Add(p *loop.Process) {
	c := &controller{claims: p.Claims(), family: loop.Family[*appsv1.StatefulSet, *corev1.Pod]{
		Kind: kind, Owners: p.StatefulSets(), Dependents: p.Pods(),
		Selector: func(set *appsv1.StatefulSet) *metav1.LabelSelector { return set.Spec.Selector },
		Fits:     func(set *appsv1.StatefulSet, pod *corev1.Pod) bool { return pods.Ordinal(set, pod) >= 0 },
	}}
	c.Loop = p.NewLoop("statefulset-controller", c.reconcile)
	c.family.Watch(c.Loop)
	workload.ForgetDeleted(&c.backOff, c.family.Owners)
	c.history = history.Keep(c.Loop, c.family, "controller.kubernetes.io/hash")
	c.claims.OnChange(func(old, now *corev1.PersistentVolumeClaim, revision int64) {
		if now == nil {
			for _, set := range c.family.Owners.In(old.Namespace) {
				c.Wake(loop.KeyOf(set), revision)
			}
		}
	})
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	set := c.family.Owners.Get(key)
	if set == nil || set.DeletionTimestamp != nil {
		return nil
	}
	owned, err := c.family.Claim(ctx, c.Loop, set)
	if err != nil {
		return err
	}
	revisions, err := c.history.Record(ctx, set, &set.Spec.Template)
	if err != nil {
		return err
	}
	r, err := newRoster(set, revisions, owned, time.Now())
	if err != nil {
		return err
	}
	plan := r.next()
	if plan.DeletesFailedPods() {
		if wait := c.backOff.Wait(set, owned, c.Speed, time.Now()); wait > 0 { // its new pods keep failing
			plan = workload.Plan{}
			c.WakeAfter(key, wait)
		}
	}
	if err = c.carryOut(ctx, set, owned, plan); err == nil && !plan.Empty() && len(plan.Create) < workload.Burst {
		return nil // those writes wake the loop again
	}
	return errors.Join(err, c.report(ctx, r), c.history.Prune(ctx, revisions, *set.Spec.RevisionHistoryLimit, r.uses))
}

func (c *controller) carryOut(ctx context.Context, set *appsv1.StatefulSet, owned []*corev1.Pod, plan workload.Plan) error {
	for _, pod := range owned { // before any is deleted, which may be the end of its claims
		if err := c.keepClaims(ctx, set, pod); err != nil {
			return err
		}
	}
	deleted := workload.SlowStart(plan.Delete, func(step workload.Step) error {
		return c.tell(set, "Delete", "Pod "+step.Pod.Name, workload.Delete(loop.With(ctx, step.Why), c.Loop, step.Pod))
	})
	return errors.Join(deleted, workload.SlowStart(plan.Create, func(step workload.Step) error {
		err := c.createClaims(ctx, set, step.Pod)
		if !c.family.Wants(set, step.Pod) { // it would be released at once
			err = errors.New("the selector must not name a label that the controller sets")
		}
		if err == nil {
			_, err = c.Client.CoreV1().Pods(set.Namespace).Create(loop.With(ctx, step.Why), step.Pod, metav1.CreateOptions{})
		}
		return c.tell(set, "Create", "Pod "+step.Pod.Name, err)
	}))
}

// tell puts the result of a write into an Event, and passes it on.
func (c *controller) tell(set *appsv1.StatefulSet, verb, what string, err error) error {
	action := fmt.Sprintf("%s %s in StatefulSet %s", strings.ToLower(verb), what, set.Name)
	if err != nil {
		c.Events.Eventf(set, corev1.EventTypeWarning, "Failed"+verb, "%s failed error: %v", action, err)
	} else {
		c.Events.Eventf(set, corev1.EventTypeNormal, "Successful"+verb, "%s successful", action)
	}
	return err
}

func (c *controller) report(ctx context.Context, r *roster) error {
	set := r.DeepCopy()
	set.Status = r.status()
	r.available.Remind(c.Loop, set)
	ctx = loop.Because(ctx, "has %s: %d up to date, %d ready",
		story.Count(set.Status.Replicas, "pod"), set.Status.UpdatedReplicas, set.Status.ReadyReplicas)
	return loop.Report(ctx, c.Client.AppsV1().StatefulSets(set.Namespace), r.StatefulSet, set)
}
