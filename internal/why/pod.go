package why

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/pki"
	"github.com/orrery-k8s/orrery/internal/pods"
	"github.com/orrery-k8s/orrery/internal/story"
	"github.com/orrery-k8s/orrery/internal/timing"
)

func (q *inquiry) pod(name string) error {
	pod, err := q.Client.CoreV1().Pods(q.namespace).Get(q.ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return q.explainPod(pod)
}

func (q *inquiry) explainPod(pod *corev1.Pod) error {
	switch node := pod.Spec.NodeName; {
	case node == "":
		q.state("Pod", pod.Name, "is Pending, and has no node")
	case pod.DeletionTimestamp != nil:
		q.state("Pod", pod.Name, "is shutting down on %s", node)
	case pods.Finished(pod):
		q.state("Pod", pod.Name, "has ended on %s, in the phase %s", node, pod.Status.Phase)
	case pods.Ready(pod):
		q.state("Pod", pod.Name, "is running on %s, and is ready", node)
	default:
		q.state("Pod", pod.Name, "is on %s, in the phase %s, and is not ready", node, pod.Status.Phase)
	}
	return q.nodeBefore(pod, q.podCause)
}

func (q *inquiry) podCause(pod *corev1.Pod) error {
	self, kubelet := ref("Pod", pod.Name), "kubelet of "+pod.Spec.NodeName
	container, isStuck := stuckContainer(pod)
	restarted, crashed := recentlyCrashed(pod)
	ready := pods.Condition(&pod.Status, corev1.PodReady)
	switch {
	case pod.Spec.NodeName == "":
		return q.unscheduled(pod)
	case pod.DeletionTimestamp != nil:
		return q.awaits(kubelet, pki.NodePrefix+pod.Spec.NodeName, "pods", fmt.Sprintf(
			"confirm that it has stopped. A container that ignores SIGTERM is killed after %d s", *pod.DeletionGracePeriodSeconds))
	case pod.Status.Phase == corev1.PodSucceeded:
		return q.conclude("orrery trace "+self, "Its containers exited with code 0, and restartPolicy is %s.", pod.Spec.RestartPolicy)
	case isStuck:
		return q.container(pod, container)
	case pod.Status.Phase == corev1.PodFailed:
		return q.conclude("kubectl describe "+self, "It has failed. %s", pod.Status.Message)
	case pods.Ready(pod) && crashed:
		return q.conclude("kubectl describe "+self, "It is well for now, but its container %s %s, and has had %s.",
			restarted.Name, ending(restarted.LastTerminationState.Terminated), story.Count(restarted.RestartCount, "restart"))
	case pods.Ready(pod):
		placed, err := q.last("Pod", pod.Name, func(r cause.Record) bool { return r.Verb == cause.Bound && r.UID == string(pod.UID) })
		if placed.Revision != 0 {
			q.Details = []string{q.told(placed)}
		}
		return cmp.Or(err, q.asWritten("Pod", pod.Name))
	case ready.Reason == "ReadinessGatesNotReady":
		return q.conclude(
			"kubectl get -o wide "+self,
			"Its containers are ready, but %s. Another controller has to set that.",
			ready.Message,
		)
	}
	failed, err := q.last("Pod", pod.Name, func(r cause.Record) bool { return r.Part != "" && r.UID == string(pod.UID) })
	if err != nil || failed.Error != "" {
		return cmp.Or(err, q.conclude("kubectl describe "+self, "The kubelet %s: %s", failed.Action(q.namespace), failed.Error))
	}
	return q.awaits(kubelet, pki.NodePrefix+pod.Spec.NodeName, "pods", "start its containers")
}

func (q *inquiry) unscheduled(pod *corev1.Pod) error {
	self, scheduled := ref("Pod", pod.Name), pods.Condition(&pod.Status, corev1.PodScheduled)
	switch {
	case len(pod.Spec.SchedulingGates) > 0:
		return q.conclude(
			"kubectl edit "+self,
			"No scheduler looks at it until its scheduling gate %s is removed.",
			pod.Spec.SchedulingGates[0].Name,
		)
	case scheduled.Reason == corev1.PodReasonUnschedulable:
		// The verdicts are the scheduler's own, as it recorded them.
		verdict, err := q.last(
			"Pod",
			pod.Name,
			func(r cause.Record) bool { return r.UID == string(pod.UID) && r.Sentence == scheduled.Message },
		)
		q.Details = verdict.Details
		return cmp.Or(err, q.conclude("kubectl describe nodes", "The scheduler found no node for it: %s", scheduled.Message))
	case pod.Spec.SchedulerName != corev1.DefaultSchedulerName:
		return q.conclude(
			"kubectl get -o yaml "+self,
			"It asks for the scheduler %q, so the default one leaves it alone, and no other has bound it.",
			pod.Spec.SchedulerName,
		)
	}
	return q.awaits("scheduler", pki.Scheduler, "pods", "choose a node for it")
}

// stuckContainer returns a container that will not come right just by waiting.
func stuckContainer(pod *corev1.Pod) (corev1.ContainerStatus, bool) {
	for _, c := range pod.Status.ContainerStatuses {
		waiting, ended := c.State.Waiting, c.State.Terminated
		if waiting != nil && waiting.Reason != "ContainerCreating" ||
			ended != nil && (ended.ExitCode != 0 || pod.Spec.RestartPolicy == corev1.RestartPolicyAlways) {
			return c, true
		}
	}
	return corev1.ContainerStatus{}, false
}

// recentlyCrashed returns a container that was restarted in the last ten minutes, other than with its node.
func recentlyCrashed(pod *corev1.Pod) (corev1.ContainerStatus, bool) {
	for _, c := range pod.Status.ContainerStatuses {
		last := c.LastTerminationState.Terminated
		if last != nil && !strings.HasSuffix(last.Reason, "Unknown") && time.Since(last.FinishedAt.Time) < timing.HealthyRun.Default {
			return c, true
		}
	}
	return corev1.ContainerStatus{}, false
}

func (q *inquiry) container(pod *corev1.Pod, c corev1.ContainerStatus) error {
	describe := "kubectl describe " + ref("Pod", pod.Name)
	if ended := c.State.Terminated; ended != nil {
		return q.conclude(describe, "Its container %s %s, and restartPolicy is %s.", c.Name, ending(ended), pod.Spec.RestartPolicy)
	}
	switch waiting := c.State.Waiting; waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff":
		_, failure, _ := strings.Cut(waiting.Message, "ErrImagePull: ")
		return q.conclude(
			"orrery image list",
			"The image of its container %s cannot be pulled (%s): %s",
			c.Name,
			waiting.Reason,
			cmp.Or(failure, waiting.Message),
		)
	case "ErrImageNeverPull":
		return q.conclude("orrery image list", "%s, so load it with \"orrery image load\".", waiting.Message)
	case "CrashLoopBackOff":
		return q.conclude(
			describe,
			"Its container %s %s. After %s, the kubelet waits longer before each new try (CrashLoopBackOff).",
			c.Name,
			ending(cmp.Or(c.LastTerminationState.Terminated, &corev1.ContainerStateTerminated{})),
			story.Count(c.RestartCount, "restart"),
		)
	default:
		return q.conclude(describe, "Its container %s cannot be started (%s): %s", c.Name, waiting.Reason, waiting.Message)
	}
}

func ending(ended *corev1.ContainerStateTerminated) string {
	switch {
	case ended.Reason == "OOMKilled":
		return "was killed for using more memory than its limit (OOMKilled)"
	case ended.Reason == "StartError":
		return "could not be started (" + ended.Message + ")"
	case ended.ExitCode == 0:
		return "exited with code 0, as a command does that has nothing to keep it running"
	}
	return fmt.Sprintf("exited with code %d", ended.ExitCode)
}
