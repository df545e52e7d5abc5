package kernel_test

import (
	"errors"
	"io"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// start starts a script in a container, and returns what it prints.
func start(t testing.TB, container *kernel.Container, script string) (*kernel.Process, *simtest.Output) {
	t.Helper()
	output := &simtest.Output{}
	p, err := container.Start([]string{"sh", "-c", script}, kernel.Stdio{Out: output, Err: output})
	if err != nil {
		t.Fatal(err)
	}
	return p, output
}

// run runs a function as the main process of a new container.
func run(t *testing.T, config kernel.Config, main kernel.Program) simtest.Result {
	t.Helper()
	return simtest.Exec(t, simtest.NewContainer(t, withMain(config, main)), "main")
}

// withMain adds the program /bin/main to a configuration.
func withMain(config kernel.Config, main kernel.Program) kernel.Config {
	config.Files = simtest.Config(memfs.Entry{Path: "/bin/main", Mode: 0o755, Content: kernel.ProgramFile("main")}).Files
	others := config.Programs
	config.Programs = func(name string) kernel.Program {
		if name == "main" {
			return main
		}
		return others(name)
	}
	return config
}

// settle lets the simulated processes run for a second of the test's clock.
func settle() {
	time.Sleep(time.Second)
	synctest.Wait()
}

func isDone(p *kernel.Process) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func TestPID1IgnoresSignalsWithoutAHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for script, wantsExit := range map[string]bool{"exec sleep inf": false, "exec pause": true, "trap exit TERM; sleep inf & wait": true} {
			container := simtest.NewContainer(t, simtest.Config())
			main, _ := start(t, container, script)
			settle()
			container.SendSignal(kernel.SIGTERM)
			settle()
			expect(t, script, isDone(main), wantsExit)
		}
	})
}

func TestAllProcessesEndWithPID1(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		container := simtest.NewContainer(t, simtest.Config())
		main, _ := start(t, container, "sleep 5; exit 3")
		other, output := start(t, container, "sleep inf | wc -c")
		<-main.Done()
		expect(t, "exit code", main.ExitCode(), 3)
		<-other.Done()
		expect(t, "exit code of the exec", other.ExitCode(), 137)
		expect(t, "its output", output.String(), "")
		expect(t, "memory", container.Memory(), 0)
		_, err := container.Start([]string{"true"}, kernel.Stdio{})
		expect(t, "a later exec fails", errors.Is(err, kernel.ErrNoProcess), true)
	})
}

func TestSharedPIDNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := simtest.Config(), simtest.Config()
		first.PIDNamespace = kernel.NewSharedPIDNamespace(first.Node)
		second.PIDNamespace = first.PIDNamespace
		sleeper, _ := start(t, simtest.NewContainer(t, first), "exec sleep inf")
		settle()
		got := simtest.Exec(t, simtest.NewContainer(t, second), "sh", "-c", "ps -o pid=,user=,comm=; pkill sleep")
		expect(t, "ps", got, simtest.Result{Stdout: "    1 65535    pause\n    2 root     sleep\n    3 root     sh\n    4 root     ps\n"})
		<-sleeper.Done()
		expect(t, "exit code", sleeper.ExitCode(), 143)
	})
}

func TestHostPIDIsNotSimulated(t *testing.T) {
	config := simtest.Config()
	config.HostPID = true
	for _, command := range [][]string{{"ps"}, {"cat", "/proc/1/comm"}} {
		got := simtest.Exec(t, simtest.NewContainer(t, config), command...)
		expect(t, command[0], got.Code != 0 && strings.Contains(got.Stderr, "not simulated"), true)
	}
}

func TestDeferredCallsDoNotAffectTheNextProgram(t *testing.T) {
	got := run(t, simtest.Config(), func(p *kernel.Process) int {
		defer p.Stdout.Close()
		defer func() { p.Env = nil }()
		return p.FailToExecute("printenv", p.Exec([]string{"printenv", "HOME"}))
	})
	expect(t, "result", got, simtest.Result{Stdout: "/root\n"})
}

func TestCrashEndsOnlyTheProcess(t *testing.T) {
	got := run(t, simtest.Config(), func(*kernel.Process) int { panic("oops") })
	expect(t, "result", got, simtest.Result{Stderr: "main: crashed because of a bug in the simulator: oops\n", Code: 139})
}

func TestProcessLimit(t *testing.T) {
	run(t, simtest.Config(), func(p *kernel.Process) int {
		var err error
		for err == nil {
			_, err = p.Start(kernel.Command{Args: []string{"sleep", "inf"}})
		}
		expect(t, "error", err, kernel.ErrTooManyProcesses)
		expect(t, "processes", len(p.Container.Processes()), kernel.MaxProcesses)
		return 0
	})
}

