package sim

import (
	"testing"
	"testing/synctest"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// startInCgroup runs a script in a new pod, whose cgroup has a given name.
func startInCgroup(t *testing.T, m *Machine, cgroup, script string, linux *runtimeapi.LinuxContainerConfig) testContainer {
	t.Helper()
	namespaces := &runtimeapi.NamespaceOption{Pid: runtimeapi.NamespaceMode_CONTAINER}
	pod, err := m.RunPodSandbox(t.Context(), &runtimeapi.RunPodSandboxRequest{Config: &runtimeapi.PodSandboxConfig{
		LogDirectory: "/var/log/pods" + cgroup,
		Linux: &runtimeapi.LinuxPodSandboxConfig{
			CgroupParent:    cgroup,
			SecurityContext: &runtimeapi.LinuxSandboxSecurityContext{NamespaceOptions: namespaces},
		},
	}})
	must(t, err)
	created, err := m.CreateContainer(t.Context(), &runtimeapi.CreateContainerRequest{
		PodSandboxId: pod.PodSandboxId,
		Config: &runtimeapi.ContainerConfig{
			Image: &runtimeapi.ImageSpec{Image: "busybox"}, Command: []string{"sh", "-c", script}, LogPath: "0.log", Linux: linux,
		},
	})
	must(t, err)
	_, err = m.StartContainer(t.Context(), &runtimeapi.StartContainerRequest{ContainerId: created.ContainerId})
	must(t, err)
	return testContainer{t, m, created.ContainerId}
}

func TestUsageIsMeasured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := startMachine(t, "")
		linux := &runtimeapi.LinuxContainerConfig{
			SecurityContext: &runtimeapi.LinuxContainerSecurityContext{},
			Resources:       &runtimeapi.LinuxContainerResources{CpuQuota: 20_000, CpuPeriod: 100_000},
		}
		busy := startInCgroup(t, m, "/busy", "sleep inf & while :; do :; done", linux)
		startInCgroup(t, m, "/done", "true", linux)
		time.Sleep(5 * time.Second)

		reply, err := m.ListContainerStats(t.Context(), nil)
		must(t, err)
		if len(reply.Stats) != 1 || reply.Stats[0].Attributes.Id != busy.id {
			t.Fatalf("got %v, want only the running container", reply.Stats)
		}
		if used := time.Duration(reply.Stats[0].Cpu.UsageCoreNanoSeconds.Value); used.Round(100*time.Millisecond) != time.Second {
			t.Errorf("with a limit of 200m, a busy loop has used %v in 5s", used)
		}
		memory := int64(reply.Stats[0].Memory.WorkingSetBytes.Value)
		if memory == 0 || m.WorkingSet("/busy") != memory || m.WorkingSet("/busy/"+busy.id) != memory || m.WorkingSet("/done") != 0 {
			t.Errorf("the container has %d bytes, its pod %d, and the finished pod %d", memory, m.WorkingSet("/busy"), m.WorkingSet("/done"))
		}
	})
}

func TestAContainerSeesItsSettings(t *testing.T) {
	c := startInCgroup(t, startMachine(t, ""), "/pod", "sleep inf", &runtimeapi.LinuxContainerConfig{
		SecurityContext: &runtimeapi.LinuxContainerSecurityContext{
			Capabilities: &runtimeapi.Capability{DropCapabilities: []string{"ALL"}, AddCapabilities: []string{"NET_ADMIN"}},
			NoNewPrivs:   true,
			Seccomp:      &runtimeapi.SecurityProfile{ProfileType: runtimeapi.SecurityProfile_RuntimeDefault},
		},
		Resources: &runtimeapi.LinuxContainerResources{
			CpuQuota: 20_000, CpuPeriod: 100_000, CpuShares: 204, MemoryLimitInBytes: 64 << 20, OomScoreAdj: -997,
		},
	})
	c.expect("grep -e CapEff -e NoNewPrivs -e Seccomp /proc/1/status", 0, "CapEff:\t0000000000001000\nNoNewPrivs:\t1\nSeccomp:\t2\n")
	c.expect("cd /sys/fs/cgroup; test -f cpu.max; cat memory.max cpu.max cpu.weight", 0, "67108864\n20000 100000\n29\n")
	c.expect("cat /proc/1/oom_score_adj", 0, "-997\n")
	c.expect("touch /tmp/f; chown 1 /tmp/f 2>&1", 1, "chown: /tmp/f: Operation not permitted\n")
}
