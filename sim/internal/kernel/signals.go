package kernel

import (
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A Signal has its number on Linux.
type Signal int

// The signals that programs name.
const (
	SIGHUP   Signal = 1
	SIGINT   Signal = 2
	SIGQUIT  Signal = 3
	SIGKILL  Signal = 9
	SIGUSR1  Signal = 10
	SIGSEGV  Signal = 11
	SIGUSR2  Signal = 12
	SIGPIPE  Signal = 13
	SIGTERM  Signal = 15
	SIGCHLD  Signal = 17
	SIGCONT  Signal = 18
	SIGSTOP  Signal = 19
	SIGTSTP  Signal = 20
	SIGTTIN  Signal = 21
	SIGTTOU  Signal = 22
	SIGURG   Signal = 23
	SIGWINCH Signal = 28
)

// SignalNames has each signal's name without "SIG", by its number.
var SignalNames = strings.Fields(`EXIT HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT
	STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH POLL PWR SYS`)

// ParseSignal accepts "15", "TERM", "term" and "SIGTERM".
func ParseSignal(text string) (Signal, bool) {
	number, err := strconv.Atoi(text)
	if err != nil {
		number = slices.Index(SignalNames, strings.TrimPrefix(strings.ToUpper(text), "SIG"))
	}
	return Signal(number), number >= 0 && number < len(SignalNames)
}

// ExitCode returns the exit code of a process that the signal has ended.
func (s Signal) ExitCode() int { return 128 + int(s) }

// Stops reports whether the signal suspends a process, which is not simulated.
func (s Signal) Stops() bool { return s >= SIGSTOP && s <= SIGTTOU }

// endsProcess reports whether the signal ends a process that has no handler for it.
func (s Signal) endsProcess() bool {
	return !s.Stops() && !slices.Contains([]Signal{0, SIGCHLD, SIGCONT, SIGURG, SIGWINCH}, s)
}

// Notify installs a handler: the signals are sent to the channel, unless it is full. A nil channel ignores them.
func (p *Process) Notify(handler chan<- Signal, signals ...Signal) {
	p.Container.mu.Lock()
	defer p.Container.mu.Unlock()
	for _, signal := range signals {
		if signal != SIGKILL && signal != 0 {
			p.handlers[signal] = handler
		}
	}
}

// ResetSignal removes the handler of a signal.
func (p *Process) ResetSignal(signal Signal) {
	p.Container.mu.Lock()
	defer p.Container.mu.Unlock()
	delete(p.handlers, signal)
}

// WaitForSignal installs a handler for some signals, and waits for one of them.
func (p *Process) WaitForSignal(signals ...Signal) Signal {
	handler := make(chan Signal, 1)
	p.Notify(handler, signals...)
	var signal Signal
	select {
	case signal = <-handler:
	case <-p.ctx.Done():
	}
	p.checkAlive()
	return signal
}

// Kill sends a signal to a process of the same PID namespace. A pid of 0 stands for the caller's process group, -1 for
// all other processes except PID 1, and any other negative one for the process group with that number.
func (p *Process) Kill(pid int, signal Signal) error {
	p.Work(StatementCost)
	namespace := p.Container.PIDNamespace
	if pid == -1 {
		return p.signalAll(signal, func(target *Process) bool { return target != p && target.PID != 1 })
	}
	if pid == 0 {
		pid = -p.Info().Group
	}
	if pid == 1 && namespace.pause != nil && (signal == SIGTERM || signal == SIGINT) {
		p.Exit(p.NotSimulated("ending the pod's pause process"))
	}
	return p.signalAll(signal, func(target *Process) bool { return target.PID == pid || target.Info().Group == -pid })
}

// signalAll sends a signal to the matching processes. A user may signal only their own, unless they have CAP_KILL.
func (p *Process) signalAll(signal Signal, matches func(*Process) bool) error {
	result := ErrNoProcess
	for _, target := range p.Container.PIDNamespace.list() {
		if !matches(target) {
			continue
		}
		if target.Info().UID == p.User.UID || p.User.Capabilities.Has(memfs.CapKill) {
			target.deliver(signal)
			result = nil
		} else if result != nil {
			result = memfs.ErrNotPermitted
		}
	}
	p.checkAlive()
	return result
}

// signalGroup sends a signal to every process of a process group.
func (c *Container) signalGroup(group int, signal Signal) {
	for _, p := range c.processList() {
		if p.Info().Group == group {
			p.deliver(signal)
		}
	}
}

// deliver passes a signal to the process's handler, or else ends the process. PID 1 is never ended this way, not even
// by SIGKILL from inside its container.
func (p *Process) deliver(signal Signal) {
	p.Container.mu.Lock()
	handler, isHandled := p.handlers[signal]
	p.Container.mu.Unlock()
	if isHandled {
		select {
		case handler <- signal:
		default:
		}
		return
	}
	if p.PID != 1 && signal.endsProcess() {
		p.finish(signal.ExitCode(), signal)
	}
}
