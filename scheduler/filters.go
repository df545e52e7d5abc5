package scheduler

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

// A filter returns its objections to putting a pod on a node, or nil.
type filter func(pod *podInfo, node *nodeInfo) []string

// filters run in this order. They have the names of Kubernetes' plugins.
var filters = []filter{
	nodeUnschedulable,
	taintToleration,
	nodeAffinity,
	nodeResourcesFit,
}

// nodeUnschedulable keeps pods off a cordoned node.
func nodeUnschedulable(pod *podInfo, node *nodeInfo) []string {
	if node.Spec.Unschedulable && !tolerates(pod, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		return []string{"node(s) were unschedulable"}
	}
	return nil
}

// taintToleration lets a node turn pods away. A toleration permits the node, and does not attract the pod to it.
func taintToleration(pod *podInfo, node *nodeInfo) []string {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerates(pod, taint) {
			return []string{fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)}
		}
	}
	return nil
}

func tolerates(pod *podInfo, taint corev1.Taint) bool {
	return helpers.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, &taint, false)
}

// nodeAffinity lets a pod ask for nodes by their labels, in nodeSelector or in required node affinity.
func nodeAffinity(pod *podInfo, node *nodeInfo) []string {
	if matches, _ := pod.affinity.Match(node.Node); !matches { // a term that cannot be parsed matches nothing
		return []string{"node(s) didn't match Pod's node affinity/selector"}
	}
	return nil
}

// nodeResourcesFit compares requests with what is not yet requested. An idle node can be full.
func nodeResourcesFit(pod *podInfo, node *nodeInfo) (objections []string) {
	for name, wanted := range pod.requests {
		switch {
		case wanted == 0 || wanted <= node.allocatable[name]-node.requested[name]:
		case name == corev1.ResourcePods:
			objections = append(objections, "Too many pods")
		default:
			objections = append(objections, "Insufficient "+string(name))
		}
	}
	return objections
}
