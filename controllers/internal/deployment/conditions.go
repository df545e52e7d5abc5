package deployment

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type condition = appsv1.DeploymentCondition

func newCondition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) condition {
	return condition{Type: kind, Status: status, Reason: reason, Message: message}
}

var (
	enoughAvailable = newCondition(appsv1.DeploymentAvailable, corev1.ConditionTrue,
		"MinimumReplicasAvailable", "Deployment has minimum availability.")
	tooFewAvailable = newCondition(appsv1.DeploymentAvailable, corev1.ConditionFalse,
		"MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	paused  = newCondition(appsv1.DeploymentProgressing, corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
	resumed = newCondition(appsv1.DeploymentProgressing, corev1.ConditionUnknown, "DeploymentResumed", "Deployment is resumed")
)

func progressing(reason, message string) condition {
	return newCondition(appsv1.DeploymentProgressing, corev1.ConditionTrue, reason, message)
}

func stalled(reason, message string) condition {
	return newCondition(appsv1.DeploymentProgressing, corev1.ConditionFalse, reason, message)
}

// find returns the condition of a type, or an empty one.
func find(status appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType) condition {
	for _, c := range status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

// set puts a condition, unless it would only say again what the Deployment says already.
func set(d *appsv1.Deployment, c condition, now time.Time) {
	if old := find(d.Status, c.Type); old.Status != c.Status || old.Reason != c.Reason {
		put(d, c, now)
	}
}

// put makes c the latest condition. Its update time is now, and its transition time moves only with its status.
func put(d *appsv1.Deployment, c condition, now time.Time) {
	c.LastUpdateTime = metav1.NewTime(now).Rfc3339Copy()
	c.LastTransitionTime = c.LastUpdateTime
	if old := find(d.Status, c.Type); old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	remove(d, c.Type)
	d.Status.Conditions = append(d.Status.Conditions, c)
}

func remove(d *appsv1.Deployment, kind appsv1.DeploymentConditionType) {
	d.Status.Conditions = slices.DeleteFunc(d.Status.Conditions, func(c condition) bool { return c.Type == kind })
}
