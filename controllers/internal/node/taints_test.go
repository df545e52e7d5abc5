package node

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const prefix = "node.kubernetes.io/"

// described makes a node from words such as "Ready=True cordoned unreachable:NoSchedule".
func described(words string) *corev1.Node {
	node := &corev1.Node{}
	for word := range strings.FieldsSeq(words) {
		if kind, status, ok := strings.Cut(word, "="); ok {
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeConditionType(kind), Status: corev1.ConditionStatus(status)})
		} else if key, effect, ok := strings.Cut(word, ":"); ok {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: prefix + key, Effect: corev1.TaintEffect(effect)})
		} else {
			node.Spec.Unschedulable = word == "cordoned"
		}
	}
	return node
}

func TestTaintsFor(t *testing.T) {
	const (
		well, lost  = "Ready=True", "Ready=Unknown"
		unreachable = "unreachable:NoSchedule unreachable:NoExecute"
		notReady    = "not-ready:NoSchedule not-ready:NoExecute"
	)
	for name, c := range map[string]struct {
		node   string
		others []string
		want   string
	}{
		"a new node reports":            {well + " not-ready:NoSchedule", nil, ""},
		"a lost node":                   {lost, []string{well}, unreachable},
		"it returns":                    {well + " " + unreachable, []string{well}, ""},
		"it returns with a fault":       {"Ready=False " + unreachable, []string{well}, notReady},
		"a faulty node falls silent":    {lost + " " + notReady, []string{well}, unreachable},
		"a cordon":                      {well + " cordoned", nil, "unschedulable:NoSchedule"},
		"pressure comes and goes":       {well + " DiskPressure=True MemoryPressure=False memory-pressure:NoSchedule", nil, "disk-pressure:NoSchedule"},
		"others' taints stay":           {well + " out-of-service:NoExecute", nil, "out-of-service:NoExecute"},
		"the only node is lost":         {lost, nil, "unreachable:NoSchedule"},
		"the last node is lost too":     {lost + " " + unreachable, []string{lost}, "unreachable:NoSchedule"},
		"one of them returns":           {lost + " unreachable:NoSchedule", []string{well}, unreachable},
		"most are lost":                 {lost, []string{lost, lost, well}, "unreachable:NoSchedule"},
		"most are lost, after this one": {lost + " " + unreachable, []string{lost, lost, well}, unreachable},
	} {
		node := described(c.node)
		everyNode := []*corev1.Node{node}
		for _, other := range c.others {
			everyNode = append(everyNode, described(other))
		}
		all := func() []*corev1.Node { return everyNode }
		taints, changes := taintsFor(node, all, time.Now())
		var got []string
		for _, taint := range taints {
			got = append(got, strings.TrimPrefix(taint.ToString(), prefix))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v", name, got)
		}
		if changed := !slices.Equal(taints, node.Spec.Taints); changed != (len(changes) > 0) {
			t.Errorf("%s: it tells of the changes %q", name, changes)
		}
		node.Spec.Taints = taints
		if _, again := taintsFor(node, all, time.Now()); len(again) > 0 {
			t.Errorf("%s: it does not settle: %q", name, again)
		}
	}
}
