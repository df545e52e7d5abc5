package cloud

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/addons/internal/hostnet"
	"github.com/orrery-k8s/orrery/internal/api/network"
	"github.com/orrery-k8s/orrery/internal/api/nodeutil"
	"github.com/orrery-k8s/orrery/internal/controller"
)

// A balancer spreads a Service's connections over the nodes. The rules on the node then pick the pod.
type balancer struct {
	host           hostnet.Network
	nodes          controller.Informer[*corev1.Node]
	services       controller.Informer[*corev1.Service]
	endpointSlices controller.EndpointSliceInformer
}

func newBalancer(manager *controller.Manager, host hostnet.Network) balancer {
	return balancer{
		host:           host,
		nodes:          controller.InformerFor[corev1.Node](manager),
		services:       controller.InformerFor[corev1.Service](manager),
		endpointSlices: manager.EndpointSlices(),
	}
}

// errNoTarget is the error for a connection that has nowhere to go.
var errNoTarget = errors.New("the load balancer has no target for this connection")

// findPort returns the port of a Service that has a protocol and a number.
func findPort(service *corev1.Service, protocol corev1.Protocol, number uint16) (corev1.ServicePort, bool) {
	for _, port := range portsOf(service) {
		if port.Protocol == protocol && port.Port == int32(number) {
			return port, true
		}
	}
	return corev1.ServicePort{}, false
}

// findNodePort is like findPort, for the number of a node port. One port's node port may be another port's own number.
func findNodePort(service *corev1.Service, protocol corev1.Protocol, number uint16) (corev1.ServicePort, bool) {
	for _, port := range portsOf(service) {
		if port.Protocol == protocol && port.NodePort == int32(number) {
			return port, true
		}
	}
	return corev1.ServicePort{}, false
}

// dialTarget connects to the first target that accepts a client's connection.
func (c balancer) dialTarget(service *corev1.Service, port corev1.ServicePort) (net.Conn, error) {
	lastErr := errNoTarget
	for _, target := range c.targets(service, port) {
		conn, err := c.host.Dial(context.Background(), hostPort{protocol: port.Protocol}.network(), target)
		if err == nil {
			return conn, nil
		}
		lastErr = err
	}
	return nil, lastErr
}

// targets returns where a client's connection may go, in the order in which to try them.
func (c balancer) targets(service *corev1.Service, port corev1.ServicePort) []netip.AddrPort {
	backends := network.UsableBackends(network.Backends(c.endpointSlices.OfService(controller.KeyOf(service)), port), "")

	var targets []netip.AddrPort
	if port.NodePort == 0 { // allocateLoadBalancerNodePorts is false, so connect to the pods directly
		for _, backend := range backends {
			targets = append(targets, backend.Address)
		}
	} else {
		for _, node := range c.nodes.List() {
			if canServe(node, service, backends) {
				targets = append(targets, netip.AddrPortFrom(internalIP(node), uint16(port.NodePort)))
			}
		}
	}

	if service.Spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		// Each node remembers only its own clients. So a client must always come through the same node.
		slices.SortFunc(targets, netip.AddrPort.Compare)
	} else {
		rand.Shuffle(len(targets), func(i, j int) { targets[i], targets[j] = targets[j], targets[i] })
	}
	return targets
}

// canServe reports whether a load balancer may send a Service's traffic to a node.
func canServe(node *corev1.Node, service *corev1.Service, backends []network.Backend) bool {
	_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
	if excluded || !internalIP(node).IsValid() || !nodeutil.NodeReady(node) {
		return false
	}
	if service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		return len(network.UsableBackends(backends, node.Name)) > 0
	}
	return true
}

// isInSourceRanges reports whether a Service's loadBalancerSourceRanges allow a client. An empty list allows all.
func isInSourceRanges(service *corev1.Service, client netip.Addr) bool {
	ranges := network.SourceRanges(service)
	return len(ranges) == 0 || slices.ContainsFunc(ranges, func(allowed netip.Prefix) bool { return allowed.Contains(client) })
}
