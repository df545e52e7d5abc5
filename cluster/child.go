package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/orrery-k8s/orrery/internal/folder"
)

const (
	stopGrace    = 5 * time.Second // between SIGTERM and SIGKILL
	firstRestart = 100 * time.Millisecond
	lastRestart  = 10 * time.Second // the longest wait before a restart, and the run that resets it
)

// A launcher starts a process that writes to log.
type launcher func(log *os.File) (*exec.Cmd, error)

// A child is a process that is started again whenever it ends.
type child struct {
	*supervisor
	name, node string
	launch     launcher

	pid, restarts atomic.Int64
	cancel        context.CancelFunc
	done          chan struct{}
}

// run starts a child, and keeps it running.
func (s *supervisor) run(name, node string, launch launcher) error {
	c := &child{supervisor: s, name: name, node: node, launch: launch, done: make(chan struct{})}
	cmd, err := c.spawn()
	if err != nil {
		return c.failure(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	s.mu.Lock()
	defer s.mu.Unlock()
	s.children = append(s.children, c)
	go c.keepRunning(ctx, cmd)
	return nil
}

func (c *child) keepRunning(ctx context.Context, cmd *exec.Cmd) {
	defer close(c.done)
	var err error
	for delay := firstRestart; ; delay = min(2*delay, lastRestart) {
		began := time.Now()
		if err == nil {
			err = c.wait(ctx, cmd)
		}
		switch {
		case ctx.Err() != nil:
			return
		case !c.ready.Load(): // what fails now would only fail again
			c.supervisor.stop(c.failure(err))
			return
		case time.Since(began) > lastRestart:
			delay = firstRestart
		}
		c.log.Tell(folder.Supervisor, "will start %s again in %s: %v", c.id(), delay, err)
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		c.restarts.Add(1)
		cmd, err = c.spawn()
	}
}

func (c *child) spawn() (*exec.Cmd, error) {
	log, err := c.folder.OpenLog(c.id())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd, err := c.launch(log)
	if err == nil {
		c.pid.Store(int64(cmd.Process.Pid))
		c.log.Tell(folder.Supervisor, "started %s as process %d", c.id(), cmd.Process.Pid)
	}
	return cmd, err
}

// wait returns when the process has ended, and ends it when the context does.
func (c *child) wait(ctx context.Context, cmd *exec.Cmd) error {
	defer c.pid.Store(0)
	defer context.AfterFunc(ctx, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		time.AfterFunc(stopGrace, func() { _ = cmd.Process.Kill() }) // does nothing once it has been waited for
	})()
	_ = cmd.Wait()
	return fmt.Errorf("it ended with %s", cmd.ProcessState)
}

func (c *child) stop() {
	c.cancel()
	<-c.done
}

// id names the child's log.
func (c *child) id() string { return logName(c.name, c.node) }

func logName(component, node string) string { return strings.TrimSuffix(component+"-"+node, "-") }

// failure adds the child's last words to an error.
func (c *child) failure(err error) error {
	log, _ := os.ReadFile(c.folder.Path(folder.Logs, c.id()+".log"))
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	if len(log) == 0 {
		return fmt.Errorf("%s could not start: %w", c.id(), err)
	}
	return fmt.Errorf("%s could not start: %w\nIts log ends:\n    %s", c.id(), err, strings.Join(lines[max(len(lines)-5, 0):], "\n    "))
}

// command prepares a process in a group of its own, so that Ctrl-C reaches the supervisor alone.
func (s *supervisor) command(log *os.File, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = "/", log, log, &syscall.SysProcAttr{Setpgid: true}
	return cmd
}
