package kinds

import (
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
)

type autoscaler = autoscalingv2.HorizontalPodAutoscaler

// HorizontalPodAutoscaler sets the replicas of a workload, so that some measure of its pods stays near a target.
var HorizontalPodAutoscaler = &Kind{
	GroupVersionKind: autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"),
	Resource:         "horizontalpodautoscalers",
	ShortNames:       []string{"hpa"},
	Categories:       []string{"all"},
	Namespaced:       true,
	Subresources:     []*Subresource{status},
	Rules: rules[*autoscaler]{
		defaults: defaultAutoscaler,
		onCreate: func(a *autoscaler) { a.Status = autoscalingv2.HorizontalPodAutoscalerStatus{} },
		validate: validateAutoscaler,
		warnings: func(a *autoscaler) []string { return autoscalerGaps.warnings("spec", &a.Spec) },
		columns: []column[*autoscaler]{
			name[*autoscaler](),
			text("Reference", func(a *autoscaler) string { return a.Spec.ScaleTargetRef.Kind + "/" + a.Spec.ScaleTargetRef.Name }),
			text("Targets", showTargets),
			text("MinPods", func(a *autoscaler) string { return fmt.Sprint(*a.Spec.MinReplicas) }),
			number("MaxPods", func(a *autoscaler) int32 { return a.Spec.MaxReplicas }),
			number("Replicas", func(a *autoscaler) int32 { return a.Status.CurrentReplicas }),
			age[*autoscaler](),
		},
	},
}

const noAdapter = "nothing serves such metrics, so it does not scale down"

var autoscalerGaps = gaps{{"metrics.pods", noAdapter}, {"metrics.object", noAdapter}, {"metrics.external", noAdapter}}

func defaultAutoscaler(a *autoscaler) {
	orDefault(&a.Spec.MinReplicas, new(int32(1)))
	if len(a.Spec.Metrics) == 0 {
		a.Spec.Metrics = []autoscalingv2.MetricSpec{cpuTarget(80)}
	}
	if behavior := a.Spec.Behavior; behavior != nil {
		// Every 15 s it may add four pods or double them, whichever is more, and may remove them all.
		fourPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
		all := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
		behavior.ScaleUp, behavior.ScaleDown = scalingOr(behavior.ScaleUp, fourPods, all), scalingOr(behavior.ScaleDown, all)
		orDefault(&behavior.ScaleUp.StabilizationWindowSeconds, new(int32(0)))
	}
}

func cpuTarget(percent int32) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name:   corev1.ResourceCPU,
		Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &percent},
	}}
}

func scalingOr(scaling *autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) *autoscalingv2.HPAScalingRules {
	orDefault(&scaling, &autoscalingv2.HPAScalingRules{})
	orDefault(&scaling.SelectPolicy, new(autoscalingv2.MaxChangePolicySelect))
	if scaling.Policies == nil {
		scaling.Policies = policies
	}
	return scaling
}
