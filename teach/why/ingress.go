package why

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/api/network"
	"github.com/orrery-k8s/orrery/internal/display"
)

// explainIngress follows each route to its Service, and stops at the first route whose requests would get a 503.
func (q *query) explainIngress(name string) error {
	ingress, err := q.client.NetworkingV1().Ingresses(q.namespace).Get(q.ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	addresses := ingress.Status.LoadBalancer.Ingress
	if len(addresses) == 0 {
		return q.explainIngressWithoutAddress(ingress)
	}
	routes := network.Routes([]*networkingv1.Ingress{ingress})
	address := cmp.Or(addresses[0].IP, addresses[0].Hostname)
	if ports := addresses[0].Ports; len(ports) > 0 && ports[0].Port != 80 {
		address += fmt.Sprintf(":%d", ports[0].Port)
	}
	q.addState("Ingress", name, "is served at %s, with %s", address, display.Count(len(routes), "route"))
	for _, route := range routes {
		if err := q.checkRoute(name, route); err != nil || q.concluded() {
			return err
		}
	}
	return q.explainHealthy("Ingress", name)
}

func (q *query) explainIngressWithoutAddress(ingress *networkingv1.Ingress) error {
	q.addState("Ingress", ingress.Name, "has no address")
	className := network.IngressClassOf(ingress)
	class, err := q.client.NetworkingV1().IngressClasses().Get(q.ctx, cmp.Or(className, "none"), metav1.GetOptions{})
	readable := err == nil || apierrors.IsNotFound(err)
	if readable && !network.HandlesIngress(ingress, []*networkingv1.IngressClass{class}) {
		q.addDetail(`Orrery's own controller serves the class "orrery".`)
		q.explainUnhandledClass("Ingress", ingress.Name, className)
		return nil
	}
	return q.explainNoAddress("Ingress", ingress.Name, "ingresses")
}

// checkRoute concludes if a route leads to no endpoint.
func (q *query) checkRoute(ingressName string, route network.Route) error {
	s, err := q.getService(route.Backend.Name)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	edit := q.commandFor("kubectl edit", "Ingress", ingressName)
	port, problem := route.Port(s.Service) // also reports a Service that does not exist
	switch {
	case problem != nil:
		q.conclude(edit, "Its route for %s gets a 503: %v.", describeRoute(route), problem)
	case s.Spec.Type == corev1.ServiceTypeExternalName:
		q.conclude(edit, "Its route for %s gets a 503: an ExternalName Service has no endpoints.", describeRoute(route))
	default:
		return q.checkEndpoints(s, []corev1.ServicePort{port})
	}
	return nil
}

func describeRoute(route network.Route) string {
	if route.Path == "" {
		return "all other requests"
	}
	return route.Host + route.Path
}
