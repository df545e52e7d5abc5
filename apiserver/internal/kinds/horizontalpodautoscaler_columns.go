package kinds

import (
	"cmp"
	"fmt"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

func showTargets(a *autoscaler) string {
	var shown []string
	for i, metric := range a.Spec.Metrics {
		var now autoscalingv2.MetricStatus
		if i < len(a.Status.CurrentMetrics) {
			now = a.Status.CurrentMetrics[i]
		}
		shown = append(shown, showMetric(metric, measured(now)))
	}
	if len(shown) > 2 {
		return fmt.Sprintf("%s + %d more...", strings.Join(shown[:2], ", "), len(shown)-2)
	}
	return strings.Join(shown, ", ")
}

func showMetric(metric autoscalingv2.MetricSpec, now autoscalingv2.MetricValueStatus) string {
	switch {
	case metric.Resource != nil:
		return string(metric.Resource.Name) + ": " + showProgress(now, metric.Resource.Target, "")
	case metric.ContainerResource != nil:
		return string(metric.ContainerResource.Name) + ": " + showProgress(now, metric.ContainerResource.Target, "")
	case metric.Pods != nil:
		return showProgress(now, metric.Pods.Target, "")
	case metric.Object != nil:
		return showProgress(now, metric.Object.Target, " (avg)")
	}
	return showProgress(now, metric.External.Target, " (avg)")
}

func measured(status autoscalingv2.MetricStatus) (now autoscalingv2.MetricValueStatus) {
	return cmp.Or(
		ptr.Deref(status.Resource, autoscalingv2.ResourceMetricStatus{}).Current,
		ptr.Deref(status.ContainerResource, autoscalingv2.ContainerResourceMetricStatus{}).Current,
		ptr.Deref(status.Pods, autoscalingv2.PodsMetricStatus{}).Current,
		ptr.Deref(status.Object, autoscalingv2.ObjectMetricStatus{}).Current,
		ptr.Deref(status.External, autoscalingv2.ExternalMetricStatus{}).Current)
}

func showProgress(now autoscalingv2.MetricValueStatus, target autoscalingv2.MetricTarget, averageMark string) string {
	amount := func(q *resource.Quantity) string {
		if q == nil {
			return orUnknown("")
		}
		return q.String()
	}
	switch {
	case target.AverageValue != nil:
		return amount(now.AverageValue) + "/" + amount(target.AverageValue) + averageMark
	case target.AverageUtilization == nil || averageMark != "":
		return amount(now.Value) + "/" + amount(target.Value)
	case now.AverageUtilization == nil:
		return fmt.Sprintf("<unknown>/%d%%", *target.AverageUtilization)
	}
	return fmt.Sprintf("%d%%/%d%%", *now.AverageUtilization, *target.AverageUtilization)
}
