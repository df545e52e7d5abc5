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
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/quota"
)

type controller struct {
	*loop.Loop
	quotas     loop.Cache[*corev1.ResourceQuota]
	pods       loop.Cache[*corev1.Pod]
	everything *loop.Everything
	tallies    map[schema.GroupResource]tally // for the kinds whose cost is more than their number
}

// A tally adds to a sum what the objects of one kind cost a quota.
type tally func(sum corev1.ResourceList, q *corev1.ResourceQuota, now time.Time)

// Add adds the controller to a process.
func Add(p *loop.Process, everything *loop.Everything) {
	c := &controller{quotas: p.ResourceQuotas(), pods: p.Pods(), everything: everything, tallies: map[schema.GroupResource]tally{}}
	c.Loop = p.NewLoop("resourcequota-controller", c.reconcile)
	loop.For(c.Loop, c.quotas)
	weigh(c, corev1.Resource("pods"), c.pods)
	weigh(c, corev1.Resource("services"), p.Services())
	weigh(c, corev1.Resource("persistentvolumeclaims"), p.Claims())
	everything.OnChange(func(resource loop.Resource, old, now loop.Metadata, revision int64) {
		if kind := resource.GroupResource(); resource.Namespaced && c.tallies[kind] == nil {
			changed(c, kind, old, now, revision)
		}
	})
}

func weigh[T loop.Object](c *controller, kind schema.GroupResource, objects loop.Cache[T]) {
	c.tallies[kind] = tallyOf(kind, objects)
	objects.OnChange(func(old, now T, revision int64) { changed(c, kind, old, now, revision) })
}

func tallyOf[T loop.Object](kind schema.GroupResource, objects loop.Cache[T]) tally {
	return func(sum corev1.ResourceList, q *corev1.ResourceQuota, now time.Time) {
		for _, obj := range objects.In(q.Namespace) {
			quota.Add(sum, quota.Cost(q, kind, obj, now))
		}
	}
}

// changed wakes the quotas that an object comes to cost more or less.
func changed[T loop.Object](c *controller, kind schema.GroupResource, old, now T, revision int64) {
	cost := func(q *corev1.ResourceQuota, obj T) corev1.ResourceList {
		if obj == *new(T) {
			return nil
		}
		return quota.Cost(q, kind, obj, time.Now())
	}
	latest := cmp.Or(now, old)
	for _, q := range c.quotas.In(latest.GetNamespace()) {
		if latest.GetDeletionTimestamp() != nil || !equality.Semantic.DeepEqual(cost(q, old), cost(q, now)) {
			c.Wake(loop.KeyOf(q), revision)
		}
	}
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
	for resource, objects := range c.everything.Caches() {
		tally := c.tallies[resource.GroupResource()]
		if tally == nil {
			tally = tallyOf(resource.GroupResource(), objects)
		}
		tally(status.Used, q, now)
	}
	for _, pod := range c.pods.In(key.Namespace) {
		if free := quota.FreeAt(pod); free.After(now) {
			c.WakeAfter(key, free.Sub(now))
		}
	}
	next := q.DeepCopy()
	next.Status = status
	ctx = loop.Because(ctx, "its namespace uses %s", quota.Show(status.Used, slices.Sorted(maps.Keys(status.Used))))
	return loop.Report(ctx, c.Client.CoreV1().ResourceQuotas(key.Namespace), q, next)
}
