package shell

import (
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// kill sends a signal to processes and jobs.
func (s *shell) kill(args []string) int {
	args = args[1:]
	name := "TERM"
	switch {
	case len(args) > 0 && args[0] == "-l":
		return s.listSignals(args[1:])
	case len(args) > 1 && args[0] == "-s":
		name, args = args[1], args[2:]
	case len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "--":
		name, args = args[0][1:], args[1:]
	}
	signal, isValid := kernel.ParseSignal(name)
	if !isValid {
		return s.complainAsProgram(1, byDialect(s, "bad signal name '%s'", "Illegal option -%s", "%s: invalid signal specification"), name)
	}
	if signal.Stops() {
		return s.notSimulated("the signal %s", kernel.SignalNames[signal])
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return s.complainAsProgram(1, "you need to specify whom to kill")
	}
	failures := 0
	for _, target := range args {
		failures += s.signalTarget(target, signal)
	}
	return byDialect(s, failures, min(failures, 1), min(failures, 1))
}

// signalTarget returns 1 if it fails.
func (s *shell) signalTarget(target string, signal kernel.Signal) int {
	if strings.HasPrefix(target, "%") {
		j := s.findJob(target)
		if j == nil {
			return s.failToFindJob(target)
		}
		for _, process := range j.processes {
			if s.p.Kill(-process.PID, signal) != nil {
				_ = s.p.Kill(process.PID, signal)
			}
		}
		return 0
	}
	pid, err := strconv.Atoi(target)
	if err != nil {
		return s.complainAsProgram(1, "invalid number '%s'", target)
	}
	if err := s.p.Kill(pid, signal); err != nil {
		return s.complainAsProgram(1, byDialect(s, "can't kill pid %d: %v", "%[2]v\n", "(%d) - %v"), pid, err)
	}
	return 0
}

// listSignals is "kill -l". It turns a name into a number, and a number or an exit code into a name.
func (s *shell) listSignals(names []string) int {
	if len(names) == 0 {
		for number, name := range kernel.SignalNames[1:] {
			s.p.Printf("%2d) %s\n", number+1, name)
		}
	}
	for _, name := range names {
		number, err := strconv.Atoi(name)
		if err == nil {
			name = strconv.Itoa(number & 127)
		}
		signal, isValid := kernel.ParseSignal(name)
		switch {
		case !isValid:
			return s.complainAsProgram(1, "unknown signal '%s'", name)
		case err == nil:
			s.p.Printf("%s\n", kernel.SignalNames[signal])
		default:
			s.p.Printf("%d\n", signal)
		}
	}
	return 0
}

// describeSignal returns what a shell prints for a process that a signal has ended.
func describeSignal(signal kernel.Signal) string {
	descriptions := []string{
		1: "Hangup", "Interrupt", "Quit", "Illegal instruction", "Trace/breakpoint trap", "Aborted", "Bus error",
		"Floating point exception", "Killed", "User defined signal 1", "Segmentation fault", "User defined signal 2",
		"Broken pipe", "Alarm clock", "Terminated",
	}
	if int(signal) < len(descriptions) {
		return descriptions[signal]
	}
	return "Signal " + strconv.Itoa(int(signal))
}
