package replicaset

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orrery-k8s/orrery/internal/pods"
)

// leastUseful returns the pods that would be missed least.
func leastUseful(active []*corev1.Pod, count int) []*corev1.Pod {
	onNode := map[string]int{}
	for _, pod := range active {
		onNode[pod.Spec.NodeName]++
	}
	return slices.SortedFunc(slices.Values(active), func(a, b *corev1.Pod) int {
		return cmp.Or(
			cmp.Compare(progress(a), progress(b)),
			cmp.Compare(deletionCost(a), deletionCost(b)),
			cmp.Compare(onNode[b.Spec.NodeName], onNode[a.Spec.NodeName]), // the more crowded node first
			readySince(b).Compare(readySince(a)),                          // ready for the shorter time
			cmp.Compare(restarts(b), restarts(a)),                         // restarted more often
			b.CreationTimestamp.Compare(a.CreationTimestamp.Time),         // younger
			cmp.Compare(a.Name, b.Name),
		)
	})[:count]
}

// progress says how far a pod has come. One that has no node yet costs nothing to give up.
func progress(pod *corev1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case pod.Status.Phase != corev1.PodRunning:
		return 1
	case !pods.Ready(pod):
		return 2
	}
	return 3
}

func deletionCost(pod *corev1.Pod) int {
	cost, _ := strconv.Atoi(pod.Annotations[corev1.PodDeletionCost]) // 0 without one
	return cost
}

func readySince(pod *corev1.Pod) time.Time {
	if !pods.Ready(pod) {
		return time.Time{}
	}
	return pods.Condition(&pod.Status, corev1.PodReady).LastTransitionTime.Time
}

func restarts(pod *corev1.Pod) (most int32) {
	for _, container := range pod.Status.ContainerStatuses {
		most = max(most, container.RestartCount)
	}
	return most
}

// calculateStatus counts the pods. A pod is available once it has been ready for minReadySeconds. No event says when
// that is, so it also returns how soon the count will change by itself, or 0.
func calculateStatus(
	rs *appsv1.ReplicaSet, active []*corev1.Pod, failure error, now time.Time,
) (status appsv1.ReplicaSetStatus, changesIn time.Duration) {
	status = appsv1.ReplicaSetStatus{ObservedGeneration: rs.Generation, Replicas: int32(len(active))}
	templateLabels := labels.SelectorFromValidatedSet(rs.Spec.Template.Labels)
	for _, pod := range active {
		if templateLabels.Matches(labels.Set(pod.Labels)) {
			status.FullyLabeledReplicas++
		}
		if !pods.Ready(pod) {
			continue
		}
		status.ReadyReplicas++
		wait := readySince(pod).Add(time.Duration(rs.Spec.MinReadySeconds) * time.Second).Sub(now)
		if rs.Spec.MinReadySeconds == 0 || wait <= 0 {
			status.AvailableReplicas++
		} else if changesIn == 0 || wait < changesIn {
			changesIn = wait
		}
	}
	if failure == nil {
		return status, changesIn
	}
	if status.Conditions = rs.Status.Conditions; len(status.Conditions) == 0 {
		reason := "FailedCreate"
		if status.Replicas > *rs.Spec.Replicas {
			reason = "FailedDelete"
		}
		status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: reason, Message: failure.Error(),
			LastTransitionTime: metav1.NewTime(now),
		}}
	}
	return status, changesIn
}
