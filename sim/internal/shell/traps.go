package shell

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// These conditions can have a trap, as if they were signals.
const (
	exitTrap  kernel.Signal = 0
	errorTrap kernel.Signal = 100
)

func newSignalQueue() chan kernel.Signal { return make(chan kernel.Signal, 16) }

// queueSignal puts back a signal that has interrupted a builtin, so that its trap runs afterward.
func (s *shell) queueSignal(signal kernel.Signal) {
	select {
	case s.signals <- signal:
	default:
	}
}

// takeInterrupt removes SIGINT from the signals that are pending, and reports whether it was among them.
func (s *shell) takeInterrupt() bool {
	found := false
	for range len(s.signals) {
		if signal := <-s.signals; signal == kernel.SIGINT {
			found = true
		} else {
			s.queueSignal(signal)
		}
	}
	return found
}

// untilSignal returns a context that ends when a signal with a trap arrives. The caller must call stop.
func (s *shell) untilSignal() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(s.p.Context())
	if !s.hasTraps() && !s.isPrompting {
		return ctx, cancel
	}
	stopped := make(chan struct{})
	s.p.Go(func() {
		defer close(stopped)
		select {
		case signal := <-s.signals:
			s.queueSignal(signal)
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		cancel()
		<-stopped
	}
}

func (s *shell) hasTraps() bool {
	for _, action := range s.traps {
		if action != "" {
			return true
		}
	}
	return false
}

// runPendingTraps is called between commands.
func (s *shell) runPendingTraps() {
	for len(s.signals) > 0 && s.jump == noJump && !s.inTrap {
		signal := <-s.signals
		action, isTrapped := s.traps[signal]
		switch {
		case isTrapped:
			s.runTrap(action)
		case signal == kernel.SIGINT && s.isPrompting:
			s.interrupt()
		case signal == kernel.SIGINT && s.catchesInterrupt() && (s.dialect != bash || s.status == signal.ExitCode()),
			s.catchesEndingSignals():
			s.status, s.jump = signal.ExitCode(), jumpExit
		}
	}
}

// interrupt goes back to the prompt after Ctrl-C.
func (s *shell) interrupt() {
	s.p.Eprintf("\n")
	s.status, s.jump = kernel.SIGINT.ExitCode(), jumpError
}

// runTrap runs the commands of a trap. They do not change $?, unless they end the shell.
func (s *shell) runTrap(action string) {
	status, tests, line := s.status, s.tests, s.line
	s.inTrap, s.tests, s.statusBeforeTrap = true, 0, status
	s.eval(action)
	s.inTrap, s.tests, s.line = false, tests, line
	if s.jump == noJump {
		s.status = status
	}
}

// trap sets what the shell does on signals: it runs commands, ignores them (”), or does the default (-).
func (s *shell) trap(args []string) int {
	_, args = s.parseFlags(args, "")
	if len(args) == 0 {
		s.listTraps()
		return 0
	}
	action := "-"
	if len(args) > 1 && !isNumber(args[0]) {
		action, args = args[0], args[1:]
	}
	status := 0
	for _, name := range args {
		signal, isValid := kernel.ParseSignal(name)
		switch {
		case name == "ERR" && s.dialect != dash:
			s.setTrap(errorTrap, action)
		case (name == "DEBUG" || name == "RETURN") && s.dialect == bash, signal == kernel.SIGCHLD && action != "-" && action != "":
			return s.notSimulated("trap %s", name)
		case s.dialect == dash && (!isValid || strings.HasPrefix(name, "SIG")):
			s.p.Eprintf("trap: %s: bad trap\n", name)
			return 1
		case !isValid:
			status = s.complain(1, "%s: invalid signal specification", name)
		default:
			s.setTrap(signal, action)
		}
	}
	return status
}

func (s *shell) setTrap(signal kernel.Signal, action string) {
	s.keep(-len(s.traps[signal]))
	delete(s.traps, signal)
	if action != "-" {
		s.keep(len(action))
		s.traps[signal] = action
	}
	switch {
	case signal == exitTrap && s.dialect == bash:
		for _, ending := range endingSignals {
			s.installHandler(ending)
		}
	case signal != exitTrap && signal != errorTrap:
		s.installHandler(signal)
	}
}

// endingSignals are those that usually end a script.
var endingSignals = []kernel.Signal{kernel.SIGHUP, kernel.SIGINT, kernel.SIGTERM}

// catchesEndingSignals reports whether the EXIT trap also runs if a signal ends the shell. Only bash does that.
func (s *shell) catchesEndingSignals() bool {
	return s.dialect == bash && s.traps[exitTrap] != "" && !s.isPrompting
}

// catchesInterrupt reports whether the shell needs a handler so that Ctrl-C ends its script. Real shells have one, which
// makes a difference only for PID 1. bash exits only if the signal has also ended the command that it was waiting for.
func (s *shell) catchesInterrupt() bool { return s.p.PID == 1 && !s.interactive }

// catchInterrupt installs that handler when a script starts.
func (s *shell) catchInterrupt() {
	if s.catchesInterrupt() {
		s.installHandler(kernel.SIGINT)
	}
}

// installHandler tells the kernel what to do with a signal.
func (s *shell) installHandler(signal kernel.Signal) {
	action, isTrapped := s.traps[signal]
	switch {
	case isTrapped && action == "":
		s.p.Notify(nil, signal)
	case isTrapped,
		signal == kernel.SIGINT && s.catchesInterrupt(),
		s.isPrompting && slices.Contains(promptSignals, signal),
		s.catchesEndingSignals() && slices.Contains(endingSignals, signal):
		s.p.Notify(s.signals, signal)
	default:
		s.p.ResetSignal(signal)
	}
}

func (s *shell) listTraps() {
	for _, signal := range slices.Sorted(maps.Keys(s.traps)) {
		name := "ERR"
		if signal != errorTrap {
			name = kernel.SignalNames[signal]
		}
		if s.dialect == bash && signal != exitTrap && signal != errorTrap {
			name = "SIG" + name
		}
		s.p.Printf("trap -- %s %s\n", quote(s.traps[signal]), name)
	}
}
