package kinds

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orrery-k8s/orrery/internal/pods"
)

func validatePodSpec(c check, spec *corev1.PodSpec) {
	volumes := map[string]bool{}
	for i, volume := range spec.Volumes {
		validateVolume(c.at("volumes").index(i), volume, volumes)
	}
	if len(spec.Containers) == 0 {
		c.at("containers").missing("")
	}
	names := map[string]bool{}
	for i := range spec.Containers {
		validateContainer(c.at("containers").index(i), &spec.Containers[i], spec, names)
	}
	for i := range spec.InitContainers {
		validateContainer(c.at("initContainers").index(i), &spec.InitContainers[i], spec, names)
		validateInitContainer(c.at("initContainers").index(i), &spec.InitContainers[i])
	}
	if len(spec.EphemeralContainers) > 0 {
		c.at("ephemeralContainers").forbidden("cannot be set on create; use the ephemeralcontainers updates instead")
	}
	oneOf(c.at("restartPolicy"), spec.RestartPolicy,
		corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	oneOf(c.at("dnsPolicy"), spec.DNSPolicy,
		corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	c.at("nodeSelector").labels(spec.NodeSelector)
	followsIfSet(c.at("serviceAccountName"), spec.ServiceAccountName, validation.IsDNS1123Subdomain)
	followsIfSet(c.at("nodeName"), spec.NodeName, validation.IsDNS1123Subdomain)
	followsIfSet(c.at("hostname"), spec.Hostname, validation.IsDNS1123Label)
	followsIfSet(c.at("subdomain"), spec.Subdomain, validation.IsDNS1123Label)
	if seconds := spec.ActiveDeadlineSeconds; seconds != nil && (*seconds < 1 || *seconds > math.MaxInt32) {
		c.at("activeDeadlineSeconds").invalid(*seconds, validation.InclusiveRangeError(1, math.MaxInt32))
	}
	validateAmounts(c.at("overhead"), spec.Overhead)
	if spec.Resources != nil {
		validateResources(c.at("resources"), *spec.Resources)
	}
	validatePlacement(c, spec)
	validatePodSecurity(c, spec)
	validateHostPorts(c, spec)
	for i, alias := range spec.HostAliases {
		c := c.at("hostAliases").index(i)
		c.add(validation.IsValidIPForLegacyField(c.at("ip").path, alias.IP, false, nil)...)
		for j, name := range alias.Hostnames {
			follows(c.at("hostnames").index(j), name, validation.IsDNS1123Subdomain)
		}
	}
	for i, gate := range spec.ReadinessGates {
		follows(c.at("readinessGates").index(i).at("conditionType"), string(gate.ConditionType), validation.IsQualifiedName)
	}
}

func validateHostPorts(c check, spec *corev1.PodSpec) {
	taken := map[string]bool{}
	for i, container := range spec.Containers {
		for j, port := range container.Ports {
			c := c.at("containers").index(i).at("ports").index(j).at("hostPort")
			if port.HostPort == 0 {
				continue
			}
			c.unique(fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort), taken)
			if spec.HostNetwork && port.HostPort != port.ContainerPort {
				c.invalid(port.HostPort, "must match `containerPort` when `hostNetwork` is true")
			}
		}
	}
}

// exactlyOne checks a union: a struct of pointers, of which one must be set. It returns the name of the one that counts.
func exactlyOne[T any](c check, union T, what string) string {
	set := pods.SetFields(union)
	for _, first := range []string{"hostPath", "emptyDir"} { // Kubernetes looks at these first, and blames the other
		if i := slices.Index(set, first); i > 0 {
			set[0], set[i] = set[i], set[0]
		}
	}
	if len(set) == 0 {
		c.missing("must specify a " + what)
		return ""
	}
	for _, extra := range set[1:] {
		c.at(extra).forbidden("may not specify more than 1 " + what)
	}
	return set[0]
}
