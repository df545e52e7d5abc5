package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Each scorer rates a node from 0 to 100, and a node's score is their weighted mean. The weights are Kubernetes'.
var scorers = []scorer{
	{1, leastAllocated, nil},
	{2, spread, nil},
	{3, fewestUnwelcomeTaints, nil},
	{2, preferredLabels, shareOfBest},
	{2, preferredPods, stretched},
}

type scorer struct {
	weight float64
	score  func(pod *podInfo, node *nodeInfo) float64

	// normalize is for sums of the weights of preferences, which only mean something beside another node's.
	normalize func(score, lowest, highest float64) float64
}

// shareOfBest makes 40, 60 and 100 of 20, 30 and 50.
func shareOfBest(score, _, highest float64) float64 { return 100 * score / highest }

// stretched is for sums that can be negative. It makes 0, 20 and 100 of -20, -10 and 30.
func stretched(score, lowest, highest float64) float64 {
	return 100 * (score - lowest) / (highest - lowest)
}

// rate returns the scores of some nodes, or nil if the scorer has no opinion.
func (s scorer) rate(pod *podInfo, nodes []*nodeInfo) []float64 {
	scores := make([]float64, len(nodes))
	for i, node := range nodes {
		scores[i] = s.score(pod, node)
	}
	if s.normalize == nil {
		return scores
	}
	lowest, highest := slices.Min(scores), slices.Max(scores)
	if lowest == highest {
		return nil
	}
	for i := range scores {
		scores[i] = s.normalize(scores[i], lowest, highest)
	}
	return scores
}

// preferredLabels adds up the weights of the pod's preferred node affinity.
func preferredLabels(pod *podInfo, node *nodeInfo) float64 {
	if pod.preferences == nil {
		return 0
	}
	return float64(pod.preferences.Score(node.Node))
}

// leastAllocated is the share of CPU and memory that would still be free. With 1 of 4 CPUs and 4 of 8 GiB
// requested, that is (75 + 50) / 2.
func leastAllocated(pod *podInfo, node *nodeInfo) float64 {
	free := func(name corev1.ResourceName) float64 {
		left := node.allocatable.of(name) - node.nominal.of(name) - pod.nominal.of(name)
		return 100 * float64(max(left, 0)) / float64(max(node.allocatable.of(name), 1))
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
