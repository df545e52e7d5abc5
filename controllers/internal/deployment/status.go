package deployment

import (
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/internal/timing"
)

// The reasons of the Progressing condition that are read as well as written.
const (
	reasonComplete    = "NewReplicaSetAvailable"
	reasonTimedOut    = "ProgressDeadlineExceeded"
	reasonPaused      = "DeploymentPaused"
	reasonCreateError = "ReplicaSetCreateError"
)

// withStatus returns the Deployment as it should report itself, and when its rollout will time out, if ever.
func (r rollout) withStatus(failure error, now time.Time, clock timing.Clock) (d *appsv1.Deployment, deadline time.Time) {
	d = r.DeepCopy()
	d.Status = r.counts()
	d.Status.Conditions = slices.Clone(r.Status.Conditions)
	if r.current != nil {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, revisionAnnotation, r.current.Annotations[revisionAnnotation])
	}

	if _, unavailable := r.limits(); d.Status.AvailableReplicas >= r.wanted()-unavailable {
		set(d, enoughAvailable, now)
	} else {
		set(d, tooFewAvailable, now)
	}
	r.copyReplicaFailure(d, now)

	if news, ok := r.progress(d.Status, failure); ok {
		put(d, news, now)
	}
	last := find(d.Status, appsv1.DeploymentProgressing)
	if last.Type == "" || r.Spec.Paused || last.Reason == reasonComplete || last.Reason == reasonTimedOut {
		return d, time.Time{}
	}
	// The deadline runs from the last progress, not from the start. Passing it changes this condition and nothing else:
	// nothing is rolled back. The extra second makes up for the timestamp's rounding.
	deadline = clock.Deadline(last.LastUpdateTime.Time, r.progressDeadline(), now).Add(time.Second)
	if now.Before(deadline) {
		return d, deadline
	}
	put(d, stalled(reasonTimedOut, r.subject()+" has timed out progressing."), now)
	return d, time.Time{}
}

// progressDeadline is never sped up past the waits of a healthy rollout that are not sped up.
func (r rollout) progressDeadline() timing.Wait {
	unscaled := int64(r.Spec.MinReadySeconds)
	if r.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		unscaled += min(ptr.Deref(r.Spec.Template.Spec.TerminationGracePeriodSeconds, 0), math.MaxInt32)
	}
	return timing.ProgressDeadline(*r.Spec.ProgressDeadlineSeconds, unscaled)
}

// progress returns the Progressing condition, if there is any news since the status that was last written.
func (r rollout) progress(status appsv1.DeploymentStatus, failure error) (condition, bool) {
	was, last := r.Status, find(r.Status, appsv1.DeploymentProgressing)
	newRevision := r.current != nil && r.current.Annotations[revisionAnnotation] != r.Annotations[revisionAnnotation]
	moved := status.UpdatedReplicas > was.UpdatedReplicas || status.Replicas-status.UpdatedReplicas < was.Replicas-was.UpdatedReplicas ||
		status.ReadyReplicas > was.ReadyReplicas || status.AvailableReplicas > was.AvailableReplicas
	switch {
	case r.Spec.Paused:
		return paused, last.Reason != reasonPaused && last.Reason != reasonTimedOut
	case failure != nil:
		return stalled(reasonCreateError, "Failed to create new replica set: "+failure.Error()), last.Reason != reasonCreateError
	case r.complete(status):
		return progressing(reasonComplete, r.subject()+" has successfully progressed."), last.Reason != reasonComplete || newRevision
	case newRevision && r.current.Annotations[historyAnnotation] == "":
		return progressing("NewReplicaSetCreated", fmt.Sprintf("Created new replica set %q", r.current.Name)), true
	case last.Reason == reasonPaused:
		return resumed, true
	case last.Reason == reasonComplete && status.Replicas == status.UpdatedReplicas && !newRevision:
		return condition{}, false // scaling, or replacing a pod, is no rollout and has no deadline
	}
	return progressing("ReplicaSetUpdated", r.subject()+" is progressing."), moved || newRevision || last.Reason == reasonComplete
}

func (r rollout) counts() appsv1.DeploymentStatus {
	status := appsv1.DeploymentStatus{ObservedGeneration: r.Generation, CollisionCount: r.Status.CollisionCount}
	for _, rs := range r.all() {
		status.Replicas += rs.Status.Replicas
		status.ReadyReplicas += rs.Status.ReadyReplicas
		status.AvailableReplicas += rs.Status.AvailableReplicas
	}
	if r.current != nil {
		status.UpdatedReplicas = r.current.Status.Replicas
	}
	status.UnavailableReplicas = max(total(r.all(), size)-status.AvailableReplicas, 0)
	return status
}

func (r rollout) complete(status appsv1.DeploymentStatus) bool {
	return status.UpdatedReplicas == r.wanted() && status.Replicas == r.wanted() && status.AvailableReplicas == r.wanted()
}

// copyReplicaFailure shows on the Deployment why a ReplicaSet cannot make its pods.
func (r rollout) copyReplicaFailure(d *appsv1.Deployment, now time.Time) {
	for _, rs := range slices.Backward(r.all()) {
		for _, c := range rs.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				set(d, newCondition(appsv1.DeploymentReplicaFailure, c.Status, c.Reason, c.Message), now)
				return
			}
		}
	}
	remove(d, appsv1.DeploymentReplicaFailure)
}

func (r rollout) subject() string {
	if r.current == nil {
		return fmt.Sprintf("Deployment %q", r.Name)
	}
	return fmt.Sprintf("ReplicaSet %q", r.current.Name)
}

// summary says in a sentence what a status says.
func summary(d *appsv1.Deployment) string {
	counts := fmt.Sprintf("%d of %d up to date, %d available", d.Status.UpdatedReplicas, *d.Spec.Replicas, d.Status.AvailableReplicas)
	if find(d.Status, appsv1.DeploymentProgressing).Reason == reasonTimedOut {
		return counts + ", and no progress within the deadline"
	}
	return counts
}
