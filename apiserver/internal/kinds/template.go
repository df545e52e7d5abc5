package kinds

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// validateWorkload checks the two halves of a workload's spec against each other. A controller whose selector missed
// its own pods would make new ones without end.
func validateWorkload(c check, kind string, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	c.at("selector").missingIf(selector == nil, "")
	validateSelector(c.at("selector"), strings.ToLower(strings.Replace(kind, "ReplicaSet", "Deployment", 1)), selector)
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		c.at("selector").invalid(selector, "invalid label selector")
		return
	}
	validateSelected(c.at("template"), parsed, template)
	validateTemplate(c.at("template"), template)
	validateKeepsRunning(c.at("template", "spec"), kind, &template.Spec)
}

func validateSelector(c check, kind string, selector *metav1.LabelSelector) {
	c.selector(selector)
	c.invalidIf(selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0, selector,
		"empty selector is invalid for "+kind)
}

func validateSelected(c check, selector labels.Selector, template *corev1.PodTemplateSpec) {
	if !selector.Matches(labels.Set(template.Labels)) {
		c.at("metadata", "labels").invalid(template.Labels, "`selector` does not match template `labels`")
	}
}

func validateTemplate(c check, template *corev1.PodTemplateSpec) {
	c.at("labels").labels(template.Labels)
	c.at("annotations").annotations(template.Annotations)
	validatePodSpec(c.at("spec"), &template.Spec)
	c.at("spec", "ephemeralContainers").
		forbiddenIf(len(template.Spec.EphemeralContainers) > 0, "ephemeral containers not allowed in pod template")
}

// validateKeepsRunning refuses pods that end by themselves. Those are what a Job is for.
func validateKeepsRunning(c check, kind string, spec *corev1.PodSpec) {
	oneOf(c.at("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways)
	if spec.ActiveDeadlineSeconds != nil {
		c.at("activeDeadlineSeconds").forbidden("activeDeadlineSeconds in " + kind + " is not Supported")
	}
}

func validateCounts(c check, replicas, ready, available int32) {
	notNegative(c.at("replicas"), replicas)
	notNegative(c.at("readyReplicas"), ready)
	notNegative(c.at("availableReplicas"), available)
	if ready > replicas {
		c.at("readyReplicas").invalid(ready, "cannot be greater than status.replicas")
	}
	if available > ready {
		c.at("availableReplicas").invalid(available, "cannot be greater than readyReplicas")
	}
}

func templateWarnings(template *corev1.PodTemplateSpec) []string {
	return podWarnings("spec.template.spec", &template.Spec)
}

// PodTemplateOf returns the pod template of a workload and its path there, or nil for another kind.
func PodTemplateOf(obj Object) (path string, template *corev1.PodTemplateSpec) {
	switch workload := obj.(type) {
	case *appsv1.DaemonSet:
		return "spec.template", &workload.Spec.Template
	case *appsv1.Deployment:
		return "spec.template", &workload.Spec.Template
	case *appsv1.ReplicaSet:
		return "spec.template", &workload.Spec.Template
	case *appsv1.StatefulSet:
		return "spec.template", &workload.Spec.Template
	case *batchv1.Job:
		return "spec.template", &workload.Spec.Template
	case *batchv1.CronJob:
		return "spec.jobTemplate.spec.template", &workload.Spec.JobTemplate.Spec.Template
	case *corev1.ReplicationController:
		return "spec.template", workload.Spec.Template
	case *corev1.PodTemplate:
		return "template", &workload.Template
	}
	return "", nil
}
