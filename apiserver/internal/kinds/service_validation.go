package kinds

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateService(c check, s *corev1.Service) {
	validateBalancerStatus(c.at("status", "loadBalancer", "ingress"), s)
	c, spec := c.at("spec"), &s.Spec
	if len(spec.Ports) == 0 && !headless(s) && HasClusterIP(s) {
		c.at("ports").missing("")
	}
	if headless(s) && HasNodePorts(s) {
		c.at("clusterIPs").index(0).invalid(spec.ClusterIP, fmt.Sprintf("may not be set to 'None' for %s services", spec.Type))
	}
	if !HasClusterIP(s) {
		validateExternalName(c, spec)
	}
	validateServicePorts(c.at("ports"), s)
	c.at("selector").labels(spec.Selector)
	oneOf(c.at("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	if spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		if seconds := *spec.SessionAffinityConfig.ClientIP.TimeoutSeconds; seconds <= 0 || seconds > 86400 {
			c.at("sessionAffinityConfig", "clientIP", "timeoutSeconds").invalid(seconds, "must be greater than 0 and less than 86400")
		}
	}
	for i, ip := range spec.ExternalIPs {
		validateReachableIP(c.at("externalIPs").index(i), ip)
	}
	oneOf(c.at("type"), spec.Type,
		corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	validateBalancer(c, s)
	validateTrafficPolicies(c, s)
}

func validateExternalName(c check, spec *corev1.ServiceSpec) {
	const refusal = "may not be set for ExternalName services"
	c.at("clusterIPs").forbiddenIf(len(spec.ClusterIPs) > 0, refusal)
	c.at("ipFamilies").forbiddenIf(len(spec.IPFamilies) > 0, refusal)
	c.at("ipFamilyPolicy").forbiddenIf(spec.IPFamilyPolicy != nil, refusal)
	c.at("externalName").named(strings.TrimSuffix(spec.ExternalName, "."), validation.IsDNS1123Subdomain)
}

func validateServicePorts(c check, s *corev1.Service) {
	names, taken, takenOnNodes := map[string]bool{}, map[corev1.ServicePort]bool{}, map[corev1.ServicePort]bool{}
	for i, port := range s.Spec.Ports {
		c := c.index(i)
		validatePortName(c.at("name"), port.Name, len(s.Spec.Ports))
		if port.Name != "" {
			c.at("name").unique(port.Name, names)
		}
		validatePort(c, port.Port, port.Protocol, port.AppProtocol)
		validatePortRef(c.at("targetPort"), port.TargetPort)
		c.at("nodePort").forbiddenIf(port.NodePort != 0 && s.Spec.Type == corev1.ServiceTypeClusterIP,
			"may not be used when `type` is 'ClusterIP'")
		own := corev1.ServicePort{Protocol: port.Protocol, Port: port.Port}
		onNodes := corev1.ServicePort{Protocol: port.Protocol, Port: port.NodePort}
		if port.NodePort != 0 && takenOnNodes[onNodes] {
			c.add(field.Duplicate(c.at("nodePort").path, port.NodePort))
		}
		if taken[own] {
			c.add(field.Duplicate(c.path, own))
		}
		taken[own], takenOnNodes[onNodes] = true, true
	}
}

// validateSourceRangesAnnotation checks the older way to set loadBalancerSourceRanges.
func validateSourceRangesAnnotation(c check, s *corev1.Service) {
	value, found := s.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]
	if !found || len(s.Spec.LoadBalancerSourceRanges) > 0 {
		return
	}
	c = c.at("metadata", "annotations").key(corev1.AnnotationLoadBalancerSourceRangesKey)
	c.forbiddenIf(!balanced(s), "may only be used when `type` is 'LoadBalancer'")
	if value = strings.TrimSpace(value); value != "" {
		for cidr := range strings.SplitSeq(value, ",") {
			c.cidr(strings.TrimSpace(cidr))
		}
	}
}

func validateBalancer(c check, s *corev1.Service) {
	const refusal = "may only be used when `type` is 'LoadBalancer'"
	ranges := c.at("LoadBalancerSourceRanges") // with a capital, as Kubernetes reports it
	ranges.forbiddenIf(!balanced(s) && len(s.Spec.LoadBalancerSourceRanges) > 0, refusal)
	for i, cidr := range s.Spec.LoadBalancerSourceRanges {
		ranges.index(i).cidr(strings.TrimSpace(cidr))
	}
	c.at("allocateLoadBalancerNodePorts").forbiddenIf(!balanced(s) && s.Spec.AllocateLoadBalancerNodePorts != nil, refusal)
	if class := s.Spec.LoadBalancerClass; class != nil && balanced(s) {
		follows(c.at("loadBalancerClass"), *class, validation.IsQualifiedName)
	} else if class != nil {
		c.at("loadBalancerClass").forbidden(refusal)
	}
}

func validateTrafficPolicies(c check, s *corev1.Service) {
	if policy := s.Spec.ExternalTrafficPolicy; reachedFromOutside(s) {
		oneOf(c.at("externalTrafficPolicy"), policy, corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	} else if policy != "" {
		c.at("externalTrafficPolicy").invalid(policy, "may only be set for externally-accessible services")
	}
	if port := s.Spec.HealthCheckNodePort; port != 0 && !HasHealthCheck(s) {
		c.at("healthCheckNodePort").invalid(port, "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
	}
	oneOfIfSet(c.at("internalTrafficPolicy"), s.Spec.InternalTrafficPolicy,
		corev1.ServiceInternalTrafficPolicyCluster, corev1.ServiceInternalTrafficPolicyLocal)
	oneOfIfSet(c.at("trafficDistribution"), s.Spec.TrafficDistribution, "PreferClose", "PreferSameZone", "PreferSameNode")
}

func validateBalancerStatus(c check, s *corev1.Service) {
	if !balanced(s) {
		c.forbiddenIf(len(s.Status.LoadBalancer.Ingress) > 0, "may only be used when `spec.type` is 'LoadBalancer'")
		return
	}
	for i, ingress := range s.Status.LoadBalancer.Ingress {
		validateBalancerAddress(c.index(i), ingress.IP, ingress.Hostname)
		if ingress.IP == "" {
			c.index(i).at("ipMode").forbiddenIf(ingress.IPMode != nil, "may not be specified when `ip` is not set")
		} else {
			oneOfIfSet(c.index(i).at("ipMode"), ingress.IPMode, corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP)
		}
	}
}
