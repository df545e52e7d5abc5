package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/orrery-k8s/orrery/internal/folder"
)

// A Machine is a running set of namespaces.
type Machine struct{ init *os.Process }

// Boot starts a machine and plugs it into the switch. init must be a command that calls Init.
func (s *Switch) Boot(init *exec.Cmd, node folder.Node) (*Machine, error) {
	init.SysProcAttr = &syscall.SysProcAttr{
		Setsid: true, Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWPID,
	}
	init.Stdout = nil
	report, err := init.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := init.Start(); err != nil {
		return nil, err
	}
	m := &Machine{init.Process}
	err = s.plugIn(m, node)
	if word, _ := io.ReadAll(io.LimitReader(report, int64(len(booted)))); string(word) != booted {
		err = errors.New("its first process failed")
	}
	if err != nil {
		_, _ = init.Process.Kill(), init.Wait()
		return nil, err
	}
	return m, nil
}

const booted = "booted"

// Init is a machine's PID 1. It gives the machine its own /proc, /run and /var, and then only waits.
func Init(ctx context.Context, f *folder.Folder, node folder.Node) error {
	if os.Getpid() != 1 {
		return errors.New(`only "orrery up" can start a node`) // the mounts would be the host's
	}
	if err := errors.Join(unix.Sethostname([]byte(node.Name())), mountAll(Dir(f, node))); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGCHLD) // has the kernel reap the orphans, such as containerd's shims
	if _, err := os.Stdout.WriteString(booted); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func mountAll(dir string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	binds := map[string]string{
		Executable: executable, "/var/log": dir + "/log", "/var/lib/containerd": dir + "/containerd", "/var/lib/kubelet": dir + "/kubelet",
	}
	for target, source := range binds { // held open, because the mounts below may hide them
		fd, err := unix.Open(source, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("opening %s: %w", source, err)
		}
		defer unix.Close(fd)
		binds[target] = fmt.Sprint("/proc/self/fd/", fd)
	}
	mount := func(source, target, kind string, flags uintptr, options string) {
		if err == nil {
			err = os.NewSyscallError("mounting "+target, unix.Mount(source, target, kind, flags, options))
		}
	}
	mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") // from here on, no mount reaches the host
	mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	mount("tmpfs", "/run", "tmpfs", 0, "mode=755")
	mount("tmpfs", "/var/lib", "tmpfs", 0, "mode=755") // CNI writes there, whatever it is told
	if err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(Executable, nil, 0o755), os.Mkdir("/var/lib/containerd", 0o700), os.Mkdir("/var/lib/kubelet", 0o700))
	for target, source := range binds {
		mount(source, target, "", unix.MS_BIND, "")
	}
	return err
}

// Start starts a command within the machine. It is the caller's child all the same.
func (m *Machine) Start(cmd *exec.Cmd) error { return m.within(cmd.Start, "net", "uts", "pid", "mnt") }

// Listen opens a port within the machine, to be served from outside it.
func (m *Machine) Listen(address string) (listener net.Listener, err error) {
	err = m.within(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	}, "net")
	return listener, err
}

func (m *Machine) path(names ...string) string {
	return filepath.Join(fmt.Sprint("/proc/", m.init.Pid), filepath.Join(names...))
}

func (m *Machine) within(do func() error, kinds ...string) error {
	var namespaces []*os.File
	for _, kind := range kinds {
		namespace, err := os.Open(m.path("ns", kind))
		if err != nil {
			return err
		}
		defer namespace.Close()
		namespaces = append(namespaces, namespace)
	}
	if err := m.init.Signal(syscall.Signal(0)); err != nil { // so the number above was still its own
		return fmt.Errorf("the node is down: %w", err)
	}
	return within(do, namespaces...)
}

// within calls do on a thread that has joined some namespaces. Namespaces belong to threads, so that one is never
// used for anything else: Go ends a thread whose goroutine ends while locked to it.
func within(do func() error, namespaces ...*os.File) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the main thread cannot be ended, so keep it busy and take another
			defer runtime.UnlockOSThread()
			result <- within(do, namespaces...)
			return
		}
		err := unix.Unshare(unix.CLONE_FS)
		for i := 0; i < len(namespaces) && err == nil; i++ {
			err = unix.Setns(int(namespaces[i].Fd()), 0)
		}
		if err != nil {
			result <- fmt.Errorf("entering a namespace: %w", err)
			return
		}
		result <- do()
	}()
	return <-result
}
