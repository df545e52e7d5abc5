package sim

import (
	"context"
	"path"
	"time"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// This file answers the kubelet's questions about resources. The simulated kernel counts the CPU time and the memory of
// each container, as a cgroup would. Cgroups exist only as names: a pod's is the CgroupParent of its sandbox, and a
// container's is its ID below that.

// DirUsage returns the bytes in the files under a path of the node, such as an emptyDir volume. It returns 0 if the
// path does not exist.
func (m *Machine) DirUsage(name string) int64 {
	dir := m.nodeFS.Find(name)
	if dir == nil {
		return 0
	}
	return dir.Usage()
}

// LayerUsage returns the bytes in a container's writable layer, which holds the files outside its volumes. It returns 0
// if the container does not exist.
func (m *Machine) LayerUsage(_ context.Context, containerID string) (int64, error) {
	m.mu.Lock()
	c := m.containers[containerID]
	m.mu.Unlock()
	if c == nil {
		return 0, nil
	}
	// Volumes are not counted: mounts belong to the tree, and are not entries of its root directory.
	return c.Files.Find("/").Usage(), nil
}

// ListContainerStats returns the CPU time and the memory of each running container.
func (m *Machine) ListContainerStats(
	context.Context, *runtimeapi.ListContainerStatsRequest, ...grpc.CallOption,
) (*runtimeapi.ListContainerStatsResponse, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	reply := &runtimeapi.ListContainerStatsResponse{}
	for id, c := range m.containers {
		if c.status.State != runtimeapi.ContainerState_CONTAINER_RUNNING {
			continue
		}
		now := time.Now().UnixNano()
		reply.Stats = append(reply.Stats, &runtimeapi.ContainerStats{
			Attributes: &runtimeapi.ContainerAttributes{Id: id, Metadata: c.status.Metadata, Labels: c.status.Labels},
			Cpu:        &runtimeapi.CpuUsage{Timestamp: now, UsageCoreNanoSeconds: &runtimeapi.UInt64Value{Value: uint64(c.CPUTime())}},
			Memory:     &runtimeapi.MemoryUsage{Timestamp: now, WorkingSetBytes: &runtimeapi.UInt64Value{Value: uint64(c.Memory())}},
		})
	}
	return reply, nil
}

// WorkingSet returns the memory of the processes in a pod's or a container's cgroup.
func (m *Machine) WorkingSet(cgroup string) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.containers[path.Base(cgroup)]; c != nil {
		return c.Memory()
	}
	var total int64
	for _, c := range m.containers {
		if s := m.sandboxes[c.sandboxID]; s != nil && s.config.GetLinux().GetCgroupParent() == cgroup {
			total += c.Memory()
		}
	}
	return total
}

// SystemUsage reports that the node's own processes use no CPU time and no memory.
func (m *Machine) SystemUsage() (time.Duration, int64) { return 0, 0 }

// SharedDisk reports that the node shares its disk with nothing else.
func (m *Machine) SharedDisk() (capacity, available int64) { return 0, 0 }

// SharedMemory reports that the node shares its memory with nothing else.
func (m *Machine) SharedMemory() (capacity, available int64) { return 0, 0 }

// DirUsageSince returns 0, because PersistentVolumes are not on a simulated node's disk.
func (m *Machine) DirUsageSince(string, time.Time) int64 { return 0 }

// FillDiskReserve does nothing, because a simulated disk needs no reserve.
func (m *Machine) FillDiskReserve() {}

// ReleaseDiskReserve does nothing, because there is no reserve.
func (m *Machine) ReleaseDiskReserve() {}

// SetProcessLimit does nothing. The simulated kernel has a much lower limit for each container.
func (m *Machine) SetProcessLimit(string, int64) error { return nil }

// SetCPUShares does nothing, because the simulated kernel divides CPU time equally between busy processes.
func (m *Machine) SetCPUShares(string, int64) error { return nil }

// CgroupHasFile returns false, because a simulated cgroup has no optional settings.
func (m *Machine) CgroupHasFile(string, string) bool { return false }

// RemoveCgroup does nothing, because a cgroup ends with its sandbox.
func (m *Machine) RemoveCgroup(string) {}
