package kubelet

import (
	"cmp"
	"runtime"

	"golang.org/x/sys/unix"
)

// hostMachine measures the host. The disk is the one that holds dir. What cannot be measured is reported as 0.
func hostMachine(dir string) machine {
	var (
		system unix.Sysinfo_t
		disk   unix.Statfs_t
		name   unix.Utsname
	)
	_, _, _ = unix.Sysinfo(&system), unix.Statfs(cmp.Or(dir, "/"), &disk), unix.Uname(&name)
	return machine{
		cpus: int64(runtime.NumCPU()), memory: int64(system.Totalram) * int64(system.Unit), disk: int64(disk.Blocks) * disk.Bsize,
		os: "Orrery", kernel: unix.ByteSliceToString(name.Release[:]),
	}
}
