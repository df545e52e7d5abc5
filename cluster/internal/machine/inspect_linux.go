package machine

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/nftables"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/orrery-k8s/orrery/internal/netns"
)

const install = `install it; on Debian or Ubuntu: "sudo apt-get install containerd runc containernetworking-plugins busybox-static"`

// Inspect looks for all that real containers need. Without these checks, most of it would fail later and obscurely.
func Inspect() Host {
	h := Host{Programs: map[string]string{}}
	h.Checks = []Check{
		checkRoot(),
		h.findContainerd(),
		h.findProgram("containerd-shim-runc-v2"),
		h.findProgram("runc"),
		h.findCNI(),
		h.findBusybox(),
		checkNftables(),
		checkCgroups(cgroupMount),
		checkInotify("/proc/sys/fs/inotify/max_user_instances"),
	}
	return h
}

func checkRoot() Check {
	if os.Geteuid() != 0 {
		return Check{"root", "not running as root", `run "orrery up" with sudo`}
	}
	if err := netns.Within(func() error { return unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET) }); err != nil {
		return Check{"root", "root here may not make namespaces: " + err.Error(), `within a container, start that with "--privileged"`}
	}
	if errors.Is(unix.MountSetattr(-1, "", 0, &unix.MountAttr{}), unix.ENOSYS) {
		return Check{"root", "this kernel cannot give a node its own file system", "use Linux 5.12 or later"}
	}
	return Check{Name: "root", Found: "can make namespaces"}
}

// checkNftables only reads, which is enough to make the kernel load the module.
func checkNftables() Check {
	if _, err := new(nftables.Conn).ListTables(); err != nil && os.Geteuid() == 0 {
		return Check{"nftables", "the kernel has no nftables: " + err.Error(), `run "sudo modprobe nf_tables", or use a kernel that has it`}
	}
	return Check{Name: "nftables", Found: "no program is needed"}
}

func (h *Host) findProgram(name string) Check {
	path, err := exec.LookPath(name)
	if err != nil {
		return Check{name, name + " is not on the PATH", install}
	}
	h.Programs[name] = path
	return Check{Name: name, Found: path}
}

func (h *Host) findContainerd() Check {
	check := h.findProgram("containerd")
	if check.Cure != "" {
		return check
	}
	banner, _ := exec.Command(check.Found, "--version").Output()
	found, err := version.ParseGeneric(regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(string(banner)))
	if err != nil || found.LessThan(version.MajorMinor(1, 6)) {
		return Check{
			check.Name,
			fmt.Sprintf("%s is %q", check.Found, strings.TrimSpace(string(banner))),
			"install containerd 1.6 or later",
		}
	}
	check.Found += ", version " + found.String()
	return check
}

func (h *Host) findCNI() Check {
	dirs := []string{"/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"}
	for _, dir := range dirs {
		lacks := func(plugin string) bool { return unix.Access(filepath.Join(dir, plugin), unix.X_OK) != nil }
		if !slices.ContainsFunc([]string{"ptp", "host-local", "loopback"}, lacks) {
			h.CNIDir = dir
			return Check{Name: "CNI plugins", Found: dir}
		}
	}
	return Check{"CNI plugins", "the CNI plugins are in none of " + strings.Join(dirs, ", "), install}
}

// findBusybox wants a static one, since the images made from it have no libraries.
func (h *Host) findBusybox() Check {
	for _, name := range []string{"busybox", "busybox.static", "/usr/sbin/busybox"} {
		if path, err := exec.LookPath(name); err == nil && isStatic(path) {
			h.Programs["busybox"] = path
			return Check{Name: "busybox", Found: path}
		}
	}
	return Check{"busybox", "there is no statically linked busybox on the PATH", install}
}

func isStatic(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	return !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// checkCgroups accepts version 1, version 2, and version 1 with an empty version 2 beside it.
func checkCgroups(mount string) Check {
	controllers, err := os.ReadFile(filepath.Join(mount, "cgroup.controllers"))
	found, root := "version 2", mount
	has := func(name string) bool { return slices.Contains(strings.Fields(string(controllers)), name) }
	if err != nil {
		found, root = "version 1", filepath.Join(mount, "memory")
		has = func(name string) bool {
			return unix.Access(filepath.Join(mount, name, "cgroup.procs"), unix.F_OK) == nil
		}
	}
	for _, name := range []string{"cpu", "memory"} {
		if !has(name) {
			return Check{"cgroups", fmt.Sprintf("cgroups (%s) have no %s controller", found, name),
				fmt.Sprintf(`add "cgroup_enable=%s systemd.unified_cgroup_hierarchy=1" to the kernel's command line`, name)}
		}
	}
	if os.Geteuid() == 0 && unix.Access(root, unix.W_OK) != nil {
		return Check{"cgroups", mount + " is read-only", `within a container, start that with "--privileged --cgroupns=host"`}
	}
	// Only the true root of version 2 may have both processes and children with limits. It has no cgroup.type.
	procs, _ := os.ReadFile(filepath.Join(mount, "cgroup.procs"))
	if len(procs) > 0 && unix.Access(filepath.Join(mount, "cgroup.type"), unix.F_OK) == nil {
		return Check{
			"cgroups",
			mount + " is a container's own cgroup, which cannot hand limits down",
			`start that container with "--cgroupns=host"`,
		}
	}
	return Check{Name: "cgroups", Found: found}
}

// checkInotify guards against "too many open files" from containerd, which needs an instance for each pod.
func checkInotify(setting string) Check {
	text, _ := os.ReadFile(setting)
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	found := fmt.Sprintf("fs.inotify.max_user_instances is %d", limit)
	probe, probeErr := unix.InotifyInit1(unix.IN_CLOEXEC)
	if probeErr == nil {
		_ = unix.Close(probe)
	} else {
		found += ", and all are in use"
	}
	if err == nil && (limit < 128 || probeErr != nil) {
		return Check{"inotify", found, fmt.Sprintf(`run "sudo sysctl fs.inotify.max_user_instances=%d"`, max(512, 2*limit))}
	}
	return Check{Name: "inotify", Found: found}
}
