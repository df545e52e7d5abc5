package why

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/pki"
)

func (q *inquiry) node(name string) error {
	node, err := q.Client.CoreV1().Nodes().Get(q.ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	switch {
	case i < 0:
		q.state("Node", name, "has never been ready")
		return q.awaits("kubelet of "+name, pki.NodePrefix+name, "pods", "report on it")
	case node.Status.Conditions[i].Status != corev1.ConditionTrue:
		q.state("Node", name, "is not ready")
		return q.conclude("orrery logs kubelet --node "+name, "Its Ready condition says: %s", node.Status.Conditions[i].Message)
	case node.Spec.Unschedulable:
		q.state("Node", name, "is ready, but takes no new pods")
		return q.conclude("kubectl uncordon "+name, "It is cordoned.")
	case len(node.Spec.Taints) > 0:
		q.state("Node", name, "is ready, but turns pods away")
		for _, taint := range node.Spec.Taints {
			q.Details = append(q.Details, taint.ToString())
		}
		return q.conclude("orrery history "+ref("Node", name), "It has taints, which a pod has to tolerate.")
	}
	q.state("Node", name, "is ready")
	return q.asWritten("Node", name)
}

func (q *inquiry) namespaceNamed(name string) error {
	namespace, err := q.Client.CoreV1().Namespaces().Get(q.ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if q.state("Namespace", name, "is %s", namespace.Status.Phase); namespace.DeletionTimestamp == nil {
		return q.asWritten("Namespace", name)
	}
	for _, c := range namespace.Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			q.Details = append(q.Details, c.Message)
		}
	}
	if q.Details == nil {
		return q.awaits("controller-manager", pki.ControllerManager, "namespaces", "empty it")
	}
	return q.conclude("kubectl get all,configmaps,secrets -n "+name, "It goes once it is empty, and it is not.")
}
