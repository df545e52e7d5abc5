package kinds

import (
	"fmt"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

func validateJob(c check, job *batchv1.Job) {
	noNegativeCounts(c.at("status"), job.Status)
	validateGeneratedSelector(c, job)
	spec := c.at("spec")
	validateJobSpec(spec, &job.Spec)
	spec.at("selector").missingIf(job.Spec.Selector == nil, "")
	spec.at("selector").selector(job.Spec.Selector)
	if selector, err := metav1.LabelSelectorAsSelector(job.Spec.Selector); err == nil {
		validateSelected(spec.at("template"), selector, &job.Spec.Template)
	}
	if count := ptr.Deref(job.Spec.Completions, 0); indexed(&job.Spec) && count > 0 {
		host := fmt.Sprint(job.Name, "-", count-1)
		c.at("metadata", "name").invalidIf(len(validation.IsDNS1123Label(host)) > 0, job.Name,
			"will not able to create pod with invalid DNS label: "+host)
	}
}

// validateGeneratedSelector refuses labels and selectors that get in the way of those that startJob adds.
func validateGeneratedSelector(c check, job *batchv1.Job) {
	if *job.Spec.ManualSelector || job.Spec.Selector == nil {
		return
	}
	own, have := jobLabels(job), job.Spec.Template.Labels
	for _, key := range slices.Sorted(maps.Keys(own)) {
		c := c.at("spec", "template", "metadata", "labels").key(key)
		value, has := have[key]
		c.missingIf(!has, "must be '"+own[key]+"'")
		c.invalidIf(has && value != own[key], have, "must be '"+own[key]+"'")
	}
	if selector, err := metav1.LabelSelectorAsSelector(job.Spec.Selector); err == nil {
		c.at("spec", "selector").invalidIf(!selector.Matches(own), job.Spec.Selector, "`selector` not auto-generated")
	}
}

func indexed(spec *batchv1.JobSpec) bool {
	return ptr.Equal(spec.CompletionMode, new(batchv1.IndexedCompletion))
}

// validateJobSpec also checks the template in a CronJob, where nothing has its default yet.
func validateJobSpec(c check, spec *batchv1.JobSpec) {
	noNegativeCounts(c, spec)
	c.at("backoffLimitPerIndex").
		missingIf(spec.MaxFailedIndexes != nil && spec.BackoffLimitPerIndex == nil, "when maxFailedIndexes is specified")
	if manager := spec.ManagedBy; manager != nil {
		c.add(validation.IsDomainPrefixedPath(c.at("managedBy").path, *manager)...)
		c.at("managedBy").noLongerThan(len(*manager), 63)
	}
	oneOfIfSet(c.at("completionMode"), spec.CompletionMode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
	validateIndexes(c, spec)
	replacements := []batchv1.PodReplacementPolicy{batchv1.Failed, batchv1.TerminatingOrFailed}
	if spec.PodFailurePolicy != nil {
		validateFailurePolicy(c.at("podFailurePolicy", "rules"), spec)
		replacements = replacements[:1]
	}
	oneOfIfSet(c.at("podReplacementPolicy"), spec.PodReplacementPolicy, replacements...)
	validateTemplate(c.at("template"), &spec.Template)
	switch c, policy := c.at("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy; policy {
	case corev1.RestartPolicyAlways: // the default, so most likely the user left it out
		c.missing(`valid values: "OnFailure", "Never"`)
	case corev1.RestartPolicyOnFailure:
		c.invalidIf(spec.PodFailurePolicy != nil, policy, `only "Never" is supported when podFailurePolicy is specified`)
	default:
		oneOf(c, policy, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	}
}

// validateIndexes checks what only a Job with numbered pods may have.
func validateIndexes(c check, spec *batchv1.JobSpec) {
	if !indexed(spec) {
		const why = "requires indexed completion mode"
		if ptr.Deref(spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.NonIndexedCompletion {
			c.at("backoffLimitPerIndex").invalidIf(spec.BackoffLimitPerIndex != nil, spec.BackoffLimitPerIndex, why)
			c.at("maxFailedIndexes").invalidIf(spec.MaxFailedIndexes != nil, spec.MaxFailedIndexes, why)
		}
		c.at("successPolicy").invalidIf(spec.SuccessPolicy != nil, spec.SuccessPolicy, why)
		return
	}
	c.at("completions").missingIf(spec.Completions == nil, "when completion mode is Indexed")
	c.at("parallelism").invalidIf(ptr.Deref(spec.Parallelism, 0) > 100_000, spec.Parallelism,
		"must be less than or equal to 100000 when completion mode is Indexed")
	c.at("maxFailedIndexes").
		invalidIf(ptr.Deref(spec.MaxFailedIndexes, 0) > 100_000, spec.MaxFailedIndexes, "must be less than or equal to 100000")
	if ptr.Deref(spec.Completions, 0) > 100_000 && spec.BackoffLimitPerIndex != nil { // the list of failed indexes must fit into the status
		const why = "must be less than or equal to 10000 when completions are above 100000 and used with backoff limit per index"
		c.at("maxFailedIndexes").missingIf(spec.MaxFailedIndexes == nil, "must be specified when completions is above 100000")
		c.at("maxFailedIndexes").invalidIf(ptr.Deref(spec.MaxFailedIndexes, 0) > 10_000, spec.MaxFailedIndexes, why)
		c.at("parallelism").invalidIf(ptr.Deref(spec.Parallelism, 0) > 10_000, spec.Parallelism, why)
	}
	if limit := spec.MaxFailedIndexes; limit != nil && spec.Completions != nil {
		c.at("maxFailedIndexes").invalidIf(*limit > *spec.Completions, *limit, "must be less than or equal to completions")
	}
	if spec.SuccessPolicy != nil && spec.Completions != nil {
		validateSuccessPolicy(c.at("successPolicy", "rules"), spec.SuccessPolicy.Rules, *spec.Completions)
	}
}

func validateJobUpdate(c check, job, old *batchv1.Job) {
	c, now, was := c.at("spec"), &job.Spec, &old.Spec
	if !indexed(now) {
		c.at("completions").immutable(now.Completions, was.Completions)
	} else if now.Completions != nil && !ptr.Equal(now.Completions, was.Completions) {
		c.at("completions").
			invalidIf(*now.Completions != *now.Parallelism, now.Completions, "can only be modified in tandem with spec.parallelism")
	}
	c.at("selector").immutable(now.Selector, was.Selector)
	template := was.Template.DeepCopy()
	if *was.Suspend && old.Status.StartTime == nil { // until it starts, a queue may still decide where its pods go
		to, from := &template.Spec, now.Template.Spec.DeepCopy()
		template.Labels, template.Annotations = now.Template.Labels, now.Template.Annotations
		to.NodeSelector, to.Tolerations, to.SchedulingGates = from.NodeSelector, from.Tolerations, from.SchedulingGates
		if sameBesideNodeAffinity(to.Affinity, from.Affinity) {
			to.Affinity = from.Affinity
		}
	}
	c.at("template").immutable(now.Template, *template)
	c.at("completionMode").immutable(now.CompletionMode, was.CompletionMode)
	c.at("podFailurePolicy").immutable(now.PodFailurePolicy, was.PodFailurePolicy)
	c.at("backoffLimitPerIndex").immutable(now.BackoffLimitPerIndex, was.BackoffLimitPerIndex)
	c.at("managedBy").immutable(now.ManagedBy, was.ManagedBy)
	c.at("successPolicy").immutable(now.SuccessPolicy, was.SuccessPolicy)
}

func sameBesideNodeAffinity(a, b *corev1.Affinity) bool {
	one, other := ptr.Deref(a, corev1.Affinity{}), ptr.Deref(b, corev1.Affinity{})
	one.NodeAffinity = other.NodeAffinity
	return equality.Semantic.DeepEqual(one, other)
}
