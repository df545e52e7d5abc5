package cronjob

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// jobsOf reads "1:Complete 2 3:manual" as the Jobs of those minutes.
func jobsOf(text string) (jobs []*batchv1.Job) {
	for word := range strings.FieldsSeq(text) {
		minute, state, _ := strings.Cut(word, ":")
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "c-" + minute}}
		if state != "manual" {
			job.Annotations = map[string]string{batchv1.CronJobScheduledTimestampAnnotation: ""}
		}
		job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobConditionType(state), Status: corev1.ConditionTrue}}
		jobs = append(jobs, job)
	}
	return jobs
}

func names(jobs ...*batchv1.Job) (all []string) {
	for _, job := range jobs {
		if job != nil {
			all = append(all, job.Name)
		}
	}
	return all
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		name    string
		policy  batchv1.ConcurrencyPolicy
		suspend bool
		jobs    string
		want    string // what is created, replaced and pruned
	}{
		{"beside another", "Allow", false, "8", "[c-9] [] []"},
		{"once for each time", "Replace", false, "9", "[] [] []"},
		{"suspended", "Allow", true, "", "[] [] []"},
		{"forbidden", "Forbid", false, "8", "[] [] []"},
		{"after one that has finished", "Forbid", false, "8:Failed", "[c-9] [] []"},
		{"beside one made by hand", "Forbid", false, "8:manual", "[c-9] [] []"},
		{"in place of those that are active", "Replace", false, "6:Complete 7 8", "[c-9] [c-7 c-8] []"},
		{"each outcome has its own history", "Allow", true, "1 2:Complete 3:Failed 4:Complete 5:Failed 6:Complete", "[] [] [c-3 c-2]"},
	} {
		cj := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Name: "c"}, Spec: batchv1.CronJobSpec{
			ConcurrencyPolicy: c.policy, Suspend: &c.suspend, SuccessfulJobsHistoryLimit: new(int32(2)), FailedJobsHistoryLimit: new(int32(1)),
		}}
		d := decide(cj, jobsOf(c.jobs), time.Unix(9*60, 0))
		if got := fmt.Sprint(names(d.create), names(d.replaced...), names(expired(cj, jobsOf(c.jobs))...)); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}
