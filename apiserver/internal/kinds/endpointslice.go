package kinds

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

type slice = discoveryv1.EndpointSlice

// EndpointSlice lists some of the addresses behind a Service. A label says which Service that is.
var EndpointSlice = &Kind{
	GroupVersionKind: discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"),
	Resource:         "endpointslices",
	Namespaced:       true,
	countsSpecs:      true,
	countsToo:        Object.GetLabels,
	Rules: rules[*slice]{
		defaults: func(s *slice) {
			for i := range s.Ports {
				orDefault(&s.Ports[i].Name, new(""))
				orDefault(&s.Ports[i].Protocol, new(corev1.ProtocolTCP))
			}
			for i := range s.Endpoints {
				s.Endpoints[i].DeprecatedTopology = nil // it could be written only in an earlier version
			}
		},
		validate:       validateSlice,
		validateUpdate: func(c check, s, old *slice) { c.at("addressType").immutable(s.AddressType, old.AddressType) },
		columns: []column[*slice]{
			name[*slice](),
			text("AddressType", func(s *slice) string { return string(s.AddressType) }),
			text("Ports", showSlicePorts),
			text("Endpoints", func(s *slice) string {
				var addresses []string
				for _, endpoint := range s.Endpoints {
					addresses = append(addresses, endpoint.Addresses...)
				}
				return cmp.Or(firstThree(addresses), unset)
			}),
			age[*slice](),
		},
	},
}

func validateSlice(c check, s *slice) {
	requiredOneOf(c.at("addressType"), s.AddressType, discoveryv1.AddressTypeFQDN, discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6)
	c.at("endpoints").atMost(len(s.Endpoints), 1000)
	each(c.at("endpoints"), s.Endpoints, func(c check, endpoint discoveryv1.Endpoint) {
		c.at("addresses").missingIf(len(endpoint.Addresses) == 0, "must contain at least 1 address")
		c.at("addresses").atMost(len(endpoint.Addresses), 100)
		validateSliceAddresses(c.at("addresses"), s.AddressType, endpoint.Addresses)
		followsIfGiven(c.at("nodeName"), endpoint.NodeName, validation.IsDNS1123Subdomain)
		followsIfGiven(c.at("hostname"), endpoint.Hostname, validation.IsDNS1123Label)
		validateHints(c.at("hints"), ptr.Deref(endpoint.Hints, discoveryv1.EndpointHints{}))
	})
	names := map[string]bool{}
	each(c.at("ports"), s.Ports, func(c check, port discoveryv1.EndpointPort) {
		followsIfSet(c.at("name"), *port.Name, validation.IsDNS1123Label)
		c.at("name").unique(*port.Name, names)
		oneOf(c.at("protocol"), *port.Protocol, protocols...)
		followsIfGiven(c.at("appProtocol"), port.AppProtocol, validation.IsQualifiedName)
	})
}

func validateSliceAddresses(c check, family discoveryv1.AddressType, addresses []string) {
	for i, address := range addresses {
		switch actual := FamilyOf(address); family {
		case discoveryv1.AddressTypeFQDN:
			c.add(validation.IsFullyQualifiedDomainName(c.index(i).path, address)...)
		case discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6:
			c.invalidIf(actual != "" && string(actual) != string(family), address, "must be an "+string(family)+" address")
			validateReachableIP(c.index(i), address)
		}
	}
}

func validateHints(c check, hints discoveryv1.EndpointHints) {
	zones, nodes := map[string]bool{}, map[string]bool{}
	c.at("forZones").atMost(len(hints.ForZones), 8)
	each(c.at("forZones"), hints.ForZones, func(c check, zone discoveryv1.ForZone) {
		c.at("name").unique(zone.Name, zones)
		follows(c.at("name"), zone.Name, validation.IsValidLabelValue)
	})
	c.at("forNodes").atMost(len(hints.ForNodes), 8)
	each(c.at("forNodes"), hints.ForNodes, func(c check, node discoveryv1.ForNode) {
		c.at("name").unique(node.Name, nodes)
		follows(c.at("name"), node.Name, validation.IsDNS1123Subdomain)
	})
}

func showSlicePorts(s *slice) string {
	var ports []string
	for _, port := range s.Ports {
		if port.Port != nil {
			ports = append(ports, fmt.Sprint(*port.Port))
		} else {
			ports = append(ports, *port.Name)
		}
	}
	return cmp.Or(firstThree(ports), unset)
}
