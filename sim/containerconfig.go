package sim

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// kernelConfig translates the parts of a container's CRI configuration that can be simulated. The caller must close the
// result's Files.
func (m *Machine) kernelConfig(s *sandbox, config *runtimeapi.ContainerConfig) (kernel.Config, error) {
	hostname := cmp.Or(s.config.Hostname, m.nodeName)
	files, err := m.containerFiles(s, config, hostname)
	if err != nil {
		return kernel.Config{}, err
	}
	env := []string{"HOSTNAME=" + hostname}
	for _, variable := range config.Envs {
		env = append(env, variable.Key+"="+string(variable.Value))
	}
	return kernel.Config{
		Node:        m.node,
		Hostname:    hostname,
		Env:         env,
		Files:       files,
		Dir:         config.WorkingDir,
		User:        memfs.Root,
		Network:     s.network,
		Programs:    programs.Find,
		Fallback:    programs.Find,
		MemoryLimit: config.Linux.Resources.MemoryLimitInBytes,
	}, nil
}

// containerFiles builds the file system that a container sees: a writable layer, the files that a runtime provides, and
// the volumes.
func (m *Machine) containerFiles(s *sandbox, config *runtimeapi.ContainerConfig, hostname string) (memfs.Tree, error) {
	readOnlyRoot := config.Linux.SecurityContext.ReadonlyRootfs
	root := memfs.NewDir()
	files := memfs.NewTree(root)

	// Every image consists of the same empty directories.
	for _, dir := range []string{"/bin", "/root", "/tmp", "/www", config.WorkingDir} {
		_, _ = files.MkdirAll(dir)
	}

	runtimeFiles := map[string]string{"/etc/hostname": hostname + "\n", "/etc/resolv.conf": resolvConf(s.config.DnsConfig)}
	for name, content := range runtimeFiles {
		file := memfs.NewFile(content)
		file.SetLimit(maxVolumeBytes, m.filePool)
		files.Mount(name, file, readOnlyRoot)
	}

	// A volume at /data has to be mounted before one at /data/cache.
	outerFirst := func(a, b *runtimeapi.Mount) int { return cmp.Compare(a.ContainerPath, b.ContainerPath) }
	for _, mount := range slices.SortedFunc(slices.Values(config.Mounts), outerFirst) {
		if err := m.mountIntoContainer(files, mount); err != nil {
			files.Close()
			return memfs.Tree{}, err
		}
	}

	if readOnlyRoot && root.Retain() {
		files.Mount("/", root, true)
	}
	root.SetLimit(maxVolumeBytes, m.filePool) // set last, so that a container can be created on a full node
	return files, nil
}

// mountIntoContainer mounts a path of the node in a container. The node's own mounts below that path come along, so a
// hostPath volume of /var shows the pods' logs.
func (m *Machine) mountIntoContainer(files memfs.Tree, mount *runtimeapi.Mount) error {
	hostPath := path.Join("/", mount.HostPath)
	sources := []string{hostPath}
	for _, dir := range kubeletDirs {
		if isUnder(dir, hostPath) {
			sources = append(sources, dir)
		}
	}
	for _, name := range sources {
		source := m.nodeFS.Find(name)
		if source == nil || !source.Retain() {
			return fmt.Errorf("%s: %w", name, memfs.ErrNotExist)
		}
		files.Mount(path.Join(mount.ContainerPath, strings.TrimPrefix(name, hostPath)), source, mount.Readonly)
	}
	return nil
}

// resolvConf returns the content of /etc/resolv.conf, which tells a container its DNS servers and search domains.
func resolvConf(config *runtimeapi.DNSConfig) string {
	text := ""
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
