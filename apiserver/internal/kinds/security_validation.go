package kinds

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

func validatePodSecurity(c check, spec *corev1.PodSpec) {
	c, security := c.at("securityContext"), spec.SecurityContext
	if spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false) {
		c.at("shareProcessNamespace").invalid(true, "ShareProcessNamespace and HostPID cannot both be enabled")
	}
	followsIfSet(c.at("fsGroup"), ptr.Deref(security.FSGroup, 0), validation.IsValidGroupID)
	validateIdentity(c, security.RunAsUser, security.RunAsGroup, security.SeccompProfile)
	for i, group := range security.SupplementalGroups {
		follows(c.at("supplementalGroups").index(i), group, validation.IsValidGroupID)
	}
	names := map[string]bool{}
	for i, sysctl := range security.Sysctls {
		c := c.at("sysctls").index(i).at("name")
		if c.required(sysctl.Name) && (len(sysctl.Name) > maxSysctlName || !sysctlName.MatchString(sysctl.Name)) {
			c.invalid(sysctl.Name, fmt.Sprintf("must have at most %d characters and match regex %s", maxSysctlName, sysctlName))
		}
		c.unique(sysctl.Name, names)
	}
}

// The name of a sysctl becomes a path below /proc/sys, and must stay there.
var sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)

const maxSysctlName = 253

func validateContainerSecurity(c check, container *corev1.Container) {
	security := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
	privileged := ptr.Deref(security.Privileged, false)
	validateIdentity(c.at("securityContext"), security.RunAsUser, security.RunAsGroup, security.SeccompProfile)
	if privileged && !ptr.Deref(security.AllowPrivilegeEscalation, true) {
		c.at("securityContext").invalid(security, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
	}
	for _, mount := range container.VolumeMounts {
		c, propagation := c.at("volumeMounts", "mountPropagation"), ptr.Deref(mount.MountPropagation, corev1.MountPropagationNone)
		oneOf(c, propagation, corev1.MountPropagationBidirectional, corev1.MountPropagationHostToContainer, corev1.MountPropagationNone)
		if propagation == corev1.MountPropagationBidirectional && !privileged {
			c.forbidden("Bidirectional mount propagation is available only to privileged containers")
		}
	}
}

// validateIdentity checks what a pod's and a container's securityContext have in common.
func validateIdentity(c check, user, group *int64, seccomp *corev1.SeccompProfile) {
	followsIfSet(c.at("runAsUser"), ptr.Deref(user, 0), validation.IsValidUserID)
	followsIfSet(c.at("runAsGroup"), ptr.Deref(group, 0), validation.IsValidGroupID)
	if seccomp == nil {
		return
	}
	oneOf(c.at("seccompProfile", "type"), seccomp.Type,
		corev1.SeccompProfileTypeLocalhost, corev1.SeccompProfileTypeRuntimeDefault, corev1.SeccompProfileTypeUnconfined)
	switch c := c.at("seccompProfile", "localhostProfile"); {
	case seccomp.Type != corev1.SeccompProfileTypeLocalhost:
	case seccomp.LocalhostProfile == nil:
		c.missing("must be set when seccomp type is Localhost")
	default:
		staysInside(c, *seccomp.LocalhostProfile)
	}
}
