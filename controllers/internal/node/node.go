// Package node turns what is known of a node into taints.
//
// The scheduler never looks at a node's conditions. It looks at taints, so that a pod can choose to put up with one.
// Kubernetes' counterpart is pkg/controller/nodelifecycle. Left out: nobody reads the nodes' Leases, so a node whose
// kubelet has died stays Ready, and its pods stay on it.
package node

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
)

type controller struct {
	*loop.Loop
	nodes loop.Cache[*corev1.Node]
}

// Add adds the controller to a process.
func Add(p *loop.Process) {
	c := &controller{nodes: p.Nodes()}
	c.Loop = p.NewLoop("node-controller", c.reconcile)
	loop.For(c.Loop, c.nodes)
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	node := c.nodes.Get(key)
	if node == nil {
		return nil
	}
	taints, changes := taintsFor(node)
	if len(changes) == 0 {
		return nil
	}
	node = node.DeepCopy()
	node.Spec.Taints = taints
	_, err := c.Client.CoreV1().Nodes().Update(loop.Because(ctx, "%s", strings.Join(changes, "; ")), node, metav1.UpdateOptions{})
	return err
}

// The taints that this controller owns, and when a node has each.
var rules = []struct {
	key, because, liftedBecause string
	applies                     func(*corev1.Node) bool
}{
	{corev1.TaintNodeNotReady, "it is not ready", "it is ready", has(corev1.NodeReady, corev1.ConditionFalse)},
	{corev1.TaintNodeUnreachable, "it is not heard from", "it is heard from", has(corev1.NodeReady, corev1.ConditionUnknown)},
	{corev1.TaintNodeMemoryPressure, "it is short of memory", "it has memory", has(corev1.NodeMemoryPressure, corev1.ConditionTrue)},
	{corev1.TaintNodeDiskPressure, "it is short of disk", "it has disk", has(corev1.NodeDiskPressure, corev1.ConditionTrue)},
	{corev1.TaintNodePIDPressure, "it is short of PIDs", "it has PIDs", has(corev1.NodePIDPressure, corev1.ConditionTrue)},
	{corev1.TaintNodeUnschedulable, "it is cordoned", "it is uncordoned", func(node *corev1.Node) bool { return node.Spec.Unschedulable }},
}

func has(kind corev1.NodeConditionType, status corev1.ConditionStatus) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool {
		return slices.ContainsFunc(
			node.Status.Conditions,
			func(c corev1.NodeCondition) bool { return c.Type == kind && c.Status == status },
		)
	}
}

// taintsFor returns the taints that a node should have, and how they differ from those it has.
func taintsFor(node *corev1.Node) (taints []corev1.Taint, changes []string) {
	taints = slices.Clone(node.Spec.Taints)
	for _, rule := range rules {
		taint := corev1.Taint{Key: rule.key, Effect: corev1.TaintEffectNoSchedule}
		i := slices.IndexFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
		switch wanted := rule.applies(node); {
		case wanted && i < 0:
			taints, changes = append(taints, taint), append(changes, rule.because+", so it gets the taint "+taint.ToString())
		case !wanted && i >= 0:
			taints, changes = slices.Delete(taints, i, i+1), append(changes, rule.liftedBecause+", so it loses the taint "+taint.ToString())
		}
	}
	return taints, changes
}
