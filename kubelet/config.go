package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"k8s.io/utils/ptr"
)

// This file translates a pod into the terms of CRI.

// A pod's containers share its network and IPC namespaces. Each has its own processes, of which its first is PID 1.
var podNamespaces = &runtimeapi.NamespaceOption{Pid: runtimeapi.NamespaceMode_CONTAINER}

// The parts of /proc and /sys that would show a container the host, or let it change the host.
var (
	maskedPaths = []string{
		"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/sched_debug",
		"/proc/scsi", "/proc/timer_list", "/proc/timer_stats", "/sys/devices/virtual/powercap", "/sys/firmware",
	}
	readOnlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}
)

func (w *podWorker) sandboxConfig(attempt uint32) *runtimeapi.PodSandboxConfig {
	pod := w.pod
	return &runtimeapi.PodSandboxConfig{
		Metadata:     &runtimeapi.PodSandboxMetadata{Namespace: pod.Namespace, Name: pod.Name, Uid: string(pod.UID), Attempt: attempt},
		Labels:       labels.Merge(pod.Labels, w.runtimeLabels()),
		Hostname:     cmp.Or(pod.Spec.Hostname, strings.TrimRight(pod.Name[:min(len(pod.Name), 63)], "-.")),
		LogDirectory: w.logDir(),
		DnsConfig:    &runtimeapi.DNSConfig{Options: []string{"ndots:5"}}, // with none, containerd would copy the host's
		Linux: &runtimeapi.LinuxPodSandboxConfig{
			CgroupParent:    w.options.CgroupParent,
			SecurityContext: &runtimeapi.LinuxSandboxSecurityContext{NamespaceOptions: podNamespaces},
		},
	}
}

func (w *podWorker) containerConfig(next starting, imageID string) (*runtimeapi.ContainerConfig, error) {
	if err := checkEnforceable(w.pod, next.Container); err != nil {
		return nil, err
	}
	env, values := environment(next.Container)
	metadata := &runtimeapi.ContainerMetadata{Name: next.Name, Attempt: next.attempt}
	return &runtimeapi.ContainerConfig{
		Metadata:    metadata,
		Labels:      labels.Merge(w.runtimeLabels(), labels.Set{containerNameLabel: next.Name}),
		Annotations: map[string]string{imageAnnotation: next.Image, crashesAnnotation: strconv.Itoa(next.crashes)},
		Image:       &runtimeapi.ImageSpec{Image: imageID},
		// command replaces the image's entrypoint, and args its arguments. A command drops the image's arguments too.
		Command: expandAll(next.Command, values), Args: expandAll(next.Args, values),
		Envs: env, WorkingDir: next.WorkingDir,
		Stdin: next.Stdin, StdinOnce: next.StdinOnce, Tty: next.TTY,
		LogPath: logFile(metadata),
		Linux: &runtimeapi.LinuxContainerConfig{
			Resources: cgroupSettings(next.Resources),
			SecurityContext: &runtimeapi.LinuxContainerSecurityContext{
				NamespaceOptions: podNamespaces, MaskedPaths: maskedPaths, ReadonlyPaths: readOnlyPaths,
			},
		},
	}, nil
}

// checkEnforceable refuses to run a container with less protection than its pod asked for.
func checkEnforceable(pod *corev1.Pod, container *corev1.Container) error {
	var field string
	switch {
	case !equality.Semantic.DeepEqual(ptr.Deref(container.SecurityContext, corev1.SecurityContext{}), corev1.SecurityContext{}):
		field = "the container's securityContext"
	case !equality.Semantic.DeepEqual(*pod.Spec.SecurityContext, corev1.PodSecurityContext{}):
		field = "the pod's securityContext"
	case pod.Spec.RuntimeClassName != nil:
		field = "runtimeClassName"
	case !ptr.Deref(pod.Spec.HostUsers, true):
		field = "hostUsers: false"
	default:
		return nil
	}
	return errors.New("Orrery cannot enforce " + field + ", and will not run the container without it")
}

func (w *podWorker) runtimeLabels() labels.Set {
	return labels.Set{podNamespaceLabel: w.pod.Namespace, podNameLabel: w.pod.Name, podUIDLabel: string(w.pod.UID)}
}

// logDir returns where the runtime writes the pod's output, or "" for nowhere.
func (w *podWorker) logDir() string {
	if w.simulated() || w.options.PodLogDir == "" {
		return ""
	}
	name := w.pod.Namespace + "_" + w.pod.Name
	return filepath.Join(w.options.PodLogDir, name[:min(len(name), 200)]+"_"+string(w.pod.UID))
}

func logFile(run *runtimeapi.ContainerMetadata) string {
	return fmt.Sprintf("%s/%d.log", run.Name, run.Attempt)
}

// cgroupSettings turns requests and limits into what the kernel enforces. A CPU request is only a weight, for when
// CPU is short: 1024 shares a CPU. A CPU limit is a quota of each 100 ms. A memory request means nothing here.
func cgroupSettings(resources corev1.ResourceRequirements) *runtimeapi.LinuxContainerResources {
	const period = 100_000 // microseconds
	settings := &runtimeapi.LinuxContainerResources{
		CpuShares:          min(max(resources.Requests.Cpu().MilliValue()*1024/1000, 2), 262144),
		MemoryLimitInBytes: resources.Limits.Memory().Value(),
	}
	settings.MemorySwapLimitInBytes = settings.MemoryLimitInBytes // memory and swap together, so no swap
	if limit := resources.Limits.Cpu().MilliValue(); limit > 0 {
		settings.CpuPeriod, settings.CpuQuota = period, max(limit*period/1000, 1000)
	}
	return settings
}
