package kubelet

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orrery-k8s/orrery/internal/timing"
	"github.com/orrery-k8s/orrery/internal/version"
)

// nodeStatus returns the status to report, which equals the old one unless there is news or that is five minutes old.
// trouble is why the runtime does not answer, or nil.
func (k *kubelet) nodeStatus(old corev1.NodeStatus, trouble error, now time.Time) corev1.NodeStatus {
	status := *old.DeepCopy()
	machine := k.machine()
	status.Capacity = corev1.ResourceList{}
	maps.Copy(status.Capacity, old.Capacity) // an administrator may have added resources of their own
	maps.Copy(status.Capacity, corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(machine.cpus, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(machine.memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(machine.disk, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(maxPods, resource.DecimalSI),
	})
	status.Allocatable = status.Capacity
	status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: k.options.NodeIP.String()}, {Type: corev1.NodeHostName, Address: k.options.NodeName},
	}
	status.NodeInfo = corev1.NodeSystemInfo{
		OperatingSystem:         "linux",
		Architecture:            runtime.GOARCH,
		OSImage:                 machine.os,
		KernelVersion:           machine.kernel,
		KubeletVersion:          version.Kubernetes,
		ContainerRuntimeVersion: k.version.RuntimeName + "://" + strings.TrimPrefix(k.version.RuntimeVersion, "v"),
	}

	ready := nodeCondition(corev1.NodeReady, corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status")
	if trouble != nil {
		ready = nodeCondition(corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady", "container runtime is down")
	}
	for _, condition := range slices.Concat(noPressure, []corev1.NodeCondition{ready}) {
		setNodeCondition(&status, condition, now, k.Speed.Of(timing.NodeStatus))
	}
	return status
}

// Pressure means that an eviction threshold has been crossed, and this kubelet has none.
var noPressure = []corev1.NodeCondition{
	nodeCondition(
		corev1.NodeMemoryPressure,
		corev1.ConditionFalse,
		"KubeletHasSufficientMemory",
		"kubelet has sufficient memory available",
	),
	nodeCondition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
	nodeCondition(corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
}

func nodeCondition(kind corev1.NodeConditionType, status corev1.ConditionStatus, reason, message string) corev1.NodeCondition {
	return corev1.NodeCondition{Type: kind, Status: status, Reason: reason, Message: message}
}

func setNodeCondition(status *corev1.NodeStatus, condition corev1.NodeCondition, now time.Time, maxAge time.Duration) {
	condition.LastHeartbeatTime, condition.LastTransitionTime = timestamp(now.UnixNano()), timestamp(now.UnixNano())
	for i, old := range status.Conditions {
		if old.Type != condition.Type {
			continue
		}
		if old.Status == condition.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
		if old.Status != condition.Status || now.Sub(old.LastHeartbeatTime.Time) >= maxAge {
			status.Conditions[i] = condition
		}
		return
	}
	status.Conditions = append(status.Conditions, condition)
}

// A machine is what a node has to offer. Real nodes all report the whole host, as kind's do.
type machine struct {
	cpus, memory, disk int64
	os, kernel         string
}

func (k *kubelet) machine() machine {
	if k.simulated() {
		return machine{cpus: 4, memory: 8 << 30, disk: 100 << 30, os: "Orrery (simulated)", kernel: "simulated"}
	}
	return hostMachine(k.options.PodLogDir)
}
