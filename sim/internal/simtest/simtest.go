// Package simtest gives a test a simulated container that has every program, without a kubelet or an image.
package simtest

import (
	"context"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// The files and the environment of every test container.
const (
	Passwd   = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"
	Group    = "root:x:0:\nnogroup:x:65534:\n"
	Hostname = "box"
	Hosts    = "127.0.0.1\tlocalhost\n"
)

// Env is the environment of every test container.
var Env = []string{"PATH=/bin", "HOSTNAME=" + Hostname, "HOME=/root"}

// patience is how long a script may run before the test fails.
const patience = time.Minute

// Config returns the configuration of a container whose working directory is an empty /tmp. It has the given files too.
func Config(extra ...memfs.Entry) kernel.Config {
	entries := []memfs.Entry{
		{Path: "/tmp", Mode: fs.ModeDir | fs.ModeSticky | 0o777},
		{Path: "/root", Mode: fs.ModeDir | 0o700},
		{Path: "/etc/passwd", Mode: 0o644, Content: Passwd},
		{Path: "/etc/group", Mode: 0o644, Content: Group},
		{Path: "/etc/hosts", Mode: 0o644, Content: Hosts},
	}
	for _, name := range programs.Names() {
		entries = append(entries, memfs.Entry{Path: "/bin/" + name, Mode: 0o755, Content: kernel.ProgramFile(name)})
	}
	root := memfs.NewLayer(append(entries, extra...)).NewRoot()
	root.SetLimit(64<<20, memfs.NewPool(64<<20))
	return kernel.Config{
		Node:     kernel.NewNode(4, 8<<30),
		Hostname: Hostname,
		Env:      Env,
		Files:    memfs.NewTree(root),
		Dir:      "/tmp",
		User:     memfs.Root,
		Network:  new(Network).AddPod("10.244.1.2"),
		Programs: programs.Find,
	}
}

// A Result is what a command has printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a script as PID 1 of a new container.
func Run(t testing.TB, script string) Result {
	t.Helper()
	return Exec(t, NewContainer(t, Config()), "sh", "-c", script)
}

// NewContainer returns a container that is killed when the test ends.
func NewContainer(t testing.TB, config kernel.Config) *kernel.Container {
	container := kernel.NewContainer(config)
	t.Cleanup(container.Kill)
	return container
}

// Exec runs a command in a container, and waits for it. The first command is the container's PID 1.
func Exec(t testing.TB, container *kernel.Container, command ...string) Result {
	t.Helper()
	var stdout, stderr Output
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	defer context.AfterFunc(ctx, container.Kill)()
	code, err := container.Exec(ctx, command, kernel.Stdio{Out: &stdout, Err: &stderr})
	if err != nil {
		t.Fatalf("starting %q: %v", command, err)
	}
	if ctx.Err() != nil {
		t.Fatalf("%q has not ended after %v; it has printed %q and %q", command, patience, stdout.String(), stderr.String())
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: code}
}

// An Output collects what processes write. It is safe for concurrent use.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
