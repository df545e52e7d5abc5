package kubelet

import (
	"cmp"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/orrery-k8s/orrery/internal/pods"
)

// A simulated container uses nothing. These annotations say what a pod's first container is to seem to use.
const (
	cpuAnnotation    = "orrery.dev/cpu-usage"
	memoryAnnotation = "orrery.dev/memory-usage"
)

// imagine is measure for a simulated node. It reads the pods and not the runtime, whose copy of an annotation never changes.
func (k *kubelet) imagine() (usage pods.Usage) {
	now, window := metav1.Now(), metav1.Duration{Duration: leastWindow}
	var cores, bytes int64
	for _, pod := range k.pods.All() {
		metrics := metricsv1beta1.PodMetrics{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}, Timestamp: now, Window: window,
		}
		cpu, cpuOK := k.imagined(pod, cpuAnnotation)
		memory, memoryOK := k.imagined(pod, memoryAnnotation)
		for _, status := range pods.Statuses(&pod.Status) {
			if status.State.Running == nil || !cpuOK || !memoryOK {
				continue
			}
			used := amountsUsed(0, 0)
			if status.Name == pod.Spec.Containers[0].Name {
				used = amountsUsed(cpu.ScaledValue(resource.Nano), memory.Value())
				cores, bytes = cores+cpu.ScaledValue(resource.Nano), bytes+memory.Value()
			}
			metrics.Containers = append(metrics.Containers, metricsv1beta1.ContainerMetrics{Name: status.Name, Usage: used})
		}
		if metrics.Containers != nil {
			usage.Pods = append(usage.Pods, metrics)
		}
	}
	usage.Node = metricsv1beta1.NodeMetrics{Timestamp: now, Window: window, Usage: amountsUsed(cores, bytes)}
	return usage
}

// imagined reads one of the annotations. Its plain form keeps out amounts that no sum could hold.
func (k *kubelet) imagined(pod *corev1.Pod, annotation string) (resource.Quantity, bool) {
	text := cmp.Or(pod.Annotations[annotation], "0")
	if !plainAmounts[annotation].MatchString(text) {
		k.Events.Eventf(pod, corev1.EventTypeWarning, "InvalidUsage", "%s is %.20q: it takes an amount such as 250m or 64Mi", annotation, text)
		return resource.Quantity{}, false
	}
	return resource.MustParse(text), true
}

var plainAmounts = map[string]*regexp.Regexp{
	cpuAnnotation:    regexp.MustCompile(`^\d{1,6}(\.\d{1,3})?m?$`),
	memoryAnnotation: regexp.MustCompile(`^\d{1,12}$|^\d{1,6}(\.\d{1,3})?(k|M|G|Ki|Mi|Gi)$`),
}
