package stats

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/orrery-k8s/orrery/internal/api/nodeutil"
	"github.com/orrery-k8s/orrery/internal/controller"
	"github.com/orrery-k8s/orrery/kubelet/internal/eviction"
)

// Simulated containers are measured like real ones. In addition, two annotations of a pod can replace what its first
// container appears to use. So a user can try an autoscaler or an eviction without a program that causes the load.

// usageAnnotation returns "orrery.dev/cpu-usage" or "orrery.dev/memory-usage".
func usageAnnotation(name corev1.ResourceName) string { return "orrery.dev/" + string(name) + "-usage" }

// applyAnnotations replaces measured usage. A pod with an invalid annotation is left out. It reads the pods and not the
// runtime, because the runtime's copy of an annotation never changes.
func (p *Provider) applyAnnotations(usage *nodeutil.Usage) {
	usage.Pods = slices.DeleteFunc(usage.Pods, func(metrics metricsv1beta1.PodMetrics) bool {
		pod := p.Pods.Get(controller.KeyOf(&metrics))
		if pod == nil {
			return false
		}
		annotated, isValid := p.annotatedUsage(pod)
		for _, container := range metrics.Containers {
			if container.Name == pod.Spec.Containers[0].Name {
				replaceUsage(container.Usage, usage.Node.Usage, annotated)
			}
		}
		return !isValid
	})
}

// replaceUsage gives a container new amounts, and changes its node's sums by the difference.
func replaceUsage(container, node, amounts corev1.ResourceList) {
	for name, amount := range amounts {
		sum := node[name]
		sum.Sub(container[name])
		sum.Add(amount)
		container[name], node[name] = amount, sum
	}
}

// annotatedUsage reads a pod's annotations. If one is not valid, it records an Event and returns false.
func (p *Provider) annotatedUsage(pod *corev1.Pod) (corev1.ResourceList, bool) {
	amounts := corev1.ResourceList{}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		text := pod.Annotations[usageAnnotation(name)]
		if text == "" {
			continue
		}
		amount, isValid := nodeutil.ParseAmount(name, text)
		if !isValid {
			p.Controller.Events.Eventf(pod, corev1.EventTypeWarning, "InvalidUsage",
				"%s is %.20q: it takes an amount such as 250m or 64Mi", usageAnnotation(name), text)
			return nil, false
		}
		amounts[name] = resourceList(amount.ScaledValue(resource.Nano), amount.Value())[name]
	}
	return amounts, true
}

// applyMemoryAnnotation replaces the memory usage that the eviction manager sees. It ignores an invalid annotation.
func applyMemoryAnnotation(pod *corev1.Pod, usage *eviction.Usage) {
	name := pod.Spec.Containers[0].Name
	measured, isRunning := usage.Containers[name]
	text := pod.Annotations[usageAnnotation(corev1.ResourceMemory)]
	if amount, isValid := nodeutil.ParseAmount(corev1.ResourceMemory, text); isValid && isRunning {
		usage.Total += amount.Value() - measured
		usage.Containers[name] = amount.Value()
	}
}
