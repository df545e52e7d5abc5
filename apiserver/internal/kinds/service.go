package kinds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Service gives a changing set of pods one name and one address. The address and the node ports are handed out in
// admission, because that takes a look at every other Service.
var Service = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Service"),
	Resource:         "services",
	ShortNames:       []string{"svc"},
	Categories:       []string{"all"},
	Namespaced:       true,
	Subresources:     []*Subresource{status},
	validName:        validation.NameIsDNS1035Label,
	CreatedByUpdate:  true,
	ReturnsDeleted:   true,
	Rules: rules[*corev1.Service]{
		warnings:       func(s *corev1.Service) []string { return serviceGaps.warnings("spec", &s.Spec) },
		defaults:       defaultService,
		onCreate:       func(s *corev1.Service) { s.Status = corev1.ServiceStatus{} },
		onUpdate:       carryOverService,
		validate:       validateService,
		validateCreate: validateSourceRangesAnnotation,
		validateUpdate: validateServiceUpdate,
		fields: map[string]func(*corev1.Service) string{
			"spec.clusterIP": func(s *corev1.Service) string { return s.Spec.ClusterIP },
			"spec.type":      serviceType,
		},
		columns: []column[*corev1.Service]{
			name[*corev1.Service](),
			text("Type", serviceType),
			text("Cluster-IP", func(s *corev1.Service) string { return orNone(s.Spec.ClusterIP) }),
			text("External-IP", externalAddresses),
			text("Port(s)", func(s *corev1.Service) string { return orNone(joined(s.Spec.Ports, showServicePort)) }),
			age[*corev1.Service](),
			text("Selector", func(s *corev1.Service) string { return labels.FormatLabels(s.Spec.Selector) }).wide(),
		},
	},
}

var serviceGaps = gaps{
	{"trafficDistribution", "every ready endpoint is used alike"},
	{"loadBalancerIP", "the load balancer gets the next free address"},
}

// The types build on each other: a NodePort Service is a ClusterIP Service too, and a LoadBalancer is both.

// HasClusterIP reports whether a Service has an address, or says with "None" that it wants none.
func HasClusterIP(s *corev1.Service) bool { return s.Spec.Type != corev1.ServiceTypeExternalName }

// HasNodePorts reports whether a Service may be reached at a port of every node.
func HasNodePorts(s *corev1.Service) bool {
	return s.Spec.Type == corev1.ServiceTypeNodePort || balanced(s)
}

// WantsNodePorts reports whether a Service gets node ports without naming any.
func WantsNodePorts(s *corev1.Service) bool {
	return HasNodePorts(s) && (!balanced(s) || ptr.Deref(s.Spec.AllocateLoadBalancerNodePorts, true))
}

// HasHealthCheck reports whether a load balancer must ask each node if it has any of the Service's pods.
func HasHealthCheck(s *corev1.Service) bool {
	return balanced(s) && s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func balanced(s *corev1.Service) bool { return s.Spec.Type == corev1.ServiceTypeLoadBalancer }
func headless(s *corev1.Service) bool { return s.Spec.ClusterIP == corev1.ClusterIPNone }

func reachedFromOutside(s *corev1.Service) bool {
	return HasNodePorts(s) || s.Spec.Type == corev1.ServiceTypeClusterIP && len(s.Spec.ExternalIPs) > 0
}

func defaultService(s *corev1.Service) {
	spec := &s.Spec
	orDefault(&spec.Type, corev1.ServiceTypeClusterIP)
	orDefault(&spec.SessionAffinity, corev1.ServiceAffinityNone)
	switch spec.SessionAffinity {
	case corev1.ServiceAffinityNone:
		spec.SessionAffinityConfig = nil
	case corev1.ServiceAffinityClientIP:
		orDefault(&spec.SessionAffinityConfig, &corev1.SessionAffinityConfig{})
		orDefault(&spec.SessionAffinityConfig.ClientIP, &corev1.ClientIPConfig{})
		orDefault(&spec.SessionAffinityConfig.ClientIP.TimeoutSeconds, new(corev1.DefaultClientIPServiceAffinitySeconds))
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		orDefault(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort == intstr.FromInt32(0) || port.TargetPort == intstr.FromString("") {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if spec.ClusterIP != "" && len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if HasClusterIP(s) {
		orDefault(&spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	} else if policy := ptr.Deref(spec.InternalTrafficPolicy, ""); policy == "Cluster" || policy == "Local" {
		spec.InternalTrafficPolicy = nil // a mere name has no traffic
	}
	if reachedFromOutside(s) {
		orDefault(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if balanced(s) {
		orDefault(&spec.AllocateLoadBalancerNodePorts, new(true))
		for i, ingress := range s.Status.LoadBalancer.Ingress {
			if ingress.IP != "" {
				orDefault(&s.Status.LoadBalancer.Ingress[i].IPMode, new(corev1.LoadBalancerIPModeVIP))
			}
		}
	}
}

func serviceType(s *corev1.Service) string { return string(s.Spec.Type) }

func externalAddresses(s *corev1.Service) string {
	if !HasClusterIP(s) {
		return s.Spec.ExternalName
	}
	var addresses []string
	for _, ingress := range s.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(ingress.IP, ingress.Hostname))
	}
	slices.Sort(addresses)
	if addresses = append(addresses, s.Spec.ExternalIPs...); len(addresses) == 0 && balanced(s) {
		return "<pending>"
	}
	return orNone(strings.Join(addresses, ","))
}

func showServicePort(port corev1.ServicePort) string {
	if port.NodePort != 0 {
		return fmt.Sprintf("%d:%d/%s", port.Port, port.NodePort, port.Protocol)
	}
	return fmt.Sprintf("%d/%s", port.Port, port.Protocol)
}
