package node

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/pods"
)

// The scheduler never looks at a node's conditions. It looks at taints, so that a pod can choose to put up with one.

// The taints that this controller owns, and when a node has each. All come with the effect NoSchedule.
var rules = []struct {
	key, because, liftedBecause string
	applies                     func(*corev1.Node) bool
	evicts                      bool // whether it also comes with NoExecute
}{
	{corev1.TaintNodeNotReady, "it is not ready", "it is ready", has(corev1.NodeReady, corev1.ConditionFalse), true},
	{corev1.TaintNodeUnreachable, "it is not heard from", "it is heard from", has(corev1.NodeReady, corev1.ConditionUnknown), true},
	{corev1.TaintNodeMemoryPressure, "it is short of memory", "it has memory", has(corev1.NodeMemoryPressure, corev1.ConditionTrue), false},
	{corev1.TaintNodeDiskPressure, "it is short of disk", "it has disk", has(corev1.NodeDiskPressure, corev1.ConditionTrue), false},
	{corev1.TaintNodePIDPressure, "it is short of PIDs", "it has PIDs", has(corev1.NodePIDPressure, corev1.ConditionTrue), false},
	{corev1.TaintNodeUnschedulable, "it is cordoned", "it is uncordoned", func(n *corev1.Node) bool { return n.Spec.Unschedulable }, false},
}

func has(kind corev1.NodeConditionType, status corev1.ConditionStatus) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return pods.NodeCondition(node, kind).Status == status }
}

// taintsFor returns the taints that a node should have, and how they differ from those it has.
func taintsFor(node *corev1.Node, everyNode func() []*corev1.Node, now time.Time) (taints []corev1.Taint, changes []string) {
	taints = slices.Clone(node.Spec.Taints)
	set := func(taint corev1.Taint, wanted bool, because string) {
		switch i := slices.IndexFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }); {
		case wanted && i < 0:
			taints, changes = append(taints, taint), append(changes, because+", so it gets the taint "+taint.ToString())
		case !wanted && i >= 0:
			taints, changes = slices.Delete(taints, i, i+1), append(changes, because+", so it loses the taint "+taint.ToString())
		}
	}
	for _, rule := range rules {
		applies, because := rule.applies(node), rule.liftedBecause
		if applies {
			because = rule.because
		}
		set(corev1.Taint{Key: rule.key, Effect: corev1.TaintEffectNoSchedule}, applies, because)
		if !rule.evicts {
			continue
		}
		evicting := corev1.Taint{Key: rule.key, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.NewTime(now))}
		if !applies {
			set(evicting, false, because)
		} else if all, most := outage(everyNode()); all {
			set(evicting, false, "every node is lost, and its pods would have nowhere to go")
		} else if !most {
			set(evicting, true, "other nodes are well")
		}
	}
	return taints, changes
}

// outage reports whether all nodes are lost, or most: 55% and at least three. The fault is then more likely the
// control plane's own than theirs, and evicting would stop pods that are well.
func outage(nodes []*corev1.Node) (all, most bool) {
	lost := 0
	for _, node := range nodes {
		if !pods.NodeReady(node) {
			lost++
		}
	}
	return lost == len(nodes), lost > 2 && 100*lost >= 55*len(nodes)
}
