package stats

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/kubelet/internal/eviction"
	"github.com/orrery-k8s/orrery/kubelet/internal/podstate"
)

// sampleAt returns a sample from the milliseconds of CPU that each container has used. An ID's first letter names the pod.
func sampleAt(at time.Duration, used map[string]uint64) sample {
	r := sample{at: time.Time{}.Add(at), containers: map[string]*runtimeapi.ContainerStats{}}
	for id, milliseconds := range used {
		r.containers[id] = &runtimeapi.ContainerStats{
			Attributes: &runtimeapi.ContainerAttributes{Id: id, Labels: map[string]string{podstate.PodUIDLabel: id[:1], podstate.ContainerNameLabel: id}},
			Cpu:        &runtimeapi.CpuUsage{Timestamp: int64(at), UsageCoreNanoSeconds: &runtimeapi.UInt64Value{Value: milliseconds * 1e6}},
			Memory:     &runtimeapi.MemoryUsage{WorkingSetBytes: &runtimeapi.UInt64Value{Value: 1 << 20}},
		}
	}
	return r
}

func TestComputeUsage(t *testing.T) {
	type used = map[string]uint64
	first := sampleAt(0, used{"a1": 1000})
	for want, samples := range map[string][]sample{
		"node 0 1Mi, incomplete":               {first},
		"node 0 2Mi, incomplete":               {first, sampleAt(time.Second/2, used{"a1": 1500, "b1": 0})},
		"node 250m 1Mi, a1 250m over 4s":       {first, sampleAt(time.Second, used{"a1": 2000}), sampleAt(4*time.Second, used{"a1": 2000})},
		"node 500m 2Mi, incomplete":            {first, sampleAt(2*time.Second, used{"a1": 2000, "a2": 9000})},
		"node 0 1Mi, a1 0 over 2s":             {first, sampleAt(2*time.Second, used{"a1": 0})},
		"node 1 2Mi, a1 1 over 1s, incomplete": {first, sampleAt(time.Second, used{"a1": 2000, "b1": 50})},
	} {
		usage, complete := computeUsage(samples)
		got := fmt.Sprint("node ", usage.Node.Usage.Cpu(), " ", usage.Node.Usage.Memory())
		for _, pod := range usage.Pods {
			got += fmt.Sprint(", ", pod.Containers[0].Name, " ", pod.Containers[0].Usage.Cpu(), " over ", pod.Window.Duration)
		}
		if !complete {
			got += ", incomplete"
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestReplaceUsage(t *testing.T) {
	container, node := resourceList(5e6, 3<<20), resourceList(105e6, 10<<20)
	replaceUsage(container, node, corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m")})
	if got, want := fmt.Sprint(container.Cpu(), container.Memory(), node.Cpu(), node.Memory()), "250m 3Mi 350m 10Mi"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestApplyMemoryAnnotation(t *testing.T) {
	for annotation, want := range map[string]string{"": "30 10", "nonsense": "30 10", "0": "20 0", "1Ki": "1044 1024"} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "first"}, {Name: "second"}}}}
		pod.Annotations = map[string]string{"orrery.dev/memory-usage": annotation}
		usage := eviction.Usage{Total: 30, Containers: map[string]int64{"first": 10, "second": 20}}
		applyMemoryAnnotation(pod, &usage)
		if got := fmt.Sprint(usage.Total, usage.Containers["first"]); got != want {
			t.Errorf("with %q: got %q, want %q", annotation, got, want)
		}
	}
}
