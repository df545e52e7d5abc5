// Package node notices when a node falls silent, and turns what is known of each node into taints.
//
// It cannot tell a dead node from one that is cut off, and so it says neither: Ready becomes Unknown. It moves no pod.
// Its taints keep the scheduler away, and set package tainteviction's clocks running.
//
// Kubernetes' counterpart is pkg/controller/nodelifecycle. Left out: zones, and tainting only one node every 10 s.
package node

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/pods"
	"github.com/orrery-k8s/orrery/internal/timing"
)

type controller struct {
	*loop.Loop
	nodes  loop.Cache[*corev1.Node]
	leases loop.Cache[*coordinationv1.Lease]
	pods   loop.Cache[*corev1.Pod]
	pulses sync.Map // of *pulse, by the node's name
}

// Add adds the controller to a process.
func Add(p *loop.Process) {
	c := &controller{nodes: p.Nodes(), leases: p.NodeLeases(), pods: p.Pods()}
	c.Loop = p.NewLoop("node-controller", c.reconcile)
	// Not loop.For, which would give the Node's last write as the cause of a silence.
	c.nodes.OnChange(func(old, now *corev1.Node, revision int64) {
		if now == nil {
			c.Events.Eventf(old, corev1.EventTypeNormal, "RemovingNode", "Node %s event: Removing Node %[1]s from Controller", old.Name)
		}
		c.Wake(loop.KeyOf(cmp.Or(now, old)), revision)
	})
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	node := c.nodes.Get(key)
	if node == nil {
		c.pulses.Delete(key.Name)
		return nil
	}
	c.WakeAfter(key, c.Speed.Of(timing.NodeCheck))
	if silence, lost := c.listen(ctx, node); lost {
		return c.giveUpOn(loop.Because(ctx, "its kubelet has not renewed its Lease for %s", silence), node)
	}
	loop.CausedBy(ctx, node)
	if taints, changes := taintsFor(node, c.nodes.All, time.Now()); len(changes) > 0 {
		node = node.DeepCopy()
		node.Spec.Taints = taints
		_, err := c.Client.CoreV1().Nodes().Update(loop.Because(ctx, "%s", strings.Join(changes, "; ")), node, metav1.UpdateOptions{})
		return err
	}
	if ready := pods.NodeCondition(node, corev1.NodeReady).Status; ready == corev1.ConditionUnknown {
		return c.markPodsNotReady(loop.Because(ctx, "nothing is heard from its node, %s", node.Name), node)
	}
	return nil
}

func (c *controller) giveUpOn(ctx context.Context, node *corev1.Node) error {
	wasReady := pods.NodeReady(node)
	node = node.DeepCopy()
	node.Status.Conditions = unknownConditions(node, time.Now())
	_, err := c.Client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	if err == nil && wasReady {
		c.Events.Eventf(node, corev1.EventTypeNormal, "NodeNotReady", "Node %s status is now: NodeNotReady", node.Name)
	}
	return err
}

// markPodsNotReady speaks for a kubelet that cannot. The pods still show as Running, which is the last that was heard.
func (c *controller) markPodsNotReady(ctx context.Context, node *corev1.Node) (errs error) {
	for _, pod := range c.pods.On(node.Name) {
		if !pods.Ready(pod) {
			continue
		}
		pod = pod.DeepCopy()
		pods.SetCondition(&pod.Status, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}, time.Now())
		_, err := c.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		errs = errors.Join(errs, err)
		if err == nil {
			c.Events.Event(pod, corev1.EventTypeWarning, "NodeNotReady", "Node is not ready")
		}
	}
	return errs
}
