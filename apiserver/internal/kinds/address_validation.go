package kinds

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

// Addresses and ports are checked alike in whatever kind has them.

// FamilyOf returns the family of an IP address, or "" if it is none.
func FamilyOf(address string) corev1.IPFamily {
	switch ip := netutils.ParseIPSloppy(address); {
	case ip == nil:
		return ""
	case ip.To4() != nil:
		return corev1.IPv4Protocol
	}
	return corev1.IPv6Protocol
}

// validateReachableIP refuses addresses that mean something else on every machine. A Service that led to them would
// lead to each node's own private ports.
func validateReachableIP(c check, address string) {
	switch ip := netutils.ParseIPSloppy(address); {
	case ip == nil:
		c.ip(address)
	case ip.IsUnspecified():
		c.invalid(address, fmt.Sprintf("may not be unspecified (%s)", address))
	case ip.IsLoopback():
		c.invalid(address, "may not be in the loopback range (127.0.0.0/8, ::1/128)")
	case ip.IsLinkLocalUnicast():
		c.invalid(address, "may not be in the link-local range (169.254.0.0/16, fe80::/10)")
	case ip.IsLinkLocalMulticast():
		c.invalid(address, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)")
	}
}

func validateBalancerAddress(c check, ip, hostname string) {
	if ip != "" {
		c.at("ip").ip(ip)
	}
	followsIfSet(c.at("hostname"), hostname, validation.IsDNS1123Subdomain)
	if netutils.ParseIPSloppy(hostname) != nil {
		c.at("hostname").invalid(hostname, "must be a DNS name, not an IP address")
	}
}

var protocols = []corev1.Protocol{corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP}

func validatePort(c check, number int32, protocol corev1.Protocol, appProtocol *string) {
	follows(c.at("port"), int(number), validation.IsValidPortNum)
	oneOf(c.at("protocol"), protocol, protocols...)
	followsIfGiven(c.at("appProtocol"), appProtocol, validation.IsQualifiedName)
}

// validatePortName lets a port go without a name only if it is the only one.
func validatePortName(c check, name string, ports int) {
	if name != "" || ports > 1 {
		c.named(name, validation.IsDNS1123Label)
	}
}

func validatePortRef(c check, port intstr.IntOrString) {
	if port.Type == intstr.String {
		follows(c, port.StrVal, validation.IsValidPortName)
	} else {
		follows(c, port.IntValue(), validation.IsValidPortNum)
	}
}
