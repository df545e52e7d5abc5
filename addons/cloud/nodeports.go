package cloud

import (
	"context"
	"net"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/addons/internal/hostnet"
	"github.com/orrery-k8s/orrery/addons/internal/relay"
	"github.com/orrery-k8s/orrery/internal/controller"
)

// nodePortController makes each node port reachable at every node's ExternalIP. A real cloud needs no such controller,
// because its network delivers all traffic for that address to the machine.
type nodePortController struct {
	*controller.Controller
	balancer
	listeners *hostListeners
}

func addNodePortController(manager *controller.Manager, host hostnet.Network, listeners *hostListeners) {
	n := &nodePortController{balancer: newBalancer(manager, host), listeners: listeners}
	n.Controller = manager.NewController("node-port-controller", n.reconcile)
	controller.For(n.Controller, n.services)
	n.nodes.OnChange(func(old, current *corev1.Node, revision int64) {
		if internalIP(old) == internalIP(current) {
			return
		}
		for _, service := range n.services.List() {
			n.Enqueue(controller.KeyOf(service), revision)
		}
	})
}

// reconcile listens on the node ports of one Service.
func (n *nodePortController) reconcile(_ context.Context, key controller.Key) error {
	desired := map[hostPort]relay.Dialer{}
	service := n.services.Get(key)
	for _, port := range portsOf(service) {
		if port.NodePort == 0 {
			continue
		}
		for _, node := range n.nodes.List() {
			internal := internalIP(node)
			if !internal.IsValid() {
				continue
			}
			onHost := newHostPort(port.Protocol, n.host.NodeAddress(internal), port.NodePort)
			desired[onHost] = func(relay.Flow) (net.Conn, error) { return n.dialNode(key, onHost, internal) }
		}
	}
	err := joinFailures(n.listeners.sync("node ports of "+key.String(), desired))
	if err != nil {
		n.Events.Event(service, corev1.EventTypeWarning, "HostPortUnavailable", err.Error())
	}
	return err
}

// dialNode connects to a node's port. If all nodes share one address of the host, then it is unknown which node the
// client has meant, and any node that can serve it is used.
func (n *nodePortController) dialNode(key controller.Key, onHost hostPort, node netip.Addr) (net.Conn, error) {
	if !n.host.OnlyLocalhost {
		return n.host.Dial(context.Background(), onHost.network(), netip.AddrPortFrom(node, onHost.address.Port()))
	}
	service := n.services.Get(key)
	port, found := findNodePort(service, onHost.protocol, onHost.address.Port())
	if !found {
		return nil, errNoTarget
	}
	return n.dialTarget(service, port)
}

// portsOf returns the ports of a Service, which may be nil.
func portsOf(service *corev1.Service) []corev1.ServicePort {
	if service == nil {
		return nil
	}
	return service.Spec.Ports
}
