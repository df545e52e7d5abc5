// Package shell acts out a container's command without running anything.
//
// It understands enough of sh for the scripts that lessons use: variables, if, loops, &&, ||, &, redirection, and a
// few programs (programs.go). mvdan.cc/sh parses them and expands their words. Its interpreter is not used, because
// that reaches the host in places that cannot be replaced, and knows no signals. This package imports nothing that
// could reach the host, and a test keeps it so.
package shell

import (
	"context"
	"io"
	"maps"
	"sync"
	"sync/atomic"
)

// Limits on a script. One that passes a limit on size ends as if it had been killed.
const (
	maxText  = 64 << 10 // bytes of a script, a variable, a file, or what one command expands to
	maxNames = 256      // variables, and files
	maxDepth = 32       // nested statements and shells
	maxJobs  = 16       // background jobs at once
	maxBurst = 1000     // statements in a row, after which a script is made to rest for 100 ms

	killed = 137 // 128 + SIGKILL
)

// A Process is a container's PID 1, with its files.
type Process struct {
	env   map[string]string
	stdin bool // whether a shell without a script has something to wait for
	Out   io.Writer

	alive     context.Context
	kill      context.CancelFunc
	term      chan struct{} // closed by SIGTERM
	terminate func()

	statements, jobs atomic.Int64

	mu    sync.Mutex
	files map[string]string
}

// New returns a process with an environment, whose output goes nowhere.
func New(env map[string]string, stdin bool) *Process {
	p := &Process{env: env, stdin: stdin, Out: io.Discard, term: make(chan struct{}), files: map[string]string{}}
	p.alive, p.kill = context.WithCancel(context.Background())
	p.terminate = sync.OnceFunc(func() { close(p.term) })
	return p
}

// Run acts out a command, and returns its exit code. When it ends, so do its background jobs.
func (p *Process) Run(command []string) int {
	defer p.kill()
	s := &shell{Process: p, vars: maps.Clone(p.env), out: p.Out, pid1: true, background: new(sync.WaitGroup)}
	s.status = s.exec(command)
	if p.alive.Err() != nil {
		return killed
	}
	return s.status
}

// Terminate sends SIGTERM. The kernel gives PID 1 no default action for it, so a server or a script with a trap
// ends, and a plain "sleep" or script does not. That is why some pods take their full 30 seconds to go.
func (p *Process) Terminate() { p.terminate() }

// Kill sends SIGKILL.
func (p *Process) Kill() { p.kill() }

func (p *Process) readFile(name string) (string, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	content, ok := p.files[name]
	return content, ok
}

func (p *Process) writeFile(name, content string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.store(p.files, name, content)
}

func (p *Process) removeFile(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.files, name)
}

// store sets a variable or a file, within the limits.
func (p *Process) store(in map[string]string, name, value string) {
	if in[name] = value; len(name)+len(value) > maxText || len(in) > maxNames+len(p.env) {
		p.kill()
	}
}

// A file takes what a redirection writes. It keeps the last maxText bytes, so a loop may append for ever.
type file struct {
	*Process
	name string
}

func (f file) Write(data []byte) (int, error) {
	if f.name != "/dev/null" {
		content, _ := f.readFile(f.name)
		content += string(data)
		f.writeFile(f.name, content[max(len(content)+len(f.name)-maxText, 0):])
	}
	return len(data), nil
}
