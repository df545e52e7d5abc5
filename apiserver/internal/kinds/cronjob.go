package kinds

import (
	"strings"
	"time"
	_ "time/tzdata" // so that a time zone is valid or not, whatever the host has installed

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

type cronJob = batchv1.CronJob

// CronJob asks for a Job at set times.
var CronJob = &Kind{
	GroupVersionKind: batchv1.SchemeGroupVersion.WithKind("CronJob"),
	Resource:         "cronjobs",
	ShortNames:       []string{"cj"},
	Categories:       []string{"all"},
	Namespaced:       true,
	countsSpecs:      true,
	Subresources:     []*Subresource{status},
	Rules: rules[*cronJob]{
		defaults: func(cj *cronJob) {
			orDefault(&cj.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
			orDefault(&cj.Spec.Suspend, new(false))
			orDefault(&cj.Spec.SuccessfulJobsHistoryLimit, new(int32(3)))
			orDefault(&cj.Spec.FailedJobsHistoryLimit, new(int32(1)))
			defaultJobTemplate(&cj.Spec.JobTemplate.Spec)
		},
		onCreate: func(cj *cronJob) { cj.Status = batchv1.CronJobStatus{} },
		validate: validateCronJob,
		warnings: func(cj *cronJob) []string { return jobWarnings("spec.jobTemplate.spec", &cj.Spec.JobTemplate.Spec) },
		columns: append([]column[*cronJob]{
			name[*cronJob](),
			text("Schedule", func(cj *cronJob) string { return cj.Spec.Schedule }),
			text("Timezone", func(cj *cronJob) string { return ptr.Deref(cj.Spec.TimeZone, orNone("")) }),
			text("Suspend", func(cj *cronJob) string {
				if *cj.Spec.Suspend {
					return "True"
				}
				return "False"
			}),
			number("Active", func(cj *cronJob) int { return len(cj.Status.Active) }),
			text("Last Schedule", func(cj *cronJob) string {
				if cj.Status.LastScheduleTime == nil {
					return orNone("")
				}
				return since(cj.Status.LastScheduleTime.Time)
			}),
			age[*cronJob](),
		}, templateColumns(func(cj *cronJob) (*metav1.LabelSelector, *corev1.PodTemplateSpec) {
			return cj.Spec.JobTemplate.Spec.Selector, &cj.Spec.JobTemplate.Spec.Template
		})...),
	},
}

func validateCronJob(c check, cj *cronJob) {
	// Its Jobs' names are 11 characters longer, and must fit into a label.
	c.at("metadata", "name").invalidIf(len(cj.Name) > 52, cj.Name, "must be no more than 52 characters")
	c, spec := c.at("spec"), &cj.Spec
	if c := c.at("schedule"); strings.Contains(spec.Schedule, "TZ") {
		c.invalid(spec.Schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead")
	} else if c.required(spec.Schedule) {
		if _, err := cron.ParseStandard(spec.Schedule); err != nil {
			c.invalid(spec.Schedule, err.Error())
		}
	}
	noNegativeCounts(c, spec)
	followsIfGiven(c.at("timeZone"), spec.TimeZone, isTimeZone)
	oneOf(c.at("concurrencyPolicy"), spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	c, job := c.at("jobTemplate", "spec"), &spec.JobTemplate.Spec
	validateJobSpec(c, job)
	c.at("selector").invalidIf(job.Selector != nil, job.Selector, "`selector` will be auto-generated")
	if ptr.Deref(job.ManualSelector, false) {
		oneOf(c.at("manualSelector"), "true", "nil", "false")
	}
}

func isTimeZone(zone string) []string {
	switch _, err := time.LoadLocation(zone); {
	case zone == "":
		return []string{"timeZone must be nil or non-empty string"}
	case zone == "Local": // Go's word for the server's own zone
		return []string{"timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones"}
	case err != nil:
		return []string{"unknown time zone " + zone}
	}
	return nil
}
