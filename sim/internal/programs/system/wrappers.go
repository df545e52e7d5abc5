package system

import (
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// This file has small programs that run another program.

// timeCommand is the program time. All simulated CPU time counts as user time.
func timeCommand(p *kernel.Process) int {
	line := getopt.Parse(p, "+p")
	if len(line.Operands) == 0 {
		return p.FailUsage("[-p] PROG ARGS")
	}
	started := time.Now()
	var code int
	var cpuTime time.Duration
	child, err := p.Start(kernel.Command{Args: line.Operands})
	if err != nil {
		code = p.FailToExecute(line.Operands[0], err)
	} else {
		code, cpuTime = p.Wait(child), child.TotalCPUTime()
	}
	if child != nil && child.KilledBy() != 0 {
		code = int(child.KilledBy())
		p.Eprintf("Command terminated by signal %d\n", code)
	} else if code != 0 {
		p.Eprintf("Command exited with non-zero status %d\n", code)
	}

	format := func(length time.Duration) string {
		if line.Has("p") {
			return fmt.Sprintf(" %.2f", length.Seconds())
		}
		return fmt.Sprintf("\t%dm %.2fs", length/time.Minute, (length % time.Minute).Seconds())
	}
	p.Eprintf("real%s\nuser%s\nsys%s\n", format(time.Since(started)), format(cpuTime), format(0))
	return code
}

// nohup runs a command that ignores SIGHUP, and that is not connected to the terminal.
func nohup(p *kernel.Process) int {
	command := getopt.Parse(p, "+").Operands
	if len(command) == 0 {
		return p.FailUsage("PROG ARGS")
	}
	if p.Stdin.Terminal() != nil {
		_ = redirect(p, 0, "/dev/null", memfs.ReadOnly)
	}
	if p.Stdout.Terminal() != nil {
		const flags = memfs.WriteOnly | memfs.Create | memfs.Append
		name := "nohup.out"
		if redirect(p, 1, name, flags) != nil {
			name = path.Join(p.Getenv("HOME"), name)
			if err := redirect(p, 1, name, flags); err != nil {
				return p.Fail(127, "can't open '%s': %v", name, err)
			}
		}
		p.Eprintf("nohup: appending output to %s\n", name)
	}
	if p.Stderr.Terminal() != nil {
		_ = p.Stdout.DupTo(2)
	}
	p.Notify(nil, kernel.SIGHUP)
	return execute(p, command)
}

func redirect(p *kernel.Process, number int, name string, flags int) error {
	file, err := p.OpenFile(name, flags, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.DupTo(number)
}

// nice runs a command. A lower priority changes only how the processes of one container share its CPU time, and those
// all get the same here.
func nice(p *kernel.Process) int {
	line := getopt.Parse(p, "+n,adjustment=")
	adjustment, err := strconv.Atoi(line.Value("n", "10"))
	switch {
	case err != nil:
		return p.Fail(1, "invalid number '%s'", line.Value("n", ""))
	case len(line.Operands) == 0:
		return p.NotSimulated("showing a process's priority")
	case adjustment < 0 && !p.User.Capabilities.Has(kernel.CapSysNice):
		return p.Fail(1, "setpriority(%d): Permission denied", adjustment)
	}
	return execute(p, line.Operands)
}

// setsid runs a command in a new process group. The leader of a group cannot start a new one, so it leaves that to a child.
func setsid(p *kernel.Process) int {
	command := getopt.Parse(p, "+").Operands
	if len(command) == 0 {
		return p.FailUsage("PROG ARGS")
	}
	if p.Info().Group != p.PID {
		p.LeadNewGroup()
		return execute(p, command)
	}
	if _, err := p.Start(kernel.Command{Args: command, Background: true, NewGroup: true}); err != nil {
		return p.FailToExecute(command[0], err)
	}
	return 0
}
