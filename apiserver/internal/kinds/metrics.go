package kinds

import (
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

type (
	nodeMetrics = metricsv1beta1.NodeMetrics
	podMetrics  = metricsv1beta1.PodMetrics
)

// Measured are the kinds that are read off the kubelets. Nothing of them is stored, so they are not among All.
var Measured = []*Kind{NodeMetrics, PodMetrics}

func init() { utilruntime.Must(metricsv1beta1.AddToScheme(scheme.Scheme)) }

// NodeMetrics is what a node uses.
var NodeMetrics = &Kind{
	GroupVersionKind: metricsv1beta1.SchemeGroupVersion.WithKind("NodeMetrics"),
	Resource:         "nodes",
	Rules: rules[*nodeMetrics]{columns: []column[*nodeMetrics]{
		name[*nodeMetrics](),
		text("cpu", func(m *nodeMetrics) string { return m.Usage.Cpu().String() }),
		text("memory", func(m *nodeMetrics) string { return m.Usage.Memory().String() }),
		text("Window", func(m *nodeMetrics) string { return m.Window.Duration.String() }),
	}},
}

// PodMetrics is what each of a pod's containers uses.
var PodMetrics = &Kind{
	GroupVersionKind: metricsv1beta1.SchemeGroupVersion.WithKind("PodMetrics"),
	Resource:         "pods",
	Namespaced:       true,
	Rules: rules[*podMetrics]{columns: []column[*podMetrics]{
		name[*podMetrics](),
		podUsage(corev1.ResourceCPU),
		podUsage(corev1.ResourceMemory),
		text("Window", func(m *podMetrics) string { return m.Window.Duration.String() }),
	}},
}

func podUsage(name corev1.ResourceName) column[*podMetrics] {
	return text(string(name), func(m *podMetrics) string {
		total := corev1.ResourceList{}[name]
		for _, container := range m.Containers {
			total.Add(container.Usage[name])
		}
		return total.String()
	})
}

// IsMeasured reports whether the kind is one of Measured.
func (k *Kind) IsMeasured() bool { return k.Group == metricsv1beta1.GroupName }
