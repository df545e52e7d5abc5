package scheduler

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/yaml"
)

func parse[T any](t testing.TB, into *T, text string) *T {
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		t.Fatal(err)
	}
	return into
}

// clusterOf makes nodes a, b, ... with 4 CPUs and 8 GiB each, and then applies a YAML to each.
func clusterOf(t testing.TB, nodes ...string) *cluster {
	c := newCluster()
	for i, text := range nodes {
		node := parse(t, parse(t, &corev1.Node{}, "status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}"), text)
		node.Name = string(rune('a' + i))
		c.setNode(node.Name, node)
	}
	return c
}

func podOf(t testing.TB, spec string, owner types.UID) *corev1.Pod {
	pod := &corev1.Pod{Spec: *parse(t, &corev1.PodSpec{Containers: []corev1.Container{{}}}, spec)}
	pod.UID = uuid.NewUUID()
	if pod.Name = string(pod.UID); owner != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{UID: owner, Controller: new(true)}}
	}
	return pod
}

func requests(amounts string) string {
	return "containers: [{resources: {requests: {" + amounts + "}}}]"
}

func TestChoice(t *testing.T) {
	const tainted, cordoned = "spec: {taints: [{key: k, value: v, effect: NoSchedule}]}", "spec: {unschedulable: true}"
	for _, c := range []struct {
		pod   string
		nodes []string
		want  string // a node, or why there is none
	}{
		{"", nil, "no nodes available to schedule pods"},
		{"", []string{"", ""}, "a"},
		{"", []string{tainted, cordoned}, "0/2 nodes are available: 1 node(s) had untolerated taint {k: v}, 1 node(s) were unschedulable."},
		{"tolerations: [{operator: Exists}]", []string{cordoned}, "a"},
		{"tolerations: [{key: k, value: other}]", []string{tainted, ""}, "b"},
		{"", []string{"spec: {taints: [{key: k, effect: PreferNoSchedule}]}", "status: {allocatable: {cpu: 1}}"}, "b"},
		{"nodeSelector: {disk: ssd}", []string{"", "metadata: {labels: {disk: ssd}}"}, "b"},
		{requests("cpu: 4"), []string{""}, "a"},
		{requests("cpu: 4001m, memory: 9Gi"), []string{"", ""}, "0/2 nodes are available: 2 Insufficient cpu, 2 Insufficient memory."},
		{requests("cpu: 1e30"), []string{""}, "0/1 nodes are available: 1 Insufficient cpu."},
		{requests("example.com/gpu: 1"), []string{"", "status: {allocatable: {example.com/gpu: 1}}"}, "b"},
		{requests("cpu: 1"), []string{"", "status: {allocatable: {cpu: 16}}"}, "b"},
		{"", []string{"status: {allocatable: {pods: 0}}"}, "0/1 nodes are available: 1 Too many pods."},
	} {
		choice, _ := clusterOf(t, c.nodes...).place(podOf(t, c.pod, ""))
		if choice.node != c.want && (choice.node != "" || choice.why.Sentence != c.want) {
			t.Errorf("pod %q on %q: got %+v, want %s", c.pod, c.nodes, choice, c.want)
		}
	}
}

func TestReplicasSpreadEvenOntoASmallerNode(t *testing.T) {
	c, got := clusterOf(t, "status: {allocatable: {cpu: 64}}", "", ""), ""
	for range 6 {
		choice, _ := c.place(podOf(t, requests("cpu: 100m"), "owner"))
		got += choice.node
	}
	if got != "abcabc" {
		t.Errorf("got %s", got)
	}
}

func TestADecisionCountsBeforeItIsStored(t *testing.T) {
	c := clusterOf(t, "")
	first, second := podOf(t, requests("cpu: 3"), ""), podOf(t, requests("cpu: 3"), "")
	c.place(first)
	if _, again := c.place(first); again {
		t.Error("one pod was placed twice")
	}
	if choice, _ := c.place(second); choice.node != "" {
		t.Fatal("two pods were given the same CPU")
	}
	if woken := c.unassume(first); len(woken) != 1 || woken[0].Name != second.Name {
		t.Fatalf("a failed binding woke %v", woken)
	}
	c.place(second)
	bound := second.DeepCopy()
	bound.Spec.NodeName = "a"
	c.addPod(bound)
	c.unassume(second) // its answer was lost, but the binding was stored
	if got := c.node("a").requested[corev1.ResourceCPU]; got != 3000 {
		t.Errorf("%d millicores are requested", got)
	}
}

func BenchmarkDecision(b *testing.B) {
	for _, nodes := range []int{2, 200} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			c, pod := clusterOf(b, make([]string, nodes)...), newPodInfo(podOf(b, requests("cpu: 10m"), "owner"))
			for b.Loop() {
				schedulePod(pod, c.nodes)
			}
		})
	}
}
