package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// carryOverService spares a client from knowing what the server filled in. A manifest without the address and the node
// ports keeps them, and a change of type sheds whatever only the old type had, unless the client changed that too.
func carryOverService(s, old *corev1.Service) {
	defaultService(s)
	now, was := &s.Spec, &old.Spec
	lost := func(has func(*corev1.Service) bool) bool { return has(old) && !has(s) }
	if HasClusterIP(old) && HasClusterIP(s) {
		orDefault(&now.ClusterIP, was.ClusterIP)
		orDefault(&now.IPFamilyPolicy, was.IPFamilyPolicy)
	}
	if ptr.Deref(now.IPFamilyPolicy, "") == corev1.IPFamilyPolicySingleStack && slices.Equal(now.IPFamilies, was.IPFamilies) {
		now.IPFamilies = now.IPFamilies[:min(len(now.IPFamilies), 1)]
	}
	if now.ClusterIP != was.ClusterIP && slices.Equal(now.ClusterIPs, was.ClusterIPs) { // the client knows only the older field
		now.ClusterIPs = nil
	}
	if lost(HasClusterIP) {
		if now.ClusterIP == was.ClusterIP && slices.Equal(now.ClusterIPs, was.ClusterIPs) {
			now.ClusterIP, now.ClusterIPs = "", nil
		}
		if slices.Equal(now.IPFamilies, was.IPFamilies) {
			now.IPFamilies = nil
		}
		shedPointer(&now.IPFamilyPolicy, was.IPFamilyPolicy)
		shedPointer(&now.InternalTrafficPolicy, was.InternalTrafficPolicy)
	}
	carryOverNodePorts(s, old)
	if HasHealthCheck(old) && HasHealthCheck(s) {
		orDefault(&now.HealthCheckNodePort, was.HealthCheckNodePort)
	} else if lost(HasHealthCheck) && now.HealthCheckNodePort == was.HealthCheckNodePort {
		now.HealthCheckNodePort = 0
	}
	if lost(reachedFromOutside) && now.ExternalTrafficPolicy == was.ExternalTrafficPolicy {
		now.ExternalTrafficPolicy = ""
	}
	if lost(balanced) {
		shedPointer(&now.AllocateLoadBalancerNodePorts, was.AllocateLoadBalancerNodePorts)
		shedPointer(&now.LoadBalancerClass, was.LoadBalancerClass)
		s.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	}
}

func carryOverNodePorts(s, old *corev1.Service) {
	uses := func(s *corev1.Service, number int32) bool {
		return slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort == number })
	}
	asksForNew := slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort != 0 && !uses(old, p.NodePort) })
	sent := s.DeepCopy()
	for i := range s.Spec.Ports {
		port := &s.Spec.Ports[i]
		if HasNodePorts(old) && !HasNodePorts(s) && !asksForNew {
			port.NodePort = 0
		}
		for _, before := range old.Spec.Ports {
			if WantsNodePorts(s) && before.Name == port.Name && !uses(sent, before.NodePort) {
				orDefault(&port.NodePort, before.NodePort)
			}
		}
	}
}

func shedPointer[T comparable](field **T, old *T) {
	if ptr.Equal(*field, old) {
		*field = nil
	}
}

func validateServiceUpdate(c check, s, old *corev1.Service) {
	if key := corev1.AnnotationLoadBalancerSourceRangesKey; s.Annotations[key] != old.Annotations[key] || s.Spec.Type != old.Spec.Type {
		validateSourceRangesAnnotation(c, s)
	}
	c = c.at("spec")
	if HasClusterIP(s) && HasClusterIP(old) {
		if s.Spec.ClusterIP != old.Spec.ClusterIP {
			c.at("clusterIPs").index(0).invalid(s.Spec.ClusterIPs, "may not change once set")
		}
		if now, was := s.Spec.IPFamilies, old.Spec.IPFamilies; !headless(s) && len(now) > 0 && len(was) > 0 && now[0] != was[0] {
			c.at("ipFamilies").index(0).invalid(now, "may not change once set")
		}
	}
	if balanced(s) && balanced(old) && !ptr.Equal(s.Spec.LoadBalancerClass, old.Spec.LoadBalancerClass) {
		c.at("loadBalancerClass").invalid(s.Spec.LoadBalancerClass, "may not change once set")
	}
	if HasHealthCheck(s) && HasHealthCheck(old) && s.Spec.HealthCheckNodePort != old.Spec.HealthCheckNodePort {
		c.at("healthCheckNodePort").forbidden("field is immutable")
	}
}
