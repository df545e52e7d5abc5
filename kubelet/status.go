package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/pods"
)

// generatePodStatus says in the API's terms what the runtime has. waiting holds the reasons for what it has not.
func generatePodStatus(
	pod *corev1.Pod,
	state podState,
	waiting map[string]corev1.ContainerStateWaiting,
	nodeIP, runtime string,
	now time.Time,
) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.ObservedGeneration = pod.Generation
	status.HostIP, status.HostIPs = nodeIP, []corev1.HostIP{{IP: nodeIP}}
	status.StartTime = cmp.Or(status.StartTime, new(timestamp(now.UnixNano())))
	if state.ip != "" {
		status.PodIP, status.PodIPs = state.ip, []corev1.PodIP{{IP: state.ip}}
	}
	status.ContainerStatuses = nil
	if !pods.Active(pod) {
		waiting = nil // nothing will be started any more
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(
			status.ContainerStatuses,
			containerStatus(container, state.runs[container.Name], waiting[container.Name], runtime),
		)
	}
	slices.SortFunc(status.ContainerStatuses, func(a, b corev1.ContainerStatus) int { return cmp.Compare(a.Name, b.Name) })
	if !pods.Finished(pod) {
		status.Phase = getPhase(pod, state)
	}
	for i, container := range status.ContainerStatuses {
		if status.Phase == corev1.PodFailed && container.State.Waiting != nil { // it was deleted before it could start
			status.ContainerStatuses[i].State = corev1.ContainerState{Terminated: unknownEnd()}
		}
	}
	setConditions(&status, pod, state.sandbox() != "", now)
	return status
}

func containerStatus(container corev1.Container, runs []run, waiting corev1.ContainerStateWaiting, runtime string) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Started: new(false)}
	runs = slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return !r.running() && !r.exited() })
	if len(runs) == 0 {
		waiting.Reason = cmp.Or(waiting.Reason, "ContainerCreating")
		status.State.Waiting = &waiting
		return status
	}
	latest := runs[0]
	status.ContainerID, status.RestartCount = runtime+"://"+latest.Id, int32(latest.Metadata.Attempt)
	status.Image, status.ImageID = latest.Image.Image, latest.ImageRef
	status.State, status.Ready, status.Started = stateOf(latest, runtime), latest.running(), new(latest.running())
	if latest.exited() && waiting.Reason != "" {
		status.State, status.LastTerminationState = corev1.ContainerState{Waiting: &waiting}, status.State
	} else if len(runs) > 1 {
		status.LastTerminationState = stateOf(runs[1], runtime)
	}
	return status
}

func stateOf(r run, runtime string) corev1.ContainerState {
	if r.running() {
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: timestamp(r.StartedAt)}}
	}
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ContainerID: runtime + "://" + r.Id, ExitCode: r.ExitCode, Reason: r.Reason, Message: r.Message,
		StartedAt: timestamp(r.StartedAt), FinishedAt: timestamp(r.FinishedAt),
	}}
}

// unknownEnd is how a container is reported that the runtime does not have, and never will.
func unknownEnd() *corev1.ContainerStateTerminated {
	return &corev1.ContainerStateTerminated{
		ExitCode: 137, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
	}
}

// getPhase is coarser than one might think. A pod whose only container crashes again and again is Running, because
// it is going to be restarted. Succeeded and Failed are for good.
func getPhase(pod *corev1.Pod, state podState) corev1.PodPhase {
	var unstarted, alive, failed bool
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		switch last := state.latest(container.Name); {
		case last.ContainerStatus == nil || last.created() && last.Metadata.Attempt == 0:
			unstarted = true
		case !last.exited() && (!last.created() || pod.DeletionTimestamp == nil):
			alive = true
		case pod.DeletionTimestamp == nil && (restarts(pod.Spec.RestartPolicy, last.ContainerStatus) || outdated(last, container)):
			alive = true
		case last.ExitCode != 0:
			failed = true
		}
	}
	switch {
	case unstarted && (alive || pod.DeletionTimestamp == nil):
		return corev1.PodPending
	case alive:
		return corev1.PodRunning
	case failed || unstarted:
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

func setConditions(status *corev1.PodStatus, pod *corev1.Pod, hasSandbox bool, now time.Time) {
	containersReady := containersReadiness(status)
	ready := containersReady
	for _, gate := range pod.Spec.ReadinessGates {
		if ready.Status == corev1.ConditionTrue && pods.Condition(status, gate.ConditionType).Status != corev1.ConditionTrue {
			ready = unready(
				"ReadinessGatesNotReady",
				fmt.Sprintf("the status of pod readiness gate %q is not \"True\"", gate.ConditionType),
			)
		}
	}
	sandbox, initialized := unready("", ""), holds
	if hasSandbox {
		sandbox = holds
	}
	if status.Phase == corev1.PodSucceeded {
		initialized.Reason = "PodCompleted"
	}
	order := []corev1.PodConditionType{
		corev1.PodReadyToStartContainers,
		corev1.PodInitialized,
		corev1.PodReady,
		corev1.ContainersReady,
		corev1.PodScheduled,
	}
	for i, condition := range []corev1.PodCondition{sandbox, initialized, ready, containersReady, holds} {
		condition.Type, condition.ObservedGeneration = order[i], pod.Generation
		pods.SetCondition(status, condition, now)
	}
	slices.SortStableFunc(status.Conditions, func(a, b corev1.PodCondition) int {
		return cmp.Compare(slices.Index(order, a.Type), slices.Index(order, b.Type))
	})
}

var holds = corev1.PodCondition{Status: corev1.ConditionTrue}

func unready(reason, message string) corev1.PodCondition {
	return corev1.PodCondition{Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

func containersReadiness(status *corev1.PodStatus) corev1.PodCondition {
	var names []string
	for _, container := range status.ContainerStatuses {
		if !container.Ready {
			names = append(names, container.Name)
		}
	}
	switch {
	case status.Phase == corev1.PodSucceeded:
		return unready("PodCompleted", "")
	case status.Phase == corev1.PodFailed:
		return unready("PodFailed", "")
	case len(names) > 0:
		return unready("ContainersNotReady", fmt.Sprintf("containers with unready status: %s", names))
	}
	return holds
}

// describe says in a sentence what a status says: "Running; web is running".
func describe(status corev1.PodStatus) string {
	parts := []string{string(status.Phase)}
	for _, container := range status.ContainerStatuses {
		switch state := container.State; {
		case state.Waiting != nil:
			parts = append(parts, container.Name+" is waiting ("+state.Waiting.Reason+")")
		case state.Terminated != nil:
			parts = append(parts, fmt.Sprintf("%s exited with code %d", container.Name, state.Terminated.ExitCode))
		default:
			parts = append(parts, container.Name+" is running")
		}
	}
	return strings.Join(parts, "; ")
}

// timestamp drops the fraction of a second, as the API server will. Otherwise every status would look new.
func timestamp(nanoseconds int64) metav1.Time { return metav1.Unix(nanoseconds/1e9, 0) }
