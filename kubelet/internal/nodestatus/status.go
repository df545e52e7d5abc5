package nodestatus

import (
	"maps"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orrery-k8s/orrery/internal/api/nodeutil"
	"github.com/orrery-k8s/orrery/internal/timing"
	"github.com/orrery-k8s/orrery/internal/version"
	"github.com/orrery-k8s/orrery/kubelet/internal/podstate"
)

// computeStatus returns the status to report. It equals the old status, unless something has changed or the conditions
// were last reported five minutes ago.
func (m *Manager) computeStatus(old corev1.NodeStatus, runtimeIsUp bool, now time.Time) corev1.NodeStatus {
	status := *old.DeepCopy()
	status.Capacity = corev1.ResourceList{}
	maps.Copy(status.Capacity, old.Capacity) // an administrator may have added extended resources
	maps.Copy(status.Capacity, m.Capacity())
	status.Allocatable = maps.Clone(status.Capacity)
	maps.Copy(status.Allocatable, m.Allocatable())
	status.VolumesInUse = m.VolumesInUse()
	status.Addresses = m.addresses(old.Addresses)
	if m.Listener != nil {
		address, _ := netip.ParseAddrPort(m.Listener.Addr().String())
		status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port())
	}
	machine := m.Host.MachineInfo()
	status.NodeInfo = corev1.NodeSystemInfo{
		OperatingSystem:         "linux",
		Architecture:            runtime.GOARCH,
		OSImage:                 machine.OS,
		KernelVersion:           machine.Kernel,
		KubeletVersion:          version.Kubernetes,
		ContainerRuntimeVersion: m.RuntimeVersion,
	}
	status.Features = nil
	if m.RuntimeFeatures != nil {
		status.Features = &corev1.NodeFeatures{SupplementalGroupsPolicy: &m.RuntimeFeatures.SupplementalGroupsPolicy}
	}
	for _, condition := range conditions(m.Pressure(), runtimeIsUp) {
		setCondition(&status, condition, now, m.Controller.Speed.Of(timing.NodeStatusReportFrequency))
	}
	return status
}

// addresses returns the node's addresses. It keeps an external IP address, which only the cloud controller knows.
func (m *Manager) addresses(old []corev1.NodeAddress) []corev1.NodeAddress {
	addresses := []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: m.NodeIP.String()},
		{Type: corev1.NodeHostName, Address: m.NodeName},
	}
	for _, address := range old {
		if address.Type == corev1.NodeExternalIP {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// Capacity returns all that the node has.
func (m *Manager) Capacity() corev1.ResourceList {
	machine := m.Host.MachineInfo()
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(machine.CPUs, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(machine.Memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(machine.Disk, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(MaxPods, resource.DecimalSI),
	}
	maps.Copy(capacity, m.CapacityOverride)
	return capacity
}

// Allocatable returns the part of the capacity that pods may use, which is what the scheduler counts. The rest of the
// memory is for the host and the control plane.
func (m *Manager) Allocatable() corev1.ResourceList {
	allocatable := m.Capacity()
	if _, overridden := m.CapacityOverride[corev1.ResourceMemory]; !overridden {
		allocatable[corev1.ResourceMemory] = *resource.NewQuantity(m.Host.MachineInfo().PodMemory, resource.BinarySI)
	}
	return allocatable
}

// conditions returns the node's conditions, in the order that a Node has them. The node controller turns them into taints.
func conditions(pressure []corev1.NodeConditionType, runtimeIsUp bool) []corev1.NodeCondition {
	memory := conditionFalse(corev1.NodeMemoryPressure, "KubeletHasSufficientMemory", "kubelet has sufficient memory available")
	if slices.Contains(pressure, corev1.NodeMemoryPressure) {
		memory = conditionTrue(corev1.NodeMemoryPressure, "KubeletHasInsufficientMemory", "kubelet has insufficient memory available")
	}
	disk := conditionFalse(corev1.NodeDiskPressure, "KubeletHasNoDiskPressure", "kubelet has no disk pressure")
	if slices.Contains(pressure, corev1.NodeDiskPressure) {
		disk = conditionTrue(corev1.NodeDiskPressure, "KubeletHasDiskPressure", "kubelet has disk pressure")
	}
	// As in Kubernetes' default configuration, there is no threshold for process IDs.
	pids := conditionFalse(corev1.NodePIDPressure, "KubeletHasSufficientPID", "kubelet has sufficient PID available")
	ready := conditionTrue(corev1.NodeReady, "KubeletReady", "kubelet is posting ready status")
	if !runtimeIsUp {
		ready = conditionFalse(corev1.NodeReady, "KubeletNotReady", "container runtime is down")
	}
	return []corev1.NodeCondition{memory, disk, pids, ready}
}

func conditionTrue(conditionType corev1.NodeConditionType, reason, message string) corev1.NodeCondition {
	return corev1.NodeCondition{Type: conditionType, Status: corev1.ConditionTrue, Reason: reason, Message: message}
}

func conditionFalse(conditionType corev1.NodeConditionType, reason, message string) corev1.NodeCondition {
	return corev1.NodeCondition{Type: conditionType, Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

// setCondition adds or replaces a condition. If its status is the same, it is replaced only when it is older than maxAge.
func setCondition(status *corev1.NodeStatus, condition corev1.NodeCondition, now time.Time, maxAge time.Duration) {
	condition.LastHeartbeatTime = podstate.APITime(now)
	condition.LastTransitionTime = podstate.APITime(now)
	i := slices.IndexFunc(status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == condition.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if old := status.Conditions[i]; old.Status == condition.Status {
		if now.Sub(old.LastHeartbeatTime.Time) < maxAge {
			return
		}
		condition.LastTransitionTime = old.LastTransitionTime
	}
	status.Conditions[i] = condition
}

// recordConditionChanges records an Event, such as NodeHasDiskPressure or NodeReady, for each condition that has changed.
func (m *Manager) recordConditionChanges(old, current *corev1.Node) {
	record := func(reason string) {
		m.Controller.Events.Event(m.Reference(), corev1.EventTypeNormal, reason, "Node "+current.Name+" status is now: "+reason)
	}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure} {
		before, after := nodeutil.NodeCondition(old, pressure), nodeutil.NodeCondition(current, pressure)
		if (before.Status == corev1.ConditionTrue) != (after.Status == corev1.ConditionTrue) {
			record("Node" + strings.TrimPrefix(after.Reason, "Kubelet"))
		}
	}
	wasReady, isReady := nodeutil.NodeReady(old), nodeutil.NodeReady(current)
	if isReady && !wasReady {
		record("NodeReady")
	}
	if wasReady && !isReady {
		record("NodeNotReady")
	}
}
