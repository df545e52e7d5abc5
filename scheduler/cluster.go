package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orrery-k8s/orrery/internal/loop"
)

// cluster is the scheduler's ledger: which pod takes up what on which node.
//
// A pod is entered the moment that its node is chosen, before the API server has heard of it. Kubernetes calls that
// "assuming" the pod. Without it, ten pods decided in one millisecond would all be given the same last free CPU.
type cluster struct {
	mu      sync.Mutex
	byName  map[string]*nodeInfo // also of nodes that only a pod has named so far
	nodes   []*nodeInfo          // those that exist, by name
	placed  map[types.UID]*podInfo
	waiting map[types.UID]*corev1.Pod // pods that fit nowhere
}

func newCluster() *cluster {
	return &cluster{byName: map[string]*nodeInfo{}, placed: map[types.UID]*podInfo{}, waiting: map[types.UID]*corev1.Pod{}}
}

// place decides on a pod and enters the outcome. It reports false if the pod has a node already.
func (c *cluster) place(pod *corev1.Pod) (choice, bool) {
	info := newPodInfo(pod)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.placed[pod.UID] != nil {
		return choice{}, false
	}
	chosen := schedulePod(info, c.nodes)
	if chosen.node == "" {
		c.waiting[pod.UID] = pod
	} else {
		info.assumed = true
		c.enter(info, chosen.node)
	}
	return chosen, true
}

// addPod enters a pod that the API server says is on a node, whoever put it there.
func (c *cluster) addPod(pod *corev1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.placed[pod.UID]; known != nil && known.node == pod.Spec.NodeName {
		known.Pod, known.assumed = pod, false
		return
	}
	c.erase(pod.UID)
	c.enter(newPodInfo(pod), pod.Spec.NodeName)
}

// removePod frees what a pod took up. Like the next two, it returns the waiting pods that are worth another try.
func (c *cluster) removePod(pod *corev1.Pod) []loop.Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, pod.UID)
	if !c.erase(pod.UID) {
		return nil
	}
	return c.takeWaiting()
}

// unassume takes back a decision whose binding failed.
func (c *cluster) unassume(pod *corev1.Pod) []loop.Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.placed[pod.UID]; known == nil || !known.assumed {
		return nil
	}
	c.erase(pod.UID)
	return c.takeWaiting()
}

// setNode enters a node as it is now, or nil if it has been deleted.
func (c *cluster) setNode(name string, node *corev1.Node) []loop.Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	info := c.node(name)
	i, listed := slices.BinarySearchFunc(c.nodes, name, func(n *nodeInfo, name string) int { return cmp.Compare(n.Name, name) })
	if listed {
		c.nodes = slices.Delete(c.nodes, i, i+1)
	}
	if info.Node = node; node != nil {
		info.allocatable = amountsOf(node.Status.Allocatable)
		c.nodes = slices.Insert(c.nodes, i, info)
	}
	return c.takeWaiting()
}

func (c *cluster) node(name string) *nodeInfo {
	if c.byName[name] == nil {
		c.byName[name] = newNodeInfo()
	}
	return c.byName[name]
}

func (c *cluster) enter(pod *podInfo, node string) {
	pod.node, c.placed[pod.UID] = node, pod
	delete(c.waiting, pod.UID)
	c.node(node).count(pod, +1)
}

func (c *cluster) erase(uid types.UID) bool {
	pod := c.placed[uid]
	if pod != nil {
		c.node(pod.node).count(pod, -1)
		delete(c.placed, uid)
	}
	return pod != nil
}

// takeWaiting returns the pods that fit nowhere, with those that have waited longest first.
func (c *cluster) takeWaiting() (keys []loop.Key) {
	for _, pod := range slices.SortedFunc(maps.Values(c.waiting), func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}) {
		keys = append(keys, loop.KeyOf(pod))
	}
	clear(c.waiting)
	return keys
}
