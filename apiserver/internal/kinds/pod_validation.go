package kinds

import (
	"math"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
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
		validateContainer(c.at("containers").index(i), &spec.Containers[i], names, volumes)
	}
	for i := range spec.InitContainers {
		validateContainer(c.at("initContainers").index(i), &spec.InitContainers[i], names, volumes)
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
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		validateNodeAffinity(c.at("affinity", "nodeAffinity"), spec.Affinity.NodeAffinity)
	}
	for i, toleration := range spec.Tolerations {
		validateToleration(c.at("tolerations").index(i), toleration)
	}
}

func validateVolume(c check, volume corev1.Volume, names map[string]bool) {
	if c.at("name").required(volume.Name) {
		follows(c.at("name"), volume.Name, validation.IsDNS1123Label)
		c.at("name").unique(volume.Name, names)
	}
	exactlyOne(c, volume.VolumeSource, "volume type")
	switch {
	case volume.HostPath != nil:
		if c.at("hostPath", "path").required(volume.HostPath.Path) {
			noBacksteps(c.at("hostPath", "path"), volume.HostPath.Path)
		}
	case volume.ConfigMap != nil:
		c.at("configMap", "name").required(volume.ConfigMap.Name)
	case volume.Secret != nil:
		c.at("secret", "secretName").required(volume.Secret.SecretName)
	case volume.PersistentVolumeClaim != nil:
		c.at("persistentVolumeClaim", "claimName").required(volume.PersistentVolumeClaim.ClaimName)
	}
}

// exactlyOne checks a union: a struct of pointers, of which one must be set.
func exactlyOne[T any](c check, union T, what string) {
	var set []string
	for field, value := range reflect.ValueOf(union).Fields() {
		if value.IsZero() {
			continue
		}
		if name := jsonName(field); name == "emptyDir" { // Kubernetes looks at it first, and blames the other
			set = slices.Insert(set, 0, name)
		} else {
			set = append(set, name)
		}
	}
	if len(set) == 0 {
		c.missing("must specify a " + what)
		return
	}
	for _, extra := range set[1:] {
		c.at(extra).forbidden("may not specify more than 1 " + what)
	}
}

// staysInside checks a path that is taken from the top of a volume.
func staysInside(c check, relative string) {
	if path.IsAbs(relative) {
		c.invalid(relative, "must be a relative path")
	}
	noBacksteps(c, relative)
}

func noBacksteps(c check, name string) {
	if slices.Contains(strings.Split(name, "/"), "..") {
		c.invalid(name, "must not contain '..'")
	}
}
