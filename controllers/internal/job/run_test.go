package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/orrery-k8s/orrery/internal/timing"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// jobOf gives a Job its defaults, and has it start a minute ago.
func jobOf(t rapid.TB, spec, status string) *batchv1.Job {
	job := &batchv1.Job{Status: batchv1.JobStatus{StartTime: new(metav1.NewTime(now.Add(-time.Minute)))}}
	const defaults = "{metadata: {name: j}, spec: {completions: 1, parallelism: 1, backoffLimit: 6, completionMode: NonIndexed, suspend: false}}"
	for _, text := range []string{defaults, "{spec: {" + spec + "}, status: {" + status + "}}"} {
		if err := yaml.UnmarshalStrict([]byte(text), job); err != nil {
			t.Fatal(err)
		}
	}
	return job
}

// podsOf reads "a b:ok c:exit=3,index=1" as pods that run, unless they have ended 5 s ago. Each has its finalizer unless it is "free".
func podsOf(text string) (all []*corev1.Pod) {
	ended := metav1.NewTime(now.Add(-5 * time.Second))
	for word := range strings.FieldsSeq(text) {
		name, traits, _ := strings.Cut(word, ":")
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: name, UID: types.UID(name), Finalizers: []string{batchv1.JobTrackingFinalizer}, Annotations: map[string]string{},
		}}
		for trait := range strings.SplitSeq(traits, ",") {
			key, value, _ := strings.Cut(trait, "=")
			number := int32(cmp.Or(value, "0")[0] - '0')
			switch key {
			case "ok":
				pod.Status.Phase = corev1.PodSucceeded
			case "exit":
				state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: number, FinishedAt: ended}}
				pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodFailed, []corev1.ContainerStatus{{Name: "main", State: state}}
			case "restarts":
				pod.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: number}}
			case "deleted":
				pod.DeletionTimestamp = &ended
			case "free":
				pod.Finalizers = nil
			case "index":
				pod.Annotations[indexKey] = value
			case "after":
				pod.Annotations[batchv1.JobIndexFailureCountAnnotation] = value
			}
		}
		all = append(all, pod)
	}
	return all
}

