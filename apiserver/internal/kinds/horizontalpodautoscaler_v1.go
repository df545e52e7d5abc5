package kinds

import (
	"encoding/json"
	"maps"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/limits"
)

// HorizontalPodAutoscalerV1 is the same objects in the first version, whose only metric is the use of CPU.
var HorizontalPodAutoscalerV1 = &Kind{
	GroupVersionKind: autoscalingv1.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"),
	Resource:         "horizontalpodautoscalers",
	ShortNames:       []string{"hpa"},
	Categories:       []string{"all"},
	Namespaced:       true,
	Subresources:     []*Subresource{status},
	alias:            &alias{of: HorizontalPodAutoscaler, show: showAutoscaler, take: takeAutoscaler},
	Rules:            HorizontalPodAutoscaler.Rules,
}

// beyondV1 is what the first version has no field for. It travels in an annotation: otherwise an old client would
// erase it, just by reading an object and writing it back.
type beyondV1 struct {
	Metrics        []autoscalingv2.MetricSpec                       `json:"metrics,omitempty"`
	Behavior       *autoscalingv2.HorizontalPodAutoscalerBehavior   `json:"behavior,omitempty"`
	CurrentMetrics []autoscalingv2.MetricStatus                     `json:"currentMetrics,omitempty"`
	Conditions     []autoscalingv2.HorizontalPodAutoscalerCondition `json:"conditions,omitempty"`
}

const beyondV1Annotation = "orrery.dev/autoscaling-v2"

func showAutoscaler(stored Object) Object {
	a := stored.(*autoscaler)
	shown := &autoscalingv1.HorizontalPodAutoscaler{
		ObjectMeta: *a.ObjectMeta.DeepCopy(),
		Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv1.CrossVersionObjectReference(a.Spec.ScaleTargetRef),
			MinReplicas:    a.Spec.MinReplicas, MaxReplicas: a.Spec.MaxReplicas,
		},
		Status: autoscalingv1.HorizontalPodAutoscalerStatus{
			ObservedGeneration: a.Status.ObservedGeneration, LastScaleTime: a.Status.LastScaleTime,
			CurrentReplicas: a.Status.CurrentReplicas, DesiredReplicas: a.Status.DesiredReplicas,
		},
	}
	rest := beyondV1{Behavior: a.Spec.Behavior, CurrentMetrics: a.Status.CurrentMetrics, Conditions: a.Status.Conditions}
	for _, metric := range a.Spec.Metrics {
		if r := metric.Resource; r != nil && r.Name == corev1.ResourceCPU && r.Target.AverageUtilization != nil {
			orDefault(&shown.Spec.TargetCPUUtilizationPercentage, r.Target.AverageUtilization)
		} else {
			rest.Metrics = append(rest.Metrics, metric)
		}
	}
	for _, metric := range a.Status.CurrentMetrics {
		if r := metric.Resource; r != nil && r.Name == corev1.ResourceCPU {
			orDefault(&shown.Status.CurrentCPUUtilizationPercentage, r.Current.AverageUtilization)
		}
	}
	if text, _ := json.Marshal(rest); string(text) != "{}" {
		metav1.SetMetaDataAnnotation(&shown.ObjectMeta, beyondV1Annotation, string(text))
	}
	return shown
}

func takeAutoscaler(sent Object) Object {
	a := sent.(*autoscalingv1.HorizontalPodAutoscaler)
	var rest beyondV1
	// To the decoder of the body it was a mere string, so nobody has held it to the limits yet.
	text := []byte(a.Annotations[beyondV1Annotation])
	if limits.CheckJSON(text) != nil || limits.Defuse(text) != nil || json.Unmarshal(text, &rest) != nil {
		rest = beyondV1{}
	}
	if percent := a.Spec.TargetCPUUtilizationPercentage; percent != nil {
		rest.Metrics = append(rest.Metrics, cpuTarget(*percent))
	}
	taken := &autoscaler{
		ObjectMeta: a.ObjectMeta,
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference(a.Spec.ScaleTargetRef),
			MinReplicas:    a.Spec.MinReplicas, MaxReplicas: a.Spec.MaxReplicas, Metrics: rest.Metrics, Behavior: rest.Behavior,
		},
		Status: autoscalingv2.HorizontalPodAutoscalerStatus{
			ObservedGeneration: a.Status.ObservedGeneration, LastScaleTime: a.Status.LastScaleTime,
			CurrentReplicas: a.Status.CurrentReplicas, DesiredReplicas: a.Status.DesiredReplicas,
			CurrentMetrics: rest.CurrentMetrics, Conditions: rest.Conditions,
		},
	}
	taken.Annotations = maps.Clone(a.Annotations)
	delete(taken.Annotations, beyondV1Annotation)
	return taken
}
