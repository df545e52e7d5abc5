// Package pods answers the small questions about a pod that several components ask.
package pods

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Finished reports whether the pod has ended for good. It then holds no resources, and nothing will restart it.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Active reports whether the pod counts as a replica. A pod that is shutting down no longer does, which is why its
// replacement appears before it has gone.
func Active(pod *corev1.Pod) bool { return !Finished(pod) && pod.DeletionTimestamp == nil }

// Ready reports whether the pod can serve.
func Ready(pod *corev1.Pod) bool {
	return Condition(&pod.Status, corev1.PodReady).Status == corev1.ConditionTrue
}

// Condition returns the condition of a type, or an empty one.
func Condition(status *corev1.PodStatus, kind corev1.PodConditionType) corev1.PodCondition {
	if i := indexOf(status, kind); i >= 0 {
		return status.Conditions[i]
	}
	return corev1.PodCondition{}
}

// SetCondition adds or replaces a condition. Its transition time moves only if its status does.
func SetCondition(status *corev1.PodStatus, condition corev1.PodCondition, now time.Time) {
	condition.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
	i := indexOf(status, condition.Type)
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if old := status.Conditions[i]; old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	status.Conditions[i] = condition
}

func indexOf(status *corev1.PodStatus, kind corev1.PodConditionType) int {
	return slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
}
