package kinds

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

type networkPolicy = networkingv1.NetworkPolicy

// NetworkPolicy says whom some pods may talk to. A pod that no policy selects may talk to anyone.
var NetworkPolicy = &Kind{
	GroupVersionKind: networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"),
	Resource:         "networkpolicies",
	ShortNames:       []string{"netpol"},
	Namespaced:       true,
	countsSpecs:      true,
	Rules: rules[*networkPolicy]{
		defaults: defaultNetworkPolicy,
		validate: validateNetworkPolicy,
		columns: []column[*networkPolicy]{
			name[*networkPolicy](),
			text("Pod-Selector", func(p *networkPolicy) string { return metav1.FormatLabelSelector(&p.Spec.PodSelector) }),
			age[*networkPolicy](),
		},
	},
}

func defaultNetworkPolicy(p *networkPolicy) {
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			orDefault(&ports[i].Protocol, new(corev1.ProtocolTCP))
		}
	}
	for _, rule := range p.Spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range p.Spec.Egress {
		defaultPorts(rule.Ports)
	}
	if len(p.Spec.PolicyTypes) == 0 { // so a policy with only egress rules also shuts out everything that comes in
		p.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(p.Spec.Egress) > 0 {
			p.Spec.PolicyTypes = append(p.Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}

func validateNetworkPolicy(c check, p *networkPolicy) {
	c = c.at("spec")
	c.at("podSelector").selector(&p.Spec.PodSelector)
	each(c.at("ingress"), p.Spec.Ingress, func(c check, rule networkingv1.NetworkPolicyIngressRule) {
		each(c.at("ports"), rule.Ports, validatePortRange)
		each(c.at("from"), rule.From, validatePeer)
	})
	each(c.at("egress"), p.Spec.Egress, func(c check, rule networkingv1.NetworkPolicyEgressRule) {
		each(c.at("ports"), rule.Ports, validatePortRange)
		each(c.at("to"), rule.To, validatePeer)
	})
	if len(p.Spec.PolicyTypes) > 2 {
		c.at("policyTypes").invalid(p.Spec.PolicyTypes, "may not specify more than two policyTypes")
		return
	}
	for i, direction := range p.Spec.PolicyTypes {
		oneOf(c.at("policyTypes").index(i), direction, networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress)
	}
}

func validatePortRange(c check, ports networkingv1.NetworkPolicyPort) {
	oneOf(c.at("protocol"), *ports.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
	if ports.Port != nil {
		validatePortRef(c.at("port"), *ports.Port)
	}
	switch c, first, last := c.at("endPort"), ports.Port, ports.EndPort; {
	case last == nil:
	case first == nil:
		c.invalid(*last, "may not be specified when `port` is not specified")
	case first.Type == intstr.String:
		c.invalid(*last, "may not be specified when `port` is non-numeric")
	default:
		c.invalidIf(*last < first.IntVal, first.IntVal, "must be greater than or equal to `port`")
		follows(c, int(*last), validation.IsValidPortNum)
	}
}

func validatePeer(c check, peer networkingv1.NetworkPolicyPeer) {
	c.at("podSelector").selector(peer.PodSelector)
	c.at("namespaceSelector").selector(peer.NamespaceSelector)
	selects := peer.PodSelector != nil || peer.NamespaceSelector != nil
	if peer.IPBlock == nil {
		c.missingIf(!selects, "must specify a peer")
		return
	}
	validateIPBlock(c.at("ipBlock"), peer.IPBlock)
	c.forbiddenIf(selects, "may not specify both ipBlock and another peer")
}

func validateIPBlock(c check, block *networkingv1.IPBlock) {
	if !c.at("cidr").required(block.CIDR) || !c.at("cidr").cidr(block.CIDR) {
		return
	}
	_, whole, _ := netutils.ParseCIDRSloppy(block.CIDR)
	wholeBits, _ := whole.Mask.Size()
	each(c.at("except"), block.Except, func(c check, cidr string) {
		if c.cidr(cidr) {
			_, part, _ := netutils.ParseCIDRSloppy(cidr)
			bits, _ := part.Mask.Size()
			c.invalidIf(!whole.Contains(part.IP) || bits <= wholeBits, cidr, "must be a strict subset of `cidr`")
		}
	})
}
