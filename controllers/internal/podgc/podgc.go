// Package podgc removes the pods that no kubelet is ever going to.
//
// Only a pod's kubelet can confirm that it has stopped. Whoever deletes a Node, or taints it out of service, vouches
// that nothing runs there, and this controller takes their word.
//
// Kubernetes' counterpart is pkg/controller/podgc. Left out: removing finished pods once there are 12,500.
package podgc

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/pods"
	"github.com/orrery-k8s/orrery/internal/timing"
)

type controller struct {
	*loop.Loop
	pods    loop.Cache[*corev1.Pod]
	nodes   loop.Cache[*corev1.Node]
	missing sync.Map // since when each node has been, by name
}

// Add adds the controller to a process. Its keys are the names of nodes.
func Add(p *loop.Process) {
	c := &controller{pods: p.Pods(), nodes: p.Nodes()}
	c.Loop = p.NewLoop("pod-garbage-collector", c.reconcile)
	loop.For(c.Loop, c.nodes)
	c.pods.OnChange(func(_, now *corev1.Pod, revision int64) {
		if now != nil && now.Spec.NodeName != "" {
			if key := (loop.Key{Name: now.Spec.NodeName}); now.DeletionTimestamp != nil || c.nodes.Get(key) == nil {
				c.Wake(key, revision)
			}
		}
	})
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	node, bound := c.nodes.Get(key), c.pods.On(key.Name)
	if node != nil || len(bound) == 0 {
		c.missing.Delete(key.Name)
		if node == nil || !outOfService(node) {
			return nil
		}
		bound = slices.DeleteFunc(bound, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
		return c.remove(loop.Because(ctx, "its node, %s, is out of service", key.Name), bound, false)
	}
	now := time.Now()
	since, _ := c.missing.LoadOrStore(key.Name, now) // a node may be just about to register
	if left := c.Clock().Deadline(since.(time.Time), timing.OrphanGrace, now).Sub(now); left > 0 {
		c.WakeAfter(key, max(left, 50*time.Millisecond))
		return nil
	}
	if _, err := c.Client.CoreV1().Nodes().Get(ctx, key.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err // the cache is behind
	}
	c.missing.Delete(key.Name)
	return c.remove(loop.Because(ctx, "its node, %s, does not exist", key.Name), bound, true)
}

func outOfService(node *corev1.Node) bool {
	return !pods.NodeReady(node) && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

// remove fails each pod first, so that an owner who counts failures sees it.
func (c *controller) remove(ctx context.Context, doomed []*corev1.Pod, orphans bool) error {
	for _, pod := range doomed {
		client := c.Client.CoreV1().Pods(pod.Namespace)
		if !pods.Finished(pod) {
			pod = pod.DeepCopy()
			if pod.Status.Phase = corev1.PodFailed; orphans {
				pods.SetCondition(&pod.Status, pods.Disrupted("DeletionByPodGC", "PodGC: node no longer exists"), time.Now())
			}
			if _, err := client.UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		if err := client.Delete(ctx, pod.Name, options); err != nil {
			return err
		}
	}
	return nil
}
