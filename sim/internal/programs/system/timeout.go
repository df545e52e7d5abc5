package system

import (
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// A timeLimit is the command line of timeout.
type timeLimit struct {
	length    time.Duration
	signal    kernel.Signal
	killAfter time.Duration // how long after the signal SIGKILL follows, or 0 for never
	command   []string
}

// parseTimeLimit ends the process with failureCode if the command line is wrong.
func parseTimeLimit(p *kernel.Process, line getopt.CommandLine, failureCode int) timeLimit {
	signal, isValid := kernel.ParseSignal(line.Value("s", "TERM"))
	if !isValid {
		p.Exit(p.Fail(failureCode, "unknown signal '%s'", line.Value("s", "")))
	}
	if signal.Stops() {
		p.Exit(p.NotSimulated("suspending a process"))
	}
	if len(line.Operands) < 2 {
		p.FailUsage("[-s SIG] [-k KILL_SECS] SECS PROG ARGS")
		p.Exit(failureCode)
	}
	parse := func(text string) time.Duration {
		length, isValid := parseDuration(text)
		if !isValid {
			p.Exit(p.Fail(failureCode, "invalid number '%s'", text))
		}
		return length
	}
	return timeLimit{parse(line.Operands[0]), signal, parse(line.Value("k", "0")), line.Operands[1:]}
}

// enforce signals a process that runs for too long. It reports whether it has done so.
func (l timeLimit) enforce(p, target *kernel.Process, pid int) bool {
	if exitsWithin(p, target, l.length) {
		return false
	}
	_ = p.Kill(pid, l.signal)
	if l.killAfter > 0 && !exitsWithin(p, target, l.killAfter) {
		_ = p.Kill(pid, kernel.SIGKILL)
	}
	return true
}

func exitsWithin(p, target *kernel.Process, length time.Duration) bool {
	select {
	case <-time.After(length):
		return false
	case <-target.Done():
	case <-p.Context().Done():
	}
	return true
}

// timeout is busybox's. It starts a watcher, and then becomes the command. So the exit code is that of a process that
// SIGTERM has ended, 143. And as a container's command it may never end, because PID 1 ignores SIGTERM.
func timeout(p *kernel.Process) int {
	limit := parseTimeLimit(p, getopt.Parse(p, "+s= k="), 1)
	limit.length = max(limit.length.Truncate(time.Second), time.Second) // the real watcher counts whole seconds
	pid := p.PID
	watch := func(watcher *kernel.Process) int {
		for number := range 10 {
			_ = watcher.File(number).Close()
		}
		limit.enforce(watcher, p, pid)
		return 0
	}
	if _, err := p.Start(kernel.Command{Args: p.Args, Main: watch, Background: true, NewGroup: true}); err != nil {
		return p.Fail(1, "vfork: %v", err)
	}
	return execute(p, limit.command)
}

// gnuTimeout is the timeout of Debian's images. It runs the command as its child, and exits with 124 if time runs out.
func gnuTimeout(p *kernel.Process) int {
	line := getopt.Parse(p, "+s,signal= k,kill-after= preserve-status")
	limit := parseTimeLimit(p, line, 125)
	if limit.length == 0 {
		limit.length = forever
	}
	signals := make(chan kernel.Signal, 1)
	p.Notify(signals, kernel.SIGTERM, kernel.SIGINT, kernel.SIGHUP, kernel.SIGQUIT)
	child, err := p.Start(kernel.Command{Args: limit.command, NewGroup: true})
	if err != nil {
		return p.FailToExecute(limit.command[0], err)
	}
	group := -child.PID
	p.Go(func() {
		for {
			select {
			case signal := <-signals:
				_ = p.Kill(group, signal)
			case <-p.Context().Done():
				return
			}
		}
	})
	hasTimedOut := limit.enforce(p, child, group)
	code := p.Wait(child)
	if hasTimedOut && !line.Has("preserve-status") && child.KilledBy() != kernel.SIGKILL {
		return 124
	}
	return code
}
