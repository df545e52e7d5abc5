package ingress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orrery-k8s/orrery/addons/internal/hostnet"
	"github.com/orrery-k8s/orrery/internal/api/network"
	"github.com/orrery-k8s/orrery/internal/api/rbac"
	"github.com/orrery-k8s/orrery/internal/controller"
)

// Permissions are what the Ingress controller needs.
var Permissions = []rbacv1.PolicyRule{
	rbac.Allow("list watch", "networking.k8s.io", "ingressclasses ingresses"),
	rbac.Allow("list watch", "", "services"),
	rbac.Allow("list watch", "discovery.k8s.io", "endpointslices"),
	rbac.Allow("update", "networking.k8s.io", "ingresses/status"),
	controller.RecordEvents,
}

// listenPorts are tried in this order. Only root can open port 80, and a web server on the host may use it on every
// address. 0 stands for any free port.
var listenPorts = []uint16{80, 8080, 0}

// An ingressController serves all its Ingresses at one address. It listens only while there are any.
type ingressController struct {
	*controller.Controller
	host           hostnet.Network
	ingresses      controller.Informer[*networkingv1.Ingress]
	classes        controller.Informer[*networkingv1.IngressClass]
	services       controller.Informer[*corev1.Service]
	endpointSlices controller.EndpointSliceInformer

	routes atomic.Pointer[[]network.Route] // written by reconcile, and read for each request
	server *http.Server                    // nil while it does not listen
	port   uint16
}

// Add adds the Ingress controller to a manager.
func Add(manager *controller.Manager, host hostnet.Network) {
	c := &ingressController{
		host:           host,
		ingresses:      controller.InformerFor[networkingv1.Ingress](manager),
		classes:        controller.InformerFor[networkingv1.IngressClass](manager),
		services:       controller.InformerFor[corev1.Service](manager),
		endpointSlices: manager.EndpointSlices(),
		port:           listenPorts[0],
	}
	c.Controller = manager.NewController("ingress-controller", c.reconcile)
	c.Workers = 1 // all Ingresses share the server
	controller.For(c.Controller, c.ingresses)
	c.classes.OnChange(func(_, _ *networkingv1.IngressClass, revision int64) {
		for _, ingress := range c.ingresses.List() {
			c.Enqueue(controller.KeyOf(ingress), revision)
		}
	})
}

// reconcile rebuilds the routes from all Ingresses, starts or stops the server, and updates the status of one Ingress.
func (c *ingressController) reconcile(ctx context.Context, key controller.Key) error {
	classes := c.classes.List()
	var served []*networkingv1.Ingress
	for _, ingress := range c.ingresses.List() {
		if network.HandlesIngress(ingress, classes) {
			served = append(served, ingress)
		}
	}
	c.routes.Store(new(network.Routes(served)))

	listenIP, reportIP := c.host.ListenAddress(c.host.Address(hostnet.Ingress))
	var listenErr error
	if len(served) > 0 {
		listenErr = c.startServer(ctx, listenIP)
	} else {
		c.stopServer()
	}

	ingress := c.ingresses.Get(key)
	switch {
	case ingress == nil:
		return listenErr
	case !network.HandlesIngress(ingress, classes):
		return errors.Join(listenErr, c.removeAddress(ctx, ingress, reportIP))
	case listenErr != nil:
		c.Events.Event(ingress, corev1.EventTypeWarning, "ListenFailed", listenErr.Error())
		return errors.Join(listenErr, c.removeAddress(ctx, ingress, reportIP))
	}
	return c.reportAddress(ctx, ingress, reportIP)
}

// reportAddress writes to an Ingress's status where it is served.
func (c *ingressController) reportAddress(ctx context.Context, ingress *networkingv1.Ingress, ip netip.Addr) error {
	updated := ingress.DeepCopy()
	updated.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{
		{IP: ip.String(), Ports: []networkingv1.IngressPortStatus{{Port: int32(c.port), Protocol: corev1.ProtocolTCP}}},
	}
	ctx = controller.WithReasonf(ctx, "it is served at %s", netip.AddrPortFrom(ip, c.port))
	return controller.UpdateStatusIfChanged(ctx, c.Client.NetworkingV1().Ingresses(ingress.Namespace), ingress, updated)
}

// removeAddress removes this controller's address from an Ingress's status. Those of other controllers stay.
func (c *ingressController) removeAddress(ctx context.Context, ingress *networkingv1.Ingress, ip netip.Addr) error {
	updated := ingress.DeepCopy()
	isOurs := func(address networkingv1.IngressLoadBalancerIngress) bool { return address.IP == ip.String() }
	updated.Status.LoadBalancer.Ingress = slices.DeleteFunc(updated.Status.LoadBalancer.Ingress, isOurs)
	ctx = controller.WithReasonf(ctx, "it is no longer served")
	return controller.UpdateStatusIfChanged(ctx, c.Client.NetworkingV1().Ingresses(ingress.Namespace), ingress, updated)
}

// startServer starts the HTTP server, unless it is running. The server stops when the context ends.
func (c *ingressController) startServer(ctx context.Context, ip netip.Addr) error {
	if c.server != nil {
		return nil
	}
	var lastErr error
	for _, port := range listenPorts {
		listener, err := net.Listen("tcp4", netip.AddrPortFrom(ip, port).String())
		if err != nil {
			lastErr = err
			continue
		}
		server := &http.Server{Handler: c.newHandler(), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
		context.AfterFunc(ctx, func() { _ = server.Close() })
		go func() { _ = server.Serve(listener) }()
		c.server = server
		c.port = listener.Addr().(*net.TCPAddr).AddrPort().Port()
		return nil
	}
	return fmt.Errorf("cannot open a port on the host: %w", lastErr)
}

func (c *ingressController) stopServer() {
	if c.server != nil {
		_ = c.server.Close()
		c.server = nil
	}
}
