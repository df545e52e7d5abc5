package attachdetach

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// nodeOf makes a node from words that say how it is.
func nodeOf(name, words string) *corev1.Node {
	node := &corev1.Node{}
	if node.Name = name; strings.Contains(words, "attached") {
		node.Status.VolumesAttached = []corev1.AttachedVolume{{Name: "disk"}}
	}
	if strings.Contains(words, "used") {
		node.Status.VolumesInUse = []corev1.UniqueVolumeName{"disk"}
	}
	if !strings.Contains(words, "lost") {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	if strings.Contains(words, "out-of-service") {
		node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService}}
	}
	return node
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		a, pods         string // how the node a is, and the node of each pod
		shared, overdue bool
		want            string
	}{
		{"", "ba", false, false, "attach b"},
		{"attached", "aa", false, false, ""},
		{"attached", "ab", false, false, "blocked"},
		{"attached used", "ab", true, false, "attach b"},
		{"attached", "b", false, false, "detach a"},
		{"attached used", "b", false, true, "blocked"},
		{"attached used lost", "b", false, false, "blocked"},
		{"attached used lost", "b", false, true, "detach a"},
		{"attached used lost", "ab", false, true, "blocked"},
		{"attached used lost out-of-service", "b", false, false, "detach a"},
		{"", "z", false, false, ""},
	} {
		d := disk{name: "disk", shared: c.shared, nodes: []*corev1.Node{nodeOf("a", c.a), nodeOf("b", "")}}
		for _, node := range c.pods {
			d.pods = append(d.pods, &corev1.Pod{Spec: corev1.PodSpec{NodeName: string(node)}})
		}
		got := ""
		switch next := d.decide(map[bool][]string{true: {"a"}}[c.overdue]); {
		case next.attach:
			got = "attach " + next.node.Name
		case next.node != nil:
			got = "detach " + next.node.Name
		case next.blocked != nil:
			got = "blocked"
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
