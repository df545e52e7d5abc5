package kubelet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// safeSysctls are the kernel's settings that affect no other pod.
var safeSysctls = strings.Fields(`kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_local_reserved_ports
	net.ipv4.ip_unprivileged_port_start net.ipv4.ping_group_range net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl
	net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time net.ipv4.tcp_rmem net.ipv4.tcp_syncookies net.ipv4.tcp_wmem`)

func sysctls(pod *corev1.Pod) map[string]string {
	values := map[string]string{}
	for _, sysctl := range pod.Spec.SecurityContext.Sysctls {
		values[strings.ReplaceAll(sysctl.Name, "/", ".")] = sysctl.Value
	}
	return values
}

func forbiddenSysctl(pod *corev1.Pod) (message string) {
	for _, name := range slices.Sorted(maps.Keys(sysctls(pod))) {
		switch network := strings.HasPrefix(name, "net."); {
		case !slices.Contains(safeSysctls, name):
			return fmt.Sprintf("forbidden sysctl: %q not allowlisted", name)
		case network && pod.Spec.HostNetwork:
			return fmt.Sprintf("forbidden sysctl: %q not allowed with host net enabled", name)
		case !network && pod.Spec.HostIPC:
			return fmt.Sprintf("forbidden sysctl: %q not allowed with host ipc enabled", name)
		}
	}
	return ""
}
