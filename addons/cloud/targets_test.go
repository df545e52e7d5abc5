package cloud

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPortIsNotConfusedWithANodePortOfTheSameNumber(t *testing.T) {
	service := &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{
		{Name: "a", Protocol: corev1.ProtocolTCP, Port: 30001, NodePort: 30002},
		{Name: "b", Protocol: corev1.ProtocolTCP, Port: 30002, NodePort: 30001},
	}}}
	if port, _ := findPort(service, corev1.ProtocolTCP, 30002); port.Name != "b" {
		t.Errorf("the port 30002 is %q, want b", port.Name)
	}
	if port, _ := findNodePort(service, corev1.ProtocolTCP, 30001); port.Name != "b" {
		t.Errorf("the node port 30001 is %q, want b", port.Name)
	}
}
