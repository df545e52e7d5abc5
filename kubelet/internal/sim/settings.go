package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/kubelet/internal/memfs"
	"github.com/orrery-k8s/orrery/kubelet/internal/shell"
)

// settings returns what of a container's configuration the simulation can honour.
func (r *Runtime) settings(s *sandbox, config *runtimeapi.ContainerConfig) (shell.Settings, error) {
	security, hostname := config.Linux.SecurityContext, cmp.Or(s.config.Hostname, r.name)
	root := memfs.NewDir() // every image has the same files
	settings := shell.Settings{
		Env: map[string]string{"HOSTNAME": hostname}, Files: memfs.NewTree(root), Dir: config.WorkingDir, Network: s.network,
		User: security.RunAsUser.GetValue(), Groups: append([]int64{security.RunAsGroup.GetValue()}, security.SupplementalGroups...),
		MemoryLimit: config.Linux.Resources.MemoryLimitInBytes,
	}
	for _, variable := range config.Envs {
		settings.Env[variable.Key] = string(variable.Value)
	}
	for _, dir := range []string{"/bin", "/root", "/tmp", "/www", config.WorkingDir} {
		_, _ = settings.Files.Make(dir, memfs.NewDir())
	}
	_, _ = settings.Files.Make("/etc/hostname", memfs.NewFile(hostname+"\n"))
	_, _ = settings.Files.Make("/etc/resolv.conf", memfs.NewFile(resolvConf(s.config.DnsConfig)))
	outerFirst := func(a, b *runtimeapi.Mount) int { return cmp.Compare(a.ContainerPath, b.ContainerPath) }
	for _, mount := range slices.SortedFunc(slices.Values(config.Mounts), outerFirst) {
		source := r.disk.Find(mount.HostPath)
		if source == nil {
			return settings, fmt.Errorf("%s: %w", mount.HostPath, memfs.ErrNotExist)
		}
		settings.Files.Mount(mount.ContainerPath, source, mount.Readonly)
	}
	if security.ReadonlyRootfs {
		settings.Files.Mount("/", root, true)
	}
	return settings, nil
}

func resolvConf(config *runtimeapi.DNSConfig) (text string) {
	if len(config.GetSearches()) > 0 {
		text += "search " + strings.Join(config.Searches, " ") + "\n"
	}
	for _, server := range config.GetServers() {
		text += "nameserver " + server + "\n"
	}
	if len(config.GetOptions()) > 0 {
		text += "options " + strings.Join(config.Options, " ") + "\n"
	}
	return text
}
