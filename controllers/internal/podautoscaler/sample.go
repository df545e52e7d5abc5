package podautoscaler

import (
	"errors"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/orrery-k8s/orrery/internal/pods"
	"github.com/orrery-k8s/orrery/internal/timing"
)

// A sample is a target's pods, and what they use.
type sample struct {
	pods    []*corev1.Pod
	usage   map[string]metricsv1beta1.PodMetrics // by the pod's name
	failure error                                // why there are no figures
}

// groups are the pods, by how far their figures can be trusted. Only the use of the ready ones is known.
type groups struct{ ready, unready, unmeasured total }

// A total is in thousandths of a core or a byte.
type total struct {
	pods            int64
	used, requested float64
}

func (t total) plus(other total) total {
	return total{t.pods + other.pods, t.used + other.used, t.requested + other.requested}
}

func (r *review) group(s sample, g gauge) (all groups, err error) {
	if s.failure != nil {
		return all, fmt.Errorf("unable to get metrics for resource %s: %w", g.resource, s.failure)
	}
	for _, pod := range s.pods {
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		one := total{pods: 1}
		if g.relative() {
			if one.requested, err = g.requestOf(pod); err != nil {
				return all, err
			}
		}
		switch used, measured := g.usageIn(s.usage[pod.Name]); {
		case pod.Status.Phase == corev1.PodPending || measured && g.resource == corev1.ResourceCPU && r.warmingUp(pod, s.usage[pod.Name]):
			all.unready = all.unready.plus(one)
		case !measured:
			all.unmeasured = all.unmeasured.plus(one)
		default:
			one.used = used
			all.ready = all.ready.plus(one)
		}
	}
	switch {
	case len(s.usage) == 0:
		err = fmt.Errorf("unable to get metrics for resource %s: no metrics returned from resource metrics API", g.resource)
	case all.ready.pods == 0:
		err = errors.New("did not receive metrics for targeted pods (pods might be unready)")
	case g.relative() && all.ready.requested == 0:
		err = fmt.Errorf("the pods request no %s", g.resource)
	}
	return all, err
}

// warmingUp reports whether a pod's use of CPU may still be that of starting, which says nothing about its load.
// A pod that was ready and no longer is does count, as it may well be overloaded.
func (r *review) warmingUp(pod *corev1.Pod, metrics metricsv1beta1.PodMetrics) bool {
	ready, started := pods.Condition(&pod.Status, corev1.PodReady), pod.Status.StartTime
	if ready.Type == "" || started == nil {
		return true
	}
	unready, since := ready.Status == corev1.ConditionFalse, ready.LastTransitionTime
	if r.now.Sub(started.Time) < r.clock.Of(timing.CPUWarmUp) {
		return unready || metrics.Timestamp.Sub(since.Time) < metrics.Window.Duration
	}
	return unready && since.Sub(started.Time) < r.clock.Of(timing.FirstReadiness)
}

func (g gauge) covers(container string) bool { return g.container == "" || g.container == container }

func (g gauge) requestOf(pod *corev1.Pod) (sum float64, _ error) {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return !pods.Sidecar(&c) })
	for _, container := range slices.Concat(pod.Spec.Containers, sidecars) {
		if request, has := container.Resources.Requests[g.resource]; g.covers(container.Name) {
			if sum += thousandths(request); !has {
				return 0, fmt.Errorf("missing request for %s in container %s of Pod %s", g.resource, container.Name, pod.Name)
			}
		}
	}
	return sum, nil
}

func (g gauge) usageIn(metrics metricsv1beta1.PodMetrics) (sum float64, measured bool) {
	for _, container := range metrics.Containers {
		if used, has := container.Usage[g.resource]; has && g.covers(container.Name) {
			sum, measured = sum+thousandths(used), true
		}
	}
	return sum, measured
}

// thousandths rounds up, and has room for any amount.
func thousandths(amount resource.Quantity) float64 {
	if approximate := 1000 * amount.AsApproximateFloat64(); approximate > math.MaxInt64/2 {
		return approximate
	}
	return float64(amount.MilliValue())
}
