package kubelet

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

var now = time.Unix(1e9, 0)

func podWith(policy corev1.RestartPolicy) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: policy, Containers: []corev1.Container{{Name: "a", Image: "v1"}}}}
}

func runOf(state runtimeapi.ContainerState) run {
	return run{sandbox: "s", ContainerStatus: &runtimeapi.ContainerStatus{
		Id: "id", State: state, Metadata: &runtimeapi.ContainerMetadata{Name: "a"}, Image: &runtimeapi.ImageSpec{}, Annotations: map[string]string{imageAnnotation: "v1"},
	}}
}

var running, created = runOf(runtimeapi.ContainerState_CONTAINER_RUNNING), runOf(runtimeapi.ContainerState_CONTAINER_CREATED)

// exited is a run that has just ended, after lasting some time, and after some crashes before it.
func exited(code int32, lasted time.Duration, crashes int) run {
	r := runOf(runtimeapi.ContainerState_CONTAINER_EXITED)
	r.ExitCode, r.StartedAt, r.FinishedAt = code, now.Add(-lasted).UnixNano(), now.UnixNano()
	r.Annotations[crashesAnnotation] = strconv.Itoa(crashes)
	return r
}

func inSandbox(runs ...run) podState {
	return podState{sandboxes: []*runtimeapi.PodSandbox{{Id: "s"}}, runs: map[string][]run{"a": runs}}
}

func inDeadSandbox(runs ...run) podState {
	state := inSandbox(runs...)
	state.sandboxes[0].State = runtimeapi.PodSandboxState_SANDBOX_NOTREADY
	return state
}

func (a podActions) String() string {
	var words []string
	for _, k := range a.kill {
		words = append(words, "kill "+k.Metadata.Name)
	}
	if a.stopSandboxes != nil {
		words = append(words, "stop sandbox")
	}
	if a.createSandbox != nil {
		words = append(words, "create sandbox")
	}
	for _, s := range a.start {
		words = append(words, fmt.Sprintf("start %s#%d", s.Name, s.attempt))
	}
	for _, s := range a.backOff {
		words = append(words, "wait "+s.at.Sub(now).String())
	}
	return strings.Join(words, ", ")
}

