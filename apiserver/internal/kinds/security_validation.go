package kinds

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

func validatePodSecurity(c check, spec *corev1.PodSpec) {
	if !ptr.Deref(spec.HostUsers, true) { // the host's namespaces belong to the host's root
		for name, shared := range map[string]bool{"hostNetwork": spec.HostNetwork, "HostPID": spec.HostPID, "HostIPC": spec.HostIPC} {
			c.at(name).forbiddenIf(shared, "when `hostUsers` is false")
		}
	}
	c, security := c.at("securityContext"), spec.SecurityContext
	if spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false) {
		c.at("shareProcessNamespace").invalid(true, "ShareProcessNamespace and HostPID cannot both be enabled")
	}
	followsIfSet(c.at("fsGroup"), ptr.Deref(security.FSGroup, 0), validation.IsValidGroupID)
	validateIdentity(c, security.RunAsUser, security.RunAsGroup, security.SeccompProfile, security.AppArmorProfile)
	oneOfIfSet(c.at("fsGroupChangePolicy"), security.FSGroupChangePolicy, corev1.FSGroupChangeAlways, corev1.FSGroupChangeOnRootMismatch)
	oneOfIfSet(c.at("supplementalGroupsPolicy"), security.SupplementalGroupsPolicy, "Merge", "Strict")
	oneOfIfSet(c.at("seLinuxChangePolicy"), security.SELinuxChangePolicy, "MountOption", "Recursive")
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
		c.invalidIf(spec.HostNetwork && strings.HasPrefix(sysctl.Name, "net."), sysctl.Name,
			"may not be specified when 'hostNetwork' is true")
	}
}

// The name of a sysctl becomes a path below /proc/sys, and must stay there.
var sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)

const maxSysctlName = 253

func validateContainerSecurity(c check, security corev1.SecurityContext, spec *corev1.PodSpec) {
	validateIdentity(c, security.RunAsUser, security.RunAsGroup, security.SeccompProfile, security.AppArmorProfile)
	oneOfIfSet(c.at("procMount"), security.ProcMount, corev1.DefaultProcMount, corev1.UnmaskedProcMount)
	c.at("procMount").invalidIf(ptr.Deref(security.ProcMount, "") == corev1.UnmaskedProcMount && ptr.Deref(spec.HostUsers, true),
		security.ProcMount, "`hostUsers` must be false to use `Unmasked`")
	if !ptr.Deref(security.AllowPrivilegeEscalation, true) {
		c.invalidIf(ptr.Deref(security.Privileged, false), security,
			"cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
		c.invalidIf(security.Capabilities != nil && slices.Contains(security.Capabilities.Add, "CAP_SYS_ADMIN"), security,
			"cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN")
	}
}

// validateIdentity checks what a pod's and a container's securityContext have in common.
func validateIdentity(c check, user, group *int64, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	followsIfGiven(c.at("runAsUser"), user, validation.IsValidUserID)
	followsIfGiven(c.at("runAsGroup"), group, validation.IsValidGroupID)
	if seccomp != nil && validateProfile(c, "seccomp", "seccompProfile", string(seccomp.Type), seccomp.LocalhostProfile) {
		staysInside(c.at("seccompProfile", "localhostProfile"), *seccomp.LocalhostProfile)
	}
	if appArmor != nil && validateProfile(c, "AppArmor", "appArmorProfile", string(appArmor.Type), appArmor.LocalhostProfile) {
		c.at("appArmorProfile", "localhostProfile").
			missingIf(*appArmor.LocalhostProfile == "", "must be set when AppArmor type is Localhost")
	}
}

// validateProfile reports whether a profile is one that the node has, by the given name.
func validateProfile(c check, module, field, kind string, name *string) (local bool) {
	c, local = c.at(field), kind == "Localhost"
	if kind == "" {
		c.at("type").missing("type is required when " + field + " is set")
	} else {
		oneOf(c.at("type"), kind, "Localhost", "RuntimeDefault", "Unconfined")
	}
	c.at("localhostProfile").missingIf(local && name == nil, "must be set when "+module+" type is Localhost")
	unsaid := module == "AppArmor" && kind != "RuntimeDefault" && kind != "Unconfined" // Kubernetes blames the type alone
	c.at("localhostProfile").invalidIf(!local && name != nil && !unsaid, name, "can only be set when "+module+" type is Localhost")
	return local && name != nil
}
