package system

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// This file has the programs that find processes by name.

// otherProcesses lists every process except the caller.
func otherProcesses(p *kernel.Process) []kernel.ProcessInfo {
	return slices.DeleteFunc(listProcesses(p), func(process kernel.ProcessInfo) bool { return process.PID == p.PID })
}

// processesNamed returns the PIDs of the processes that run a program or a script, the newest first.
func processesNamed(p *kernel.Process, name string) []int {
	var pids []int
	for _, process := range slices.Backward(otherProcesses(p)) {
		if process.Name == name || (len(process.Args) > 0 && path.Base(process.Args[0]) == path.Base(name)) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func pidof(p *kernel.Process) int {
	line := getopt.Parse(p, "s")
	var words []string
	for _, name := range line.Operands {
		pids := processesNamed(p, name)
		if line.Has("s") {
			pids = pids[:min(len(pids), 1)]
		}
		for _, pid := range pids {
			words = append(words, strconv.Itoa(pid))
		}
	}
	if len(words) == 0 {
		return 1
	}
	p.Print(strings.Join(words, " ") + "\n")
	return 0
}

// cutSignal takes an argument such as "-9" or "-HUP" from the start of a list. The default is SIGTERM.
func cutSignal(args []string) (kernel.Signal, []string) {
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if signal, isValid := kernel.ParseSignal(args[0][1:]); isValid {
			return signal, args[1:]
		}
	}
	return kernel.SIGTERM, args
}

func sendSignal(p *kernel.Process, pid int, signal kernel.Signal) error {
	if signal.Stops() {
		p.Exit(p.NotSimulated("suspending a process"))
	}
	return p.Kill(pid, signal)
}

func killall(p *kernel.Process) int {
	args := p.Args[1:]
	isQuiet := len(args) > 0 && args[0] == "-q"
	if isQuiet {
		args = args[1:]
	}
	if len(args) > 1 && args[0] == "-s" {
		args = append([]string{"-" + args[1]}, args[2:]...)
	}
	signal, names := cutSignal(args)
	switch {
	case len(names) == 0:
		return p.Fail(1, "you need to specify whom to kill")
	case names[0] == "-l":
		return p.NotSimulated("killall -l")
	case strings.HasPrefix(names[0], "-"):
		return p.Fail(1, "bad signal name '%s'", names[0][1:])
	}
	failures := 0
	fail := func(format string, args ...any) {
		failures++
		if !isQuiet {
			p.Fail(1, format, args...)
		}
	}
	for _, name := range names {
		pids := processesNamed(p, name)
		if len(pids) == 0 {
			fail("%s: no process killed", name)
		}
		for _, pid := range pids {
			if err := sendSignal(p, pid, signal); err != nil {
				fail("can't kill pid %d: %v", pid, err)
			}
		}
	}
	return failures
}

const (
	matchFlags       = "f,full x,exact n,newest o,oldest v,inverse P,parent="
	maxPatternLength = 256
)

// matchProcesses returns the processes that the command line of pgrep or pkill selects.
func matchProcesses(p *kernel.Process, line getopt.CommandLine) []kernel.ProcessInfo {
	if len(line.Operands) > 1 || (len(line.Operands) == 0 && !line.Has("P")) {
		p.Exit(p.FailUsage("[-fnovx] [-P PPID] PATTERN"))
	}
	text := strings.Join(line.Operands, "")
	if len(text) > maxPatternLength || strings.Contains(text, "{") {
		p.Exit(p.NotSimulated("the pattern %.20q", text))
	}
	if line.Has("x") {
		text = "^(" + text + ")$"
	}
	p.Work(10 * kernel.StatementCost)
	pattern, err := regexp.CompilePOSIX(text)
	if err != nil {
		p.Exit(p.Fail(2, "bad regex '%s'", text))
	}

	found := slices.DeleteFunc(otherProcesses(p), func(process kernel.ProcessInfo) bool {
		subject := process.Name
		if line.Has("f") {
			subject = commandLine(process)
		}
		p.Work(time.Duration(len(subject)*len(text)) * 100 * time.Nanosecond)
		hasParent := !line.Has("P") || line.Value("P", "") == strconv.Itoa(process.ParentPID)
		return (hasParent && pattern.MatchString(subject)) == line.Has("v")
	})
	switch {
	case len(found) == 0:
		p.Exit(1)
	case line.Has("o"):
		return found[:1]
	case line.Has("n"):
		return found[len(found)-1:]
	}
	return found
}

func pgrep(p *kernel.Process) int {
	line := getopt.Parse(p, matchFlags+" l,list-name a,list-full")
	for _, process := range matchProcesses(p, line) {
		switch {
		case line.Has("a") || (line.Has("l") && line.Has("f") && p.HasBusybox()):
			p.Printf("%d %s\n", process.PID, commandLine(process))
		case line.Has("l"):
			p.Printf("%d %s\n", process.PID, process.Name)
		default:
			p.Printf("%d\n", process.PID)
		}
	}
	return 0
}

func pkill(p *kernel.Process) int {
	signal, args := cutSignal(p.Args[1:])
	code := 1
	for _, process := range matchProcesses(p, getopt.ParseArgs(p, args, matchFlags)) {
		if err := sendSignal(p, process.PID, signal); err != nil {
			p.Fail(1, "killing pid %d failed: %v", process.PID, err)
		} else {
			code = 0
		}
	}
	return code
}