func TestActionsAndPhase(t *testing.T) {
	always, onFailure, never := podWith(corev1.RestartPolicyAlways), podWith(corev1.RestartPolicyOnFailure), podWith(corev1.RestartPolicyNever)
	deleted, edited := always.DeepCopy(), never.DeepCopy()
	deleted.DeletionTimestamp, edited.Spec.Containers[0].Image = &metav1.Time{}, "v2"
	for name, c := range map[string]struct {
		pod   *corev1.Pod
		state podState
		want  string
	}{
		"new":                  {always, podState{}, "Pending: create sandbox, start a#0"},
		"well":                 {always, inSandbox(running), "Running: "},
		"half started":         {always, inSandbox(created), "Pending: start a#0"},
		"first crash":          {always, inSandbox(exited(1, time.Second, 0)), "Running: start a#1"},
		"second crash":         {always, inSandbox(exited(1, time.Second, 1)), "Running: wait 10s"},
		"fourth crash":         {always, inSandbox(exited(0, time.Second, 3)), "Running: wait 40s"},
		"hundredth crash":      {always, inSandbox(exited(1, time.Second, 99)), "Running: wait 5m0s"},
		"after a healthy run":  {always, inSandbox(exited(1, 10*time.Minute, 99)), "Running: start a#1"},
		"done":                 {onFailure, inSandbox(exited(0, 0, 0)), "Succeeded: stop sandbox"},
		"not done":             {onFailure, inSandbox(exited(1, 0, 0)), "Running: start a#1"},
		"failed":               {never, inSandbox(exited(1, 0, 0)), "Failed: stop sandbox"},
		"new image":            {edited, inSandbox(running), "Running: kill a"},
		"new image, stopped":   {edited, inSandbox(exited(0, 0, 0)), "Running: start a#1"},
		"sandbox died":         {always, inDeadSandbox(running), "Running: kill a, stop sandbox"},
		"rebooted":             {always, inDeadSandbox(exited(255, 0, 0)), "Running: stop sandbox, create sandbox, start a#1"},
		"rebooted, not again":  {never, inDeadSandbox(exited(255, 0, 0)), "Failed: stop sandbox"},
		"deleted":              {deleted, inSandbox(running), "Running: kill a, stop sandbox"},
		"deleted and stopped":  {deleted, inSandbox(exited(0, 0, 0)), "Succeeded: stop sandbox"},
		"deleted before start": {deleted, podState{}, "Failed: "},
	} {
		if got := fmt.Sprintf("%s: %s", getPhase(c.pod, c.state), computePodActions(c.pod, c.state, now, 1)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// runs gives each of some containers its latest run.
func runs(byName map[string]run) podState {
	state := podState{sandboxes: []*runtimeapi.PodSandbox{{Id: "s"}}, runs: map[string][]run{}}
	for name, r := range byName {
		r.ContainerStatus = proto.CloneOf(r.ContainerStatus)
		r.Metadata.Name = name
		state.runs[name] = []run{r}
	}
	return state
}

func TestInitContainersSidecarsAndProbes(t *testing.T) {
	always := podWith(corev1.RestartPolicyAlways)
	always.Spec.InitContainers = []corev1.Container{
		{Name: "side1", Image: "v1", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}, {Name: "init", Image: "v1"},
		{Name: "side2", Image: "v1", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
	}
	never, onFailure, deleted, late := always.DeepCopy(), always.DeepCopy(), always.DeepCopy(), always.DeepCopy()
	never.Spec.RestartPolicy, onFailure.Spec.RestartPolicy = corev1.RestartPolicyNever, corev1.RestartPolicyOnFailure
	deleted.DeletionTimestamp, late.Status.Reason = &metav1.Time{}, deadlineExceeded
	good, bad := exited(0, 0, 0), exited(1, 0, 0)
	up, sick, cured, earlier := running, running, good, good
	up.started, earlier.sandbox = true, "old"
	sick.failed = &probe{&corev1.Probe{}, "Liveness"}
	cured.failed = sick.failed
	type have = map[string]run
	for name, c := range map[string]struct {
		pod  *corev1.Pod
		have have
		want string
	}{
		"new":                  {always, have{}, "Pending: start side1#0"},
		"sidecar starting up":  {always, have{"side1": running}, "Pending: "},
		"sidecar started":      {always, have{"side1": up}, "Pending: start init#0"},
		"init runs":            {always, have{"side1": up, "init": up}, "Pending: "},
		"sidecar died early":   {never, have{"side1": good, "init": up}, "Pending: start side1#1"},
		"init failed":          {always, have{"side1": up, "init": bad}, "Pending: start init#1"},
		"init failed for good": {never, have{"side1": up, "init": bad}, "Pending: kill side1, stop sandbox"},
		"and all has stopped":  {never, have{"side1": good, "init": bad}, "Failed: stop sandbox"},
		"init done":            {always, have{"side1": up, "init": good}, "Pending: start side2#0"},
		"all done":             {always, have{"side1": up, "init": good, "side2": up}, "Pending: start a#0"},
		"no going back":        {always, have{"side1": bad, "init": good, "side2": running, "a": bad}, "Running: start side1#1, start a#1"},
		"in a new sandbox":     {always, have{"side1": up, "init": earlier, "side2": earlier, "a": earlier}, "Running: start init#1"},
		"job done":             {never, have{"side1": up, "init": good, "side2": up, "a": good}, "Running: kill side2, kill side1, stop sandbox"},
		"sidecar's code":       {never, have{"side1": bad, "init": good, "side2": bad, "a": good}, "Succeeded: stop sandbox"},
		"deleted":              {deleted, have{"side1": up, "init": good, "side2": up, "a": up}, "Running: kill a, kill side2, kill side1, stop sandbox"},
		"past its deadline":    {late, have{"side1": good, "init": good, "side2": good, "a": good}, "Failed: stop sandbox"},
		"not alive":            {always, have{"side1": up, "init": good, "side2": up, "a": sick}, "Running: kill a"},
		"killed for that":      {onFailure, have{"side1": up, "init": good, "side2": up, "a": cured}, "Running: start a#1"},
	} {
		state := runs(c.have)
		if got := fmt.Sprintf("%s: %s", getPhase(c.pod, state), computePodActions(c.pod, state, now, 1)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAContainerThatTheRuntimeLostIsNotForgotten(t *testing.T) {
	for policy, want := range map[corev1.RestartPolicy]string{
		corev1.RestartPolicyAlways: "Running: create sandbox, start a#5", corev1.RestartPolicyNever: "Failed: ",
	} {
		pod, state := podWith(policy), podState{runs: map[string][]run{}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "a", ContainerID: "sim://id", RestartCount: 4, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}}
		state.recall(pod, now)
		if got := fmt.Sprintf("%s: %s", getPhase(pod, state), computePodActions(pod, state, now, 1)); got != want {
			t.Errorf("%s: got %q, want %q", policy, got, want)
		}
	}
}

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"$(A)$(A)": "11", "$$(A)": "$(A)", "$$$(A)": "$1", "$(B) $A $( $": "$(B) $A $( $", "$(C)": "$(A)",
	} {
		if got := expand(text, map[string]string{"A": "1", "C": "$(A)"}); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
