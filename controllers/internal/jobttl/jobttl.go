// Package jobttl deletes a Job, and with it its pods and their logs, ttlSecondsAfterFinished after it has finished.
//
// Kubernetes' counterpart is pkg/controller/ttlafterfinished.
package jobttl

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/batch"
	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/timing"
)

type controller struct {
	*loop.Loop
	jobs loop.Cache[*batchv1.Job]
}

// Add adds the controller to a process.
func Add(p *loop.Process) {
	c := &controller{jobs: p.Jobs()}
	c.Loop = p.NewLoop("ttl-after-finished-controller", c.reconcile)
	loop.For(c.Loop, c.jobs)
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	job := c.jobs.Get(key)
	if job == nil || job.DeletionTimestamp != nil || job.Spec.TTLSecondsAfterFinished == nil || batch.Outcome(job) == nil {
		return nil
	}
	ttl := int64(*job.Spec.TTLSecondsAfterFinished)
	if c.TooEarly(key, batch.Outcome(job).LastTransitionTime.Time, timing.Felt(ttl)) {
		return nil
	}
	options := metav1.NewRVDeletionPrecondition(job.ResourceVersion) // someone may just have given it longer
	options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	ctx = loop.Because(ctx, "it has finished, and its ttlSecondsAfterFinished of %d are over", ttl)
	return c.Client.BatchV1().Jobs(key.Namespace).Delete(ctx, key.Name, *options)
}
