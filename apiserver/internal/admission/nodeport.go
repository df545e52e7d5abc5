package admission

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

var nodePorts = pool{first: 30000, firstFree: 30086, last: 32767}

// allocateNodePorts gives a Service the ports that every node opens for it, or checks the ones that it asks for.
func allocateNodePorts(w *Write, s *corev1.Service) error {
	if !kinds.HasNodePorts(s) {
		return nil
	}
	old, _ := w.Old.(*corev1.Service)
	others, had := nodePortsOf(otherServices(w)...), nodePortsOf(old)
	taken := nodePortsOf(append(otherServices(w), s)...)
	var given []int32
	claim := func(path *field.Path, port *int32) error {
		switch {
		case *port == 0:
			if *port = nodePorts.pick(taken); *port == 0 {
				return apierrors.NewInternalError(errors.New("failed to allocate a nodePort: range is full"))
			}
		case *port < nodePorts.first || *port > nodePorts.last:
			return invalidService(s, field.Invalid(path, *port,
				fmt.Sprintf("provided port is not in the valid range. The range of valid ports is %d-%d", nodePorts.first, nodePorts.last)))
		case others[*port]:
			return invalidService(s, field.Invalid(path, *port, "provided port is already allocated"))
		}
		taken[*port] = true
		if !had[*port] {
			had[*port], given = true, append(given, *port)
		}
		return nil
	}
	for i := range s.Spec.Ports {
		port := &s.Spec.Ports[i]
		for _, twin := range s.Spec.Ports { // port 53 gets one node port, for TCP and UDP alike
			if old == nil && port.NodePort == 0 && twin.Port == port.Port && kinds.WantsNodePorts(s) {
				port.NodePort = twin.NodePort
			}
		}
		if port.NodePort != 0 || kinds.WantsNodePorts(s) {
			if err := claim(specPath.Child("ports").Index(i).Child("nodePort"), &port.NodePort); err != nil {
				return err
			}
		}
	}
	if kinds.HasHealthCheck(s) {
		for _, port := range s.Spec.Ports {
			others[port.NodePort] = true
		}
		if err := claim(specPath.Child("healthCheckNodePort"), &s.Spec.HealthCheckNodePort); err != nil {
			return err
		}
	}
	if len(given) > 0 {
		w.Scarce = true
		w.say("gave it the node ports %v", given)
	}
	return nil
}

func nodePortsOf(services ...*corev1.Service) map[int32]bool {
	ports := map[int32]bool{}
	for _, s := range services {
		if s != nil && kinds.HasNodePorts(s) {
			ports[s.Spec.HealthCheckNodePort] = true
			for _, port := range s.Spec.Ports {
				ports[port.NodePort] = true
			}
		}
	}
	return ports
}
