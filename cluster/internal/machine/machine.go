// Package machine builds what a real node runs on, out of Linux namespaces.
//
// A machine has its own network, mounts, host name and processes, and one process of Orrery's as its PID 1. When that
// dies the kernel kills all the others, and their mounts and links go with them. Only the cgroups have to be removed.
//
//	host ── (no link) ── switch: bridge, 172.28.0.254 ──┬── node-1: eth0 172.28.0.1, cni0 10.244.1.0/24 ── pods
//	                                                    └── node-2: eth0 172.28.0.2, cni0 10.244.2.0/24 ── pods
//
// Nothing is added to the host's network, so its firewall has no say and no packet can leak into it. The API server
// and image pulls cross the gap as sockets that are opened on one side and served from the other.
//
// kind does the same job with Docker containers.
package machine

import "github.com/orrery-k8s/orrery/internal/folder"

// Paths within a machine. They are those of an ordinary Kubernetes node.
const (
	Executable       = "/run/orrery"
	ContainerdSocket = "/run/containerd/containerd.sock"
	ContainerdConfig = "/var/lib/kubelet/containerd.toml"
	KubeletConfig    = "/var/lib/kubelet/kubeconfig"
	PodLogDir        = "/var/log/pods"
	PullProxy        = "127.0.0.1:3128"
)

// Dir returns where a node keeps what it has under /var.
func Dir(f *folder.Folder, node folder.Node) string {
	return f.Path(folder.Private, "nodes", node.Name())
}

// CgroupParent returns the cgroup that a node's containers are under.
func CgroupParent(f *folder.Folder, node folder.Node) string {
	return cgroupRoot(f) + "/" + node.Name()
}

func cgroupRoot(f *folder.Folder) string { return "/orrery-" + f.ID }

// A Check is one thing that real containers need from the host.
type Check struct {
	Name  string `json:"name"`
	Found string `json:"found"`
	Cure  string `json:"cure,omitempty"` // empty if all is well
}

// A Host is what was found on this machine for running real containers.
type Host struct {
	Checks                      []Check
	Containerd, CNIDir, Busybox string
}

// Problems returns the checks that failed.
func (h Host) Problems() (failed []Check) {
	for _, check := range h.Checks {
		if check.Cure != "" {
			failed = append(failed, check)
		}
	}
	return failed
}