func TestTurn(t *testing.T) {
	const (
		indexed  = "completionMode: Indexed, completions: 4, parallelism: 4"
		perIndex = "completionMode: Indexed, completions: 2, parallelism: 2, backoffLimitPerIndex: 1"
		onCode   = "podReplacementPolicy: Failed, podFailurePolicy: {rules: [{action: %s, onExitCodes: {operator: %s, values: [3]}}]}"
	)
	for _, c := range []struct{ name, spec, status, pods, want string }{
		{"no more pods than successes are missing", "completions: 5, parallelism: 3", "succeeded: 3", "", "3/0 +j- +j-"},
		{"a success is noted before its pod is let go", "", "", "a:ok", "1/0 SuccessCriteriaMet:CompletionsReached free:a"},
		{"and only once", "completions: 2", "uncountedTerminatedPods: {succeeded: [a]}", "a:ok b", "1/0 free:a"},
		{"a pod that has gone still counts", "", "uncountedTerminatedPods: {succeeded: [a]}", "", "1/0 SuccessCriteriaMet:CompletionsReached Complete:CompletionsReached"},
		{"a work queue is not refilled after a success", "completions: null, parallelism: 3", "succeeded: 1", "b", "1/0"},
		{"a failure is waited out", "", "", "a:exit=1", "0/1 free:a wait:5s"},
		{"twice as long for the next", "parallelism: 2, completions: 2", "", "a:exit=1 b:exit=1", "0/2 free:a free:b wait:15s"},
		{"a deletion is a failure", "", "", "a:deleted", "0/1 free:a wait:5s"},
		{"unless the Job waits for the end", "podReplacementPolicy: Failed", "", "a:deleted", "0/0"},
		{"past the limit the others fail too", "completions: 2, parallelism: 2", "failed: 6", "a:exit=1 b", "0/8 FailureTarget:BackoffLimitExceeded free:a free:b -b"},
		{"it has not failed while a pod runs", "", "failed: 7", "b:free,deleted", "0/7 FailureTarget:BackoffLimitExceeded"},
		{"restarts count under OnFailure", "template: {spec: {restartPolicy: OnFailure}}", "", "a:restarts=6", "0/1 FailureTarget:BackoffLimitExceeded free:a -a"},
		{"the deadline", "activeDeadlineSeconds: 40", "", "a", "0/1 FailureTarget:DeadlineExceeded free:a -a"},
		{"leaves out the pause, and is not sped up", "activeDeadlineSeconds: 41", "", "a", "0/0"},
		{"and a suspension", "activeDeadlineSeconds: 1, suspend: true", "", "a", "0/0 Suspended:JobSuspended -a"},
		{"and begins anew after that", "activeDeadlineSeconds: 1", "conditions: [{type: Suspended, status: 'True'}]", "", "0/0 Suspended:JobResumed +j-"},
		{"a fatal exit code", fmt.Sprintf(onCode, "FailJob", "In"), "", "a:exit=3", "0/1 FailureTarget:PodFailurePolicy free:a"},
		{"one that is not", fmt.Sprintf(onCode, "FailJob", "NotIn"), "", "a:exit=3", "0/1 free:a wait:5s"},
		{"one that is ignored", fmt.Sprintf(onCode, "Ignore", "In"), "", "a:exit=3", "0/0 free:a wait:5s"},
		{"the lowest open indexes", indexed, "completedIndexes: '1'", "a:index=2", "1/0 +j-0- +j-3-"},
		{"an index succeeds once", indexed, "completedIndexes: '0-2'", "a:ok,index=2 b:index=3", "3/0 free:a"},
		{"pods without an index of their own", indexed, "", "a:index=0 b:index=0 c:index=4", "0/0 -c -a"},
		{"fewer completions than have succeeded", "completionMode: Indexed, completions: 2", "completedIndexes: '1-5'", "", "1/0 +j-0-"},
		{"two billion indexes", "completionMode: Indexed, completions: 2000000000", "completedIndexes: '0-1999999998'", "", "1999999999/0 +j-1999999999-"},
		{"a leader's success is enough", indexed + ", successPolicy: {rules: [{succeededIndexes: '0'}]}", "", "a:ok,index=0 b:index=1", "1/0 SuccessCriteriaMet:SuccessPolicy free:a free:b -b"},
		{"two of some", indexed + ", successPolicy: {rules: [{succeededIndexes: '0-2', succeededCount: 2}]}", "completedIndexes: '2,3'", "a:index=0 b:index=1", "2/0"},
		{"an index backs off alone, and its pod is kept", perIndex, "", "a:exit=1,index=0", "0/0 +j-1- wait:5s"},
		{"until the next has its count", perIndex, "completedIndexes: '1'", "a:exit=1,index=0 b:index=0,after=1", "1/1 free:a"},
		{"an index runs out of tries", perIndex, "", "a:exit=1,index=0,after=1 b:index=1", "0/1 free:a"},
		{"and fails the Job in the end", perIndex, "failedIndexes: '0'", "b:ok,index=1", "1/0 FailureTarget:FailedIndexes free:b"},
		{"or at once", perIndex + ", maxFailedIndexes: 0, " + fmt.Sprintf(onCode, "FailIndex", "In"), "", "a:exit=3,index=0", "0/1 FailureTarget:MaxFailedIndexesExceeded free:a"},
	} {
		clock := timing.Clock{PausedBetween: func(from, until time.Time) time.Duration { return min(until.Sub(from), 20*time.Second) }}
		if strings.Contains(c.spec, "activeDeadlineSeconds") {
			clock.Speed = 10
		}
		r := newRun(jobOf(t, c.spec, c.status), podsOf(c.pods), now, clock)
		got := fmt.Sprintf("%d/%d", r.successes(), r.failures())
		for _, condition := range r.Status.Conditions {
			got += fmt.Sprintf(" %s:%s", condition.Type, condition.Reason)
		}
		var failures streak
		for _, step := range r.counted {
			failures.add(step.Pod)
			got += " free:" + step.Pod.Name
		}
		plan := r.manageJob(failures)
		for _, step := range plan.Delete {
			got += " -" + step.Pod.Name
		}
		for _, step := range plan.Create {
			got += " +" + step.Pod.GenerateName
		}
		if plan.Wait > 0 {
			got += " wait:" + plan.Wait.String()
		}
		if got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, got, c.want)
		}
	}
}

// TestEachPodCountsOnce cuts turns short at random, and deletes each pod as soon as it can be.
func TestEachPodCountsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		job, all := jobOf(t, "completions: 9, parallelism: 9", ""), podsOf("a b c d e f")
		ends := map[corev1.PodPhase]int32{}
		turn := func(writes int) {
			if r := newRun(job, all, now, timing.Clock{}); writes > 0 {
				job = r.Job
				for _, step := range r.counted[:min(writes-1, len(r.counted))] {
					all = slices.DeleteFunc(all, func(pod *corev1.Pod) bool { return pod == step.Pod })
				}
			}
		}
		for _, pod := range slices.Clone(all) {
			pod.Status.Phase = rapid.SampledFrom([]corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed}).Draw(t, "phase")
			ends[pod.Status.Phase]++
			for _, writes := range rapid.SliceOfN(rapid.IntRange(0, 3), 0, 3).Draw(t, "writes before each crash") {
				turn(writes)
			}
		}
		turn(9)
		turn(9)
		if job.Status.Succeeded != ends[corev1.PodSucceeded] || job.Status.Failed != ends[corev1.PodFailed] || len(all) > 0 {
			t.Errorf("%v ended, %d are left, and the status is %+v", ends, len(all), job.Status)
		}
	})
}

func TestIndexesInAStatus(t *testing.T) {
	for text, want := range map[string]string{"": "4", "0-3,5": "0-5", "3": "3,4", "0,2,8-20": "0,2,4,8,9", "x,7-6,-1": "4"} {
		if got := parseIndexes(text, 10).with(4).String(); got != want {
			t.Errorf("%q with 4 is %q", text, got)
		}
	}
}
