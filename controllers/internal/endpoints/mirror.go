package endpoints

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/network"
)

// A mirror copies Endpoints that someone has written by hand into slices, since the proxies read nothing else.
type mirror struct {
	slicer
	services  loop.Cache[*corev1.Service]
	endpoints loop.Cache[*corev1.Endpoints]
}

func addMirror(p *loop.Process) {
	c := &mirror{services: p.Services(), endpoints: p.Endpoints()}
	c.slicer = slicer{
		p.NewLoop("endpoint-slice-mirroring-controller", c.reconcile), p.EndpointSlices(), "endpointslicemirroring-controller.k8s.io",
	}
	loop.For(c.Loop, c.services)
	loop.For(c.Loop, c.endpoints)
	c.slices.Wakes(c.Loop)
}

func (c *mirror) reconcile(ctx context.Context, key loop.Key) error {
	service, source := c.services.Get(key), c.endpoints.Get(key)
	if service == nil || len(service.Spec.Selector) > 0 || source == nil || source.Labels[discoveryv1.LabelSkipMirror] == "true" {
		return c.write(loop.Because(ctx, "there are no Endpoints to mirror any longer"), key, plan{remove: c.own(key)})
	}
	blank := c.blank(source, corev1.SchemeGroupVersion.WithKind("Endpoints"), source.Labels)
	ctx = loop.Because(ctx, "Service %s has no selector, and its Endpoints were written by hand", key.Name)
	return c.write(ctx, key, distribute(membersIn(source), c.own(key), blank, false))
}

func membersIn(source *corev1.Endpoints) (members []member) {
	for _, subset := range source.Subsets {
		var ports []discoveryv1.EndpointPort
		for _, port := range subset.Ports {
			ports = append(ports,
				discoveryv1.EndpointPort{Name: &port.Name, Port: &port.Port, Protocol: &port.Protocol, AppProtocol: port.AppProtocol})
		}
		for i, address := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			m := member{
				discoveryv1.Endpoint{Addresses: []string{address.IP}, NodeName: address.NodeName, TargetRef: address.TargetRef},
				ports,
			}
			m.Conditions.Ready = new(i < len(subset.Addresses))
			if address.Hostname != "" {
				m.Hostname = &address.Hostname
			}
			if network.IPv4(address.IP).IsValid() {
				members = append(members, m)
			}
		}
	}
	return members
}
