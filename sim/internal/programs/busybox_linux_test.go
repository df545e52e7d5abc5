package programs_test

import (
	"context"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/orrery-k8s/orrery/sim/internal/simtest"
)

// A realBusybox is a directory with the same files as a container of package simtest, but with the host's busybox.
type realBusybox struct{ root string }

func newRealBusybox(t *testing.T) realBusybox {
	program, err := exec.LookPath("busybox")
	if err != nil || os.Geteuid() != 0 || !isStatic(program) {
		const reason = "this test needs root, and a statically linked busybox"
		if os.Getenv("CI") == "true" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	root := t.TempDir()
	check(t, os.Chmod(root, 0o755))
	for _, dir := range []string{"bin", "dev", "etc", "proc", "root", "tmp"} {
		check(t, os.Mkdir(filepath.Join(root, dir), 0o755))
	}
	for name, content := range map[string]string{"passwd": simtest.Passwd, "group": simtest.Group, "hosts": simtest.Hosts} {
		check(t, os.WriteFile(filepath.Join(root, "etc", name), []byte(content), 0o644))
	}
	for name, minor := range map[string]uint32{"null": 3, "zero": 5, "urandom": 9} {
		device := filepath.Join(root, "dev", name)
		check(t, unix.Mknod(device, unix.S_IFCHR, int(unix.Mkdev(1, minor))))
		check(t, os.Chmod(device, 0o666))
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		check(t, os.Symlink("/proc/self/fd"+target, filepath.Join(root, "dev", name)))
	}

	content, err := os.ReadFile(program)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(root, "bin/busybox"), content, 0o755))
	applets, err := exec.Command(program, "--list").Output()
	check(t, err)
	for _, applet := range strings.Fields(string(applets)) {
		if applet != "busybox" {
			check(t, os.Symlink("busybox", filepath.Join(root, "bin", applet)))
		}
	}
	return realBusybox{root}
}

func isStatic(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP })
}

// setUp prepares the namespaces of a script, and then becomes its shell. Each script gets a new /tmp, and must write
// nowhere else.
const setUp = `mount -t proc proc /proc && mount -t tmpfs -o size=64m tmpfs /tmp && cd /tmp &&
	hostname ` + simtest.Hostname + ` && ip link set lo up && umask 022 && exec env -i "$@"`

// run runs a script as PID 1, in namespaces of its own. So it has no network but its loopback.
func (b realBusybox) run(t *testing.T, script string) simtest.Result {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	args := slices.Concat([]string{"-c", setUp, "sh"}, simtest.Env, []string{"sh", "-c", script})
	command := exec.CommandContext(ctx, "/bin/sh", args...)
	command.Env = simtest.Env
	command.Dir = "/"
	command.SysProcAttr = &syscall.SysProcAttr{
		Chroot:       b.root,
		Unshareflags: unix.CLONE_NEWNS, // this way, Go also keeps the mounts from reaching the host
		Cloneflags:   unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
	}
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	return simtest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: command.ProcessState.ExitCode()}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