func TestMemoryLimits(t *testing.T) {
	config := simtest.Config()
	config.MemoryLimit = 100 << 20
	container := simtest.NewContainer(t, config)
	got := simtest.Exec(t, container, "stress", "-q", "--vm", "1", "--vm-bytes", "250M", "--vm-hang", "1")
	expect(t, "stress", got, simtest.Result{Code: 137})
	expect(t, "OutOfMemory", container.OutOfMemory(), true)
	expect(t, "free memory", config.Node.FreeMemory(), config.Node.Memory)

	got = run(t, simtest.Config(), func(p *kernel.Process) int {
		p.Hold(10 << 20)
		p.Hold(-50 << 20)
		p.Hold(10 << 20)
		p.Print("fits")
		p.Hold(10 << 20)
		return 0
	})
	const message = "main: killed: the simulator allows 16 MiB of data in the programs of one container\n"
	expect(t, "Hold", got, simtest.Result{Stdout: "fits", Stderr: message, Code: 137})
}

func TestExecCanWriteToTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		container := simtest.NewContainer(t, simtest.Config())
		_, log := start(t, container, "exec sleep inf")
		settle()
		got := simtest.Exec(t, container, "sh", "-c", "echo logged >/proc/1/fd/1; echo shown >/dev/stdout")
		expect(t, "exec", got, simtest.Result{Stdout: "shown\n"})
		expect(t, "log", log.String(), "logged\n")
	})
}

func TestWritingToAClientThatHasGone(t *testing.T) {
	container := simtest.NewContainer(t, simtest.Config())
	start(t, container, "sleep inf")
	reader, writer := io.Pipe()
	_ = reader.Close()
	code, _ := container.Exec(t.Context(), []string{"sh", "-c", "while :; do echo; done"}, kernel.Stdio{Out: writer})
	expect(t, "exit code", code, kernel.SIGPIPE.ExitCode())
}

func TestKernelFiles(t *testing.T) {
	for script, want := range map[string]string{
		"cd /sys/fs/cgroup; cat memory.max cpu.max cpu.weight pids.max": "67108864\n20000 100000\n29\n64\n",
		"test -e /sys/fs/cgroup/memory/memory.limit_in_bytes; echo $?":  "1\n",
		"grep -E '^(Uid|Groups|CapEff|CapBnd|NoNewPrivs|Seccomp)' /proc/1/status": "Uid:\t1000\t1000\t1000\t1000\nGroups:\t2000 4000 \n" +
			"CapEff:\t0000000000000000\nCapBnd:\t0000000000001000\nNoNewPrivs:\t1\nSeccomp:\t2\n",
		"cat /proc/self/oom_score_adj /proc/self/cgroup":                   "998\n0::/\n",
		"cat /proc/sys/net/ipv4/ip_unprivileged_port_start":                "77\n",
		"grep -c ^processor /proc/cpuinfo; head -1 /proc/meminfo":          "4\nMemTotal:        8388608 kB\n",
		"cut -d' ' -f2,3 /proc/mounts":                                     "/ overlay\n/dev tmpfs\n/proc proc\n/sys sysfs\n/sys/fs/cgroup cgroup2\n",
		"ls /proc/self/fd; readlink /proc/self; true":                      "0\n1\n2\n3\n",
		"sysctl -w kernel.hostname=x 2>&1":                                 "sysctl: error setting key 'kernel.hostname': Read-only file system\n",
		"echo a >/dev/shm/f; cat /dev/shm/f; echo >/dev/full || echo full": "a\nfull\n",
	} {
		config := simtest.Config()
		config.User = memfs.User{UID: 1000, GID: 3000, Groups: []uint32{4000, 2000}}
		config.MemoryLimit, config.CPULimit, config.CPUShares, config.OOMScoreAdj = 64<<20, 0.2, 204, 998
		config.BoundingSet, config.NoNewPrivs, config.Seccomp = 0x1000, true, true
		config.Sysctls = map[string]string{"net.ipv4.ip_unprivileged_port_start": "77"}
		expect(t, script, simtest.Exec(t, simtest.NewContainer(t, config), "sh", "-c", script).Stdout, want)
	}
}

func TestMissingKernelFileIsNotSimulated(t *testing.T) {
	got := simtest.Run(t, "cat /proc/net/tcp 2>/dev/null; echo not reached")
	expect(t, "output", got.Stdout+got.Stderr, "the file /proc/net/tcp: not simulated; it needs real containers\n")
}

func TestSysctls(t *testing.T) {
	config := simtest.Config()
	config.User = memfs.User{UID: 1000}
	config.Sysctls = map[string]string{"net.ipv4.ip_unprivileged_port_start": "1024", "net.ipv4.tcp_syncookies": "0"}
	got := run(t, config, func(p *kernel.Process) int {
		_, err := p.Listen("tcp", netip.MustParseAddrPort("0.0.0.0:1023"))
		expect(t, "port 1023", err, memfs.ErrPermission)
		_, err = p.Listen("tcp", netip.MustParseAddrPort("0.0.0.0:1024"))
		expect(t, "port 1024", err, nil)
		return 0
	})
	expect(t, "log", got.Stderr, "sysctl net.ipv4.tcp_syncookies: set, but its effect is not simulated; it needs real containers\n")
}
