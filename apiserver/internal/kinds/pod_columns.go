package kinds

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/internal/pods"
)

var podColumns = []column[*corev1.Pod]{
	name[*corev1.Pod](),
	text("Ready", podReady),
	text("Status", podStatus),
	text("Restarts", podRestarts),
	age[*corev1.Pod](),
	text("IP", func(p *corev1.Pod) string { return orNone(p.Status.PodIP) }).wide(),
	text("Node", func(p *corev1.Pod) string { return orNone(p.Spec.NodeName) }).wide(),
	text("Nominated Node", func(p *corev1.Pod) string { return orNone(p.Status.NominatedNodeName) }).wide(),
	text("Readiness Gates", podReadinessGates).wide(),
}

// podStatus is the STATUS column. It is no field of the pod, and it is not the phase: it is the most telling word
// among the phase, the containers' reasons and a deletion.
func podStatus(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil && !pods.Finished(pod) {
		return "Terminating"
	}
	if pods.Condition(&pod.Status, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated {
		return corev1.PodReasonSchedulingGated
	}
	word, running := cmp.Or(pod.Status.Reason, string(pod.Status.Phase)), false
	for _, container := range slices.Backward(pod.Status.ContainerStatuses) { // the first one has the last word
		word = cmp.Or(containerReason(container.State), word)
		running = running || container.Ready && container.State.Running != nil
	}
	switch {
	case word == "Completed" && running && pods.Ready(pod):
		return "Running"
	case word == "Completed" && running:
		return "NotReady"
	}
	return word
}

// containerReason returns why a container is not running, or "".
func containerReason(state corev1.ContainerState) string {
	switch ended := state.Terminated; {
	case state.Waiting != nil:
		return state.Waiting.Reason
	case ended != nil && ended.Signal != 0:
		return cmp.Or(ended.Reason, fmt.Sprint("Signal:", ended.Signal))
	case ended != nil:
		return cmp.Or(ended.Reason, fmt.Sprint("ExitCode:", ended.ExitCode))
	}
	return ""
}

func podReady(pod *corev1.Pod) string {
	ready := 0
	for _, container := range pod.Status.ContainerStatuses {
		if container.Ready && container.State.Running != nil {
			ready++
		}
	}
	return fmt.Sprintf("%d/%d", ready, len(pod.Spec.Containers))
}

func podRestarts(pod *corev1.Pod) string {
	var restarts int
	var last time.Time
	for _, container := range pod.Status.ContainerStatuses {
		restarts += int(container.RestartCount)
		if ended := container.LastTerminationState.Terminated; ended != nil && ended.FinishedAt.After(last) {
			last = ended.FinishedAt.Time
		}
	}
	if restarts == 0 || last.IsZero() {
		return strconv.Itoa(restarts)
	}
	return fmt.Sprintf("%d (%s ago)", restarts, since(last))
}

func podReadinessGates(pod *corev1.Pod) string {
	if len(pod.Spec.ReadinessGates) == 0 {
		return orNone("")
	}
	open := 0
	for _, gate := range pod.Spec.ReadinessGates {
		if pods.Condition(&pod.Status, gate.ConditionType).Status == corev1.ConditionTrue {
			open++
		}
	}
	return fmt.Sprintf("%d/%d", open, len(pod.Spec.ReadinessGates))
}
