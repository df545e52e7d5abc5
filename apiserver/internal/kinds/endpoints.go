package kinds

import (
	"fmt"
	"net"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Endpoints lists the addresses behind the Service of the same name. EndpointSlice has replaced it, because one object
// for a large Service must be sent whole to every node whenever one pod changes.
var Endpoints = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Endpoints"),
	Resource:         "endpoints",
	ShortNames:       []string{"ep"},
	Namespaced:       true,
	CreatedByUpdate:  true,
	Rules: rules[*corev1.Endpoints]{
		defaults: func(e *corev1.Endpoints) {
			for _, subset := range e.Subsets {
				for i := range subset.Ports {
					orDefault(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
				}
			}
		},
		validate: func(c check, e *corev1.Endpoints) { each(c.at("subsets"), e.Subsets, validateSubset) },
		columns: []column[*corev1.Endpoints]{
			name[*corev1.Endpoints](),
			text("Endpoints", showEndpoints),
			age[*corev1.Endpoints](),
		},
	},
}

func validateSubset(c check, subset corev1.EndpointSubset) {
	c.missingIf(len(subset.Addresses)+len(subset.NotReadyAddresses) == 0, "must specify `addresses` or `notReadyAddresses`")
	each(c.at("addresses"), subset.Addresses, validateEndpointAddress)
	each(c.at("notReadyAddresses"), subset.NotReadyAddresses, validateEndpointAddress)
	each(c.at("ports"), subset.Ports, func(c check, port corev1.EndpointPort) {
		validatePortName(c.at("name"), port.Name, len(subset.Ports))
		validatePort(c, port.Port, port.Protocol, port.AppProtocol)
	})
}

func validateEndpointAddress(c check, address corev1.EndpointAddress) {
	validateReachableIP(c.at("ip"), address.IP)
	followsIfSet(c.at("hostname"), address.Hostname, validation.IsDNS1123Label)
	followsIfGiven(c.at("nodeName"), address.NodeName, validation.IsDNS1123Subdomain)
}

func showEndpoints(e *corev1.Endpoints) string {
	var ready []string
	for _, subset := range e.Subsets {
		for _, port := range subset.Ports {
			for _, address := range subset.Addresses {
				ready = append(ready, net.JoinHostPort(address.IP, fmt.Sprint(port.Port)))
			}
		}
		for _, address := range subset.Addresses {
			if len(subset.Ports) == 0 {
				ready = append(ready, address.IP)
			}
		}
	}
	if len(e.Subsets) == 0 {
		return orNone("")
	}
	return firstThree(ready)
}
