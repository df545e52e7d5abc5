// Package resourcequota reports how much of each ResourceQuota is used.
//
// It refuses nothing: the API server does that, when an object is created. So a quota that is set below what a
// namespace already uses removes nothing either. Kubernetes' counterpart is pkg/controller/resourcequota.
package resourcequota

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/quota"
)

type controller struct {
	*loop.Loop
	quotas  loop.Cache[*corev1.ResourceQuota]
	pods    loop.Cache[*corev1.Pod]
	tallies []tally
}

// A tally adds to a sum what the objects of one kind cost a quota.
type tally func(sum corev1.ResourceList, q *corev1.ResourceQuota, now time.Time)

// Add adds the controller to a process.
func Add(p *loop.Process, resources []loop.Resource) {
	c := &controller{quotas: p.ResourceQuotas(), pods: p.Pods()}
	c.Loop = p.NewLoop("resourcequota-controller", c.reconcile)
	loop.For(c.Loop, c.quotas)
	for _, r := range resources {
		switch kind := r.GroupResource(); {
		case !r.Namespaced || r.Kind == "Event":
		case kind.String() == "pods":
			count(c, kind, c.pods)
		case kind.String() == "services":
			count(c, kind, p.Services())
		case kind.String() == "persistentvolumeclaims":
			count(c, kind, p.Claims())
		default:
			count(c, kind, p.MetadataOf(r.GroupVersionResource))
		}
	}
}

// count makes the objects of a kind count, and wakes a quota when one of them comes to cost it more or less.
func count[T loop.Object](c *controller, kind schema.GroupResource, objects loop.Cache[T]) {
	cost := func(q *corev1.ResourceQuota, obj T, now time.Time) corev1.ResourceList {
		if obj == *new(T) {
			return nil
		}
		return quota.Cost(q, kind, obj, now)
	}
	c.tallies = append(c.tallies, func(sum corev1.ResourceList, q *corev1.ResourceQuota, now time.Time) {
		for _, obj := range objects.In(q.Namespace) {
			quota.Add(sum, cost(q, obj, now))
		}
	})
	objects.OnChange(func(old, obj T, revision int64) {
		latest := cmp.Or(obj, old)
		for _, q := range c.quotas.In(latest.GetNamespace()) {
			if latest.GetDeletionTimestamp() != nil || !equality.Semantic.DeepEqual(cost(q, old, time.Now()), cost(q, obj, time.Now())) {
				c.Wake(loop.KeyOf(q), revision)
			}
		}
	})
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	q, now := c.quotas.Get(key), time.Now()
	if q == nil {
		return nil
	}
	status := corev1.ResourceQuotaStatus{Hard: q.Spec.Hard, Used: corev1.ResourceList{}}
	for name := range q.Spec.Hard {
		status.Used[name] = resource.Quantity{}
	}
	for _, tally := range c.tallies {
		tally(status.Used, q, now)
	}
	for _, pod := range c.pods.In(key.Namespace) {
		if free := quota.FreeAt(pod); free.After(now) {
			c.WakeAfter(key, free.Sub(now))
		}
	}
	if equality.Semantic.DeepEqual(status, q.Status) {
		return nil
	}
	q = q.DeepCopy()
	q.Status = status
	ctx = loop.Because(ctx, "its namespace uses %s", quota.Show(status.Used, slices.Sorted(maps.Keys(status.Used))))
	_, err := c.Client.CoreV1().ResourceQuotas(key.Namespace).UpdateStatus(ctx, q, metav1.UpdateOptions{})
	return err
}
