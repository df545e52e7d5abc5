package podautoscaler

import (
	"fmt"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/orrery-k8s/orrery/internal/timing"
)

var start = time.Unix(1e9, 0)

const halfCPU = "{type: Resource, resource: {name: cpu, target: {averageUtilization: 50}}}"

func reviewOf(t *testing.T, spec string) *review {
	r := &review{autoscaler: &autoscalingv2.HorizontalPodAutoscaler{}, memory: &memory{}, now: start}
	for _, text := range []string{"{minReplicas: 1, maxReplicas: 20}", "{" + spec + "}"} {
		if err := yaml.UnmarshalStrict([]byte(text), &r.Spec); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// sampleOf reads "80 - 80:starting" as pods that request 100m, and use so many. "-" has no figures. All use 64Mi.
func sampleOf(text string) sample {
	s := sample{usage: map[string]metricsv1beta1.PodMetrics{}}
	for i, word := range strings.Fields(text) {
		used, trait, _ := strings.Cut(word, ":")
		started := metav1.NewTime(start.Add(-time.Hour))
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: started}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("p", i)}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}}
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("100m")}
		switch trait {
		case "starting":
			started.Time, ready.Status = start, corev1.ConditionFalse
		case "just-ready":
			started.Time, ready.LastTransitionTime.Time = start, start
		case "overloaded":
			ready.Status, ready.LastTransitionTime.Time = corev1.ConditionFalse, start
		case "deleted":
			pod.DeletionTimestamp = &started
		case "sidecar":
			pod.Spec.InitContainers = []corev1.Container{{Name: "side", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
		}
		pod.Status = corev1.PodStatus{StartTime: &started, Conditions: []corev1.PodCondition{ready}}
		if s.pods = append(s.pods, pod); used != "-" {
			usage := corev1.ResourceList{"cpu": resource.MustParse(used + "m"), "memory": resource.MustParse("64Mi")}
			s.usage[pod.Name] = metricsv1beta1.PodMetrics{
				Timestamp: metav1.NewTime(start), Window: metav1.Duration{Duration: time.Second},
				Containers: []metricsv1beta1.ContainerMetrics{{Name: "main", Usage: usage}},
			}
		}
	}
	return s
}

func TestRecommend(t *testing.T) {
	const external, memory = "{type: External, external: {}}", "{type: Resource, resource: {name: memory, target: {averageValue: 32Mi}}}"
	for _, c := range []struct{ name, metrics, pods, want string }{
		{"the rule of three", halfCPU, "150 150", "6"},
		{"rounds up", halfCPU, "30 30 30", "2"},
		{"within the tolerance", halfCPU, "55 55", "2"},
		{"just beyond it", halfCPU, "56 56", "3"},
		{"pods that are starting are help on its way", halfCPU, "150 900:starting 900:just-ready", "3"},
		{"and may be more than enough", halfCPU, "60 -:starting -:starting", "3"},
		{"one that was ready counts", halfCPU, "50 250:overloaded", "6"},
		{"one that is leaving does not", halfCPU, "50 900:deleted", "2"},
		{"on the way down a silent pod is busy", halfCPU, "10 10 10 -", "3"},
		{"on the way up it is idle", halfCPU, "200 -", "4"},
		{"memory needs no request and no warm-up", memory, "0 0:starting", "4"},
		{"the most demanding metric wins", halfCPU + "," + memory, "10 10", "4"},
		{"with one unknown it goes up", halfCPU + "," + external, "100 100", "4"},
		{"but not down", halfCPU + "," + external, "10 10", "FailedGetExternalMetric: metrics of the type External need an adapter, and Orrery has none"},
		{"a sidecar needs a request too", halfCPU, "50:sidecar", "FailedGetResourceMetric: failed to get cpu utilization: missing request for cpu in container side of Pod p0"},
		{"unless one container is named", "{type: ContainerResource, containerResource: {name: cpu, container: main, target: {averageUtilization: 50}}}", "100:sidecar", "2"},
		{"none is ready", halfCPU, "50:starting", "FailedGetResourceMetric: failed to get cpu utilization: did not receive metrics for targeted pods (pods might be unready)"},
	} {
		r, s := reviewOf(t, "metrics: ["+c.metrics+"]"), sampleOf(c.pods)
		best, ok := r.recommend(int64(len(s.pods)), func() (sample, error) { return s, nil })
		got := fmt.Sprint(best.pods)
		if !ok {
			got = r.warnings[0].Reason + ": " + r.warnings[0].Message
		}
		if got != c.want {
			t.Errorf("%s: got %s\n%s", c.name, got, strings.Join(r.workings, "\n"))
		}
	}
}

// TestOverTime has an autoscaler look once a minute at a load that its pods share. Each 50m of it calls for one pod.
func TestOverTime(t *testing.T) {
	behavior := func(up, down string) string {
		return "behavior: {scaleUp: {selectPolicy: " + up + "}, scaleDown: {stabilizationWindowSeconds: 0, selectPolicy: " + down + "}}"
	}
	const (
		free = "Max, policies: [{type: Pods, value: 99, periodSeconds: 1}]"
		both = ", policies: [{type: Pods, value: 2, periodSeconds: 120}, {type: Percent, value: 50, periodSeconds: 120}]"
	)
	paused := timing.Clock{PausedBetween: func(from, until time.Time) time.Duration { return min(until.Sub(from), 2*time.Minute) }}
	for _, c := range []struct {
		name, spec string
		clock      timing.Clock
		from       int32
		load       []int
		want       string
	}{
		{"at most doubling, up to the maximum", "", timing.Clock{}, 1, []int{9000, 9000, 9000, 9000}, "[4 8 16 20]"},
		{"down after five minutes", "", timing.Clock{}, 8, []int{0, 200, 0, 0, 0, 0, 0}, "[8 8 8 8 8 4 1]"},
		{"sooner at speed", "", timing.Clock{Speed: 5}, 8, []int{0, 0}, "[8 1]"},
		{"later after a pause", "", paused, 8, []int{0, 0, 0, 0, 0, 0, 0, 0}, "[8 8 8 8 8 8 8 1]"},
		{"a window on the way up ignores a spike", behavior(free+", stabilizationWindowSeconds: 90", free), timing.Clock{}, 2, []int{100, 400, 100, 400, 400}, "[2 2 2 2 8]"},
		{"the bolder policy", behavior("Max"+both, free), timing.Clock{}, 2, []int{9000, 9000, 9000, 9000, 9000}, "[4 4 6 6 9]"},
		{"the more careful policy", behavior(free, "Min"+both), timing.Clock{}, 5, []int{0, 0, 0}, "[3 3 1]"},
		{"never down", behavior(free, "Disabled"), timing.Clock{}, 5, []int{0, 500, 0}, "[5 10 10]"},
	} {
		r, current := reviewOf(t, "metrics: ["+halfCPU+"], "+c.spec), c.from
		var got []int32
		for minute, load := range c.load {
			r.now, r.clock = start.Add(time.Duration(minute)*time.Minute), c.clock
			s := sampleOf(strings.Repeat(fmt.Sprint(load/int(current), " "), int(current)))
			if desired, _ := r.decide(current, func() (sample, error) { return s, nil }); desired != current {
				r.rescaled(current, desired)
				current = desired
			}
			got = append(got, current)
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
