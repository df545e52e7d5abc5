// Package system has the programs about processes, users, time and the machine.
package system

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"busybox":     busybox,
	"date":        date,
	"env":         env,
	"gnu-timeout": gnuTimeout,
	"groups":      groups,
	"hostname":    hostname,
	"id":          id,
	"pause":       pause,
	"printenv":    printenv,
	"sleep":       sleep,
	"timeout":     timeout,
	"usleep":      usleep,
	"whoami":      whoami,
}

// usage reports a wrong command line, and returns the exit code for it.
func usage(p *kernel.Process, arguments string) int {
	p.Eprintf("Usage: %s %s\n", p.Name(), arguments)
	return 1
}

// execute replaces the process's program by a command. If that fails, it says why and returns the exit code.
func execute(p *kernel.Process, command []string) int {
	return p.FailToExecute(command[0], p.Exec(command))
}
