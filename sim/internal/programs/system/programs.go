// Package system has the programs about processes, users, time and the machine.
package system

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"arch":        arch,
	"busybox":     busybox,
	"date":        date,
	"env":         env,
	"free":        free,
	"gnu-timeout": gnuTimeout,
	"groups":      groups,
	"hostname":    hostname,
	"id":          id,
	"killall":     killall,
	"logger":      logger,
	"nice":        nice,
	"nohup":       nohup,
	"nproc":       nproc,
	"pause":       pause,
	"pgrep":       pgrep,
	"pidof":       pidof,
	"pkill":       pkill,
	"printenv":    printenv,
	"ps":          ps,
	"setsid":      setsid,
	"sleep":       sleep,
	"stress":      stress,
	"stress-ng":   stressNG,
	"stty":        stty,
	"su":          su,
	"sysctl":      sysctl,
	"time":        timeCommand,
	"timeout":     timeout,
	"top":         top,
	"tty":         tty,
	"uname":       uname,
	"uptime":      uptime,
	"usleep":      usleep,
	"uuidgen":     uuidgen,
	"vish-stress": vishStress,
	"watch":       watch,
	"whoami":      whoami,
}

// execute replaces the process's program by a command. If that fails, it says why and returns the exit code.
func execute(p *kernel.Process, command []string) int {
	return p.FailToExecute(command[0], p.Exec(command))
}
