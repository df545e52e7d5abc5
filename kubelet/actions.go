package kubelet

import (
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/pods"
	"github.com/orrery-k8s/orrery/internal/timing"
)

// What the kubelet notes on a container, so that it need not remember.
const (
	imageAnnotation   = "orrery.dev/image"   // spec.image when it was made
	crashesAnnotation = "orrery.dev/crashes" // how many runs in a row ended early before it
)

// podActions is what has to be done to a pod, in this order.
type podActions struct {
	kill          []killing
	stopSandboxes *cause.Reason
	createSandbox *cause.Reason
	start         []starting
	backOff       []starting // to be started later
}

type killing struct {
	run
	why   cause.Reason
	event string // the message of the Killing event
}

type starting struct {
	*corev1.Container
	created string // the ID of a run that was created and not started
	attempt uint32
	crashes int
	why     cause.Reason

	delay time.Duration // its back-off, which ends at "at"
	at    time.Time
}

// computePodActions compares a pod with what the runtime has of it.
func computePodActions(pod *corev1.Pod, state podState, now time.Time, speed timing.Speed) (actions podActions) {
	switch {
	case pod.DeletionTimestamp != nil:
		return killPod(state, cause.Because("the pod is being deleted"))
	case pods.Finished(pod):
		return killPod(state, cause.Because("the pod has finished"))
	case state.sandbox() == "":
		// The containers shared its network, so they cannot go on without it.
		if actions = killPod(state, cause.Because("the pod's sandbox has died")); len(actions.kill) > 0 {
			return actions
		}
	}
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		last := state.latest(container.Name)
		if last.running() && outdated(last, container) {
			actions.kill = append(actions.kill, killing{last, cause.Because("its image has been changed"),
				fmt.Sprintf("Container %s definition changed, will be restarted", container.Name)})
		} else if next, ok := nextRun(pod, container, last, state.sandbox(), speed); ok && next.at.After(now) {
			actions.backOff = append(actions.backOff, next)
		} else if ok {
			actions.start = append(actions.start, next)
		}
	}
	if state.sandbox() == "" && len(actions.start)+len(actions.backOff) > 0 {
		actions.createSandbox = new(cause.Because("the pod has nothing to hold its network yet"))
	}
	return actions
}

// killPod stops whatever of a pod still runs.
func killPod(state podState, why cause.Reason) (actions podActions) {
	for name, runs := range state.runs {
		for _, r := range runs {
			if !r.exited() && !r.created() {
				actions.kill = append(actions.kill, killing{r, why, "Stopping container " + name})
			}
		}
	}
	if len(state.sandboxes) > 0 {
		actions.stopSandboxes = &why
	}
	return actions
}

// nextRun says whether a container should be started, and when. The first restart is immediate. The next wait 10 s,
// 20 s, 40 s and so on up to 5 minutes, until a run lasts 10 minutes. That wait is what CrashLoopBackOff means.
func nextRun(pod *corev1.Pod, container *corev1.Container, last run, sandbox string, speed timing.Speed) (starting, bool) {
	next := starting{Container: container, why: cause.Because("it has not run yet")}
	if last.ContainerStatus == nil {
		return next, true
	}
	next.attempt = last.Metadata.Attempt + 1
	switch {
	case last.created() && last.sandbox == sandbox:
		next.created, next.attempt = last.Id, last.Metadata.Attempt
		return next, true
	case last.created():
		return next, true
	case !last.exited():
		return next, false
	case outdated(last, container):
		next.why = cause.Because("its image has been changed")
		return next, true
	}
	crashes, _ := strconv.Atoi(last.Annotations[crashesAnnotation]) // 0 without one
	healthy := last.StartedAt > 0 && time.Duration(last.FinishedAt-last.StartedAt) >= speed.Of(timing.HealthyRun)
	if healthy || last.Reason == "Unknown" { // which is containerd's word for a container that went down with its node
		crashes = 0
	}
	next.crashes, next.delay = crashes+1, speed.BackOff(crashes)
	if next.delay > 0 {
		next.at = time.Unix(0, last.FinishedAt).Add(next.delay)
	}
	next.why = cause.Because("it exited with code %d, and restartPolicy is %s", last.ExitCode, pod.Spec.RestartPolicy)
	return next, restarts(pod.Spec.RestartPolicy, last.ContainerStatus)
}

func restarts(policy corev1.RestartPolicy, ended *runtimeapi.ContainerStatus) bool {
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && ended.ExitCode != 0
}

func outdated(r run, container *corev1.Container) bool {
	image, known := r.Annotations[imageAnnotation]
	return known && image != container.Image
}
