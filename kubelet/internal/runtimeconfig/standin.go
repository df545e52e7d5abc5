package runtimeconfig

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/internal/node/cri"
	"github.com/orrery-k8s/orrery/kubelet/internal/podspec"
	"github.com/orrery-k8s/orrery/kubelet/internal/podstate"
)

// annotateForStandIn tells the simulated runtime what the pod expects of an image that the runtime does not know. A real
// runtime needs none of this, because it runs the image's own program.
func annotateForStandIn(annotations map[string]string, c Container) {
	if cri.StandInNotice(c.Image) == "" {
		return
	}
	if runsToCompletion(c.Pod, c.Spec) {
		annotations[cri.TaskAnnotation] = "true"
	}
	ofContainer := ptr.Deref(c.Spec.SecurityContext, corev1.SecurityContext{})
	if ptr.Deref(cmp.Or(ofContainer.RunAsNonRoot, c.Pod.Spec.SecurityContext.RunAsNonRoot), false) {
		annotations[cri.NonRootAnnotation] = "true"
	}
}

// runsToCompletion guesses whether a container's program is meant to exit. Outside of a Job, a container with a port or a
// probe is a server even if it is never restarted.
func runsToCompletion(pod *corev1.Pod, container *corev1.Container) bool {
	if podstate.RestartPolicy(pod, container) == corev1.RestartPolicyAlways {
		return false
	}
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "Job" || podspec.IsInitContainer(pod, container.Name) {
		return true
	}
	return len(container.Ports) == 0 && cmp.Or(container.ReadinessProbe, container.LivenessProbe, container.StartupProbe) == nil
}
