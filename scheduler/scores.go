package scheduler

import corev1 "k8s.io/api/core/v1"

// Each scorer rates a node from 0 to 100, and a node's score is their weighted mean. The weights are Kubernetes'.
var scorers = []struct {
	weight float64
	score  func(pod *podInfo, node *nodeInfo) float64
}{
	{1, leastAllocated},
	{2, spread},
	{3, fewestUnwelcomeTaints},
}

// leastAllocated is the share of CPU and memory that would still be free. With 1 of 4 CPUs and 4 of 8 GiB
// requested, that is (75 + 50) / 2.
func leastAllocated(pod *podInfo, node *nodeInfo) float64 {
	free := func(name corev1.ResourceName) float64 {
		left := node.allocatable[name] - node.nominal[name] - pod.nominal[name]
		return 100 * float64(max(left, 0)) / float64(max(node.allocatable[name], 1))
	}
	return (free(corev1.ResourceCPU) + free(corev1.ResourceMemory)) / 2
}

// spread prefers a node with few pods of the same owner, so that losing one node does not take all the replicas.
func spread(pod *podInfo, node *nodeInfo) float64 { return 100 / float64(1+node.owners[pod.owner]) }

// fewestUnwelcomeTaints heeds PreferNoSchedule, which is a wish and no rule.
func fewestUnwelcomeTaints(pod *podInfo, node *nodeInfo) float64 {
	score := 100.0
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && !tolerates(pod, taint) {
			score /= 10
		}
	}
	return score
}
