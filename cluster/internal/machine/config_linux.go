package machine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/images"
)

// containerd 1.6 to 2.x all read version 2 of its configuration.
const containerdConfig = `version = 2
imports = []
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.nri.v1.nri"]
disable = true

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = true # lowering it needs CAP_SYS_RESOURCE, which root in a container may lack
disable_apparmor = true       # its profile would be loaded into the host's kernel, and stay there
containerd = { snapshotter = %q }
cni = { bin_dir = %q, conf_dir = "/var/lib/kubelet/cni" }
`

// Each pod gets a veth pair to the node's bridge, and the next free address of the node's range.
const cniConfig = `{
  "cniVersion": "0.4.0",
  "name": "pods",
  "plugins": [{
    "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
    "ipam": {"type": "host-local", "subnet": %q}
  }]
}
`

// Configure writes the files that a node's containerd and kubelet start from.
func Configure(f *folder.Folder, node folder.Node, host Host, kubeconfig []byte) error {
	dir := Dir(f, node)
	for _, name := range []string{"containerd", "kubelet/cni", "log/pods"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
	}
	write := func(name string, content []byte) error {
		return os.WriteFile(filepath.Join(dir, "kubelet", name), content, 0o600)
	}
	return errors.Join(
		write(filepath.Base(ContainerdConfig), fmt.Appendf(nil, containerdConfig, images.Pause, snapshotter(dir), host.CNIDir)),
		write("cni/pods.conflist", fmt.Appendf(nil, cniConfig, node.PodRange())),
		write(filepath.Base(KubeletConfig), kubeconfig))
}

// snapshotter is overlayfs, except on top of another overlay, as within Docker. There each container gets a copy.
func snapshotter(dir string) string {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) == nil && fs.Type == unix.OVERLAYFS_SUPER_MAGIC {
		return "native"
	}
	return "overlayfs"
}
