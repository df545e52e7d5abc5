package kinds

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/internal/pods"
)

// Pod is a group of containers that run together on one node.
var Pod = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Pod"),
	Resource:         "pods",
	ShortNames:       []string{"po"},
	Categories:       []string{"all"},
	Namespaced:       true,
	Subresources:     []*Subresource{Attach, binding, Eviction, Exec, Log, PortForward, status},
	countsSpecs:      true,
	ReturnsDeleted:   true,
	Rules: rules[*corev1.Pod]{
		defaults:       pods.Default,
		onCreate:       startPod,
		onDelete:       podGracePeriod,
		validate:       validatePod,
		validateUpdate: validatePodUpdate,
		warnings:       func(p *corev1.Pod) []string { return podWarnings("spec", &p.Spec) },
		fields: map[string]func(*corev1.Pod) string{
			"spec.nodeName":            func(p *corev1.Pod) string { return p.Spec.NodeName },
			"spec.restartPolicy":       func(p *corev1.Pod) string { return string(p.Spec.RestartPolicy) },
			"spec.schedulerName":       func(p *corev1.Pod) string { return p.Spec.SchedulerName },
			"spec.serviceAccountName":  func(p *corev1.Pod) string { return p.Spec.ServiceAccountName },
			"spec.hostNetwork":         func(p *corev1.Pod) string { return strconv.FormatBool(p.Spec.HostNetwork) },
			"status.phase":             func(p *corev1.Pod) string { return string(p.Status.Phase) },
			"status.podIP":             func(p *corev1.Pod) string { return p.Status.PodIP },
			"status.nominatedNodeName": func(p *corev1.Pod) string { return p.Status.NominatedNodeName },
		},
		columns: podColumns,
	},
}

func startPod(pod *corev1.Pod) {
	for _, term := range pods.AffinityTerms(&pod.Spec) {
		narrowSelector(term, pod.Labels, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		narrowSelector(term, pod.Labels, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: pods.QOSClass(&pod.Spec)}
	if len(pod.Spec.SchedulingGates) > 0 {
		pods.SetCondition(&pod.Status, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonSchedulingGated,
			Message: "Scheduling is blocked due to non-empty scheduling gates",
		}, pod.CreationTimestamp.Time)
	}
}

// narrowSelector writes the pod's own values of some labels into the selector of an affinity term. With
// pod-template-hash, a new version's pods so take no notice of the old version's.
func narrowSelector(term pods.AffinityTerm, own map[string]string, keys []string, operator metav1.LabelSelectorOperator) {
	for _, key := range keys {
		if value, has := own[key]; has && term.LabelSelector != nil {
			term.LabelSelector.MatchExpressions = append(term.LabelSelector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
}

// podGracePeriod gives a pod time to shut down, if it has anything that could be running.
func podGracePeriod(pod *corev1.Pod, asked *int64) int64 {
	if pod.Spec.NodeName == "" || pods.Finished(pod) {
		return 0
	}
	seconds := ptr.Deref(asked, *pod.Spec.TerminationGracePeriodSeconds)
	if seconds < 0 {
		return 1
	}
	return min(seconds, maxGraceSeconds)
}

// maxGraceSeconds, about 68 years, keeps the deadline within what a timestamp can hold.
const maxGraceSeconds = 1<<31 - 1

func validatePod(c check, pod *corev1.Pod) {
	validatePodSpec(c.at("spec"), &pod.Spec)
	for i, container := range pod.Spec.Containers {
		if container.Image != strings.TrimSpace(container.Image) {
			c.at("spec", "containers").index(i).at("image").invalid(container.Image, "must not have leading or trailing whitespace")
		}
	}
	if pods.Mirror(pod) && pod.Spec.NodeName == "" {
		c.at("metadata", "annotations").key(corev1.MirrorPodAnnotationKey).
			invalid(pod.Annotations[corev1.MirrorPodAnnotationKey], "must set spec.nodeName if mirror pod annotation is set")
	}
	if pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0 {
		c.at("spec", "nodeName").forbidden("cannot be set until all schedulingGates have been cleared")
	}
}

// validatePodUpdate lets next to nothing change. That is why a Deployment replaces pods and never edits them.
func validatePodUpdate(c check, pod, old *corev1.Pod) {
	c.at("status", "qosClass").immutable(cmp.Or(pod.Status.QOSClass, old.Status.QOSClass), old.Status.QOSClass)
	if _, err := netip.ParseAddr(pod.Status.PodIP); err != nil && pod.Status.PodIP != "" {
		c.at("status", "podIPs").index(0).invalid(pod.Status.PodIP, "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)")
	}
	if key := corev1.MirrorPodAnnotationKey; pods.Mirror(pod) != pods.Mirror(old) || pod.Annotations[key] != old.Annotations[key] {
		c.at("metadata", "annotations").key(key).forbidden("may not add, remove or update mirror pod annotation")
	}
	c = c.at("spec")
	if len(pod.Spec.Containers) != len(old.Spec.Containers) {
		c.at("containers").forbidden("pod updates may not add or remove containers")
		return
	}
	if !withoutSeconds(pod.Spec.Tolerations).IsSuperset(withoutSeconds(old.Spec.Tolerations)) {
		c.at("tolerations").forbidden("existing toleration can not be modified except its tolerationSeconds")
	}
	for i, gate := range pod.Spec.SchedulingGates {
		if !slices.Contains(old.Spec.SchedulingGates, gate) {
			c.at("schedulingGates").index(i).at("name").
				forbidden(fmt.Sprintf("only deletion is allowed, but found new scheduling gate '%s'", gate.Name))
		}
	}
	if was, now := old.Spec.ActiveDeadlineSeconds, pod.Spec.ActiveDeadlineSeconds; was != nil && now == nil {
		c.at("activeDeadlineSeconds").invalid(now, "must not update from a positive integer to nil value")
	} else if was != nil && *now > *was {
		c.at("activeDeadlineSeconds").invalid(*now, "must be less than or equal to previous value")
	}
	if was, now := fixedPart(old), fixedPart(pod); !equality.Semantic.DeepEqual(was, now) {
		c.forbidden("pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`," +
			"`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations)," +
			"`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)\n" + diff.Diff(was, now))
	}
}

// fixedPart returns a pod's spec without the fields that may change.
func fixedPart(pod *corev1.Pod) *corev1.PodSpec {
	spec := pod.Spec.DeepCopy()
	spec.Tolerations, spec.SchedulingGates, spec.ActiveDeadlineSeconds = nil, nil, nil
	for container := range pods.Containers(spec) {
		container.Image = ""
	}
	return spec
}

func withoutSeconds(tolerations []corev1.Toleration) sets.Set[corev1.Toleration] {
	set := sets.New[corev1.Toleration]()
	for _, toleration := range tolerations {
		toleration.TolerationSeconds = nil
		set.Insert(toleration)
	}
	return set
}
