// Package standin takes the place of the programs of an image that the simulator does not know.
//
// Such an image gets busybox's programs. What any other program does depends on who starts it:
//
//	the command of a server's container   answers requests on every port, until it is stopped
//	the command of a task, as in a Job    ends the container with the exit code 0
//	an exec probe, or a hook              ends the probe or the hook with the exit code 0
//	"kubectl exec", or a user's shell     says that it is not simulated
//
// So the pods of an operator become ready. But no unknown program ever returns success to the script that has started it:
// "pg_isready -h nope && echo UP" does not print UP in any of the four cases.
package standin

import (
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// MainProgram is the command of an image whose configuration is unknown too.
const MainProgram = "stand-in"

// A StandIn is the unknown programs of one container.
type StandIn struct {
	Image         string
	IsTask        bool     // whether the container is meant to run to completion
	IsInteractive bool     // whether a user can attach to its standard input
	Ports         []uint16 // where the server listens; nil for every port

	completed atomic.Bool
}

// Completed reports whether the stand-in has ended the container as a success.
func (s *StandIn) Completed() bool { return s.completed.Load() }

// InMainCommand is the Fallback for the container's main command.
func (s *StandIn) InMainCommand(name string) kernel.Program {
	return unlessMissing(name, func(p *kernel.Process) int {
		isTypedByUser := s.IsInteractive && (s.IsTask || p.ParentPID != 0)
		if isTypedByUser {
			return decline(p)
		}
		if !s.IsTask {
			return s.serve(p)
		}
		p.Notice("%s Nothing was run for it, or after it. The container completes as if it had succeeded.", s.describe(p))
		s.completed.Store(true)
		p.Container.Kill()
		return kernel.ExitNotSimulated
	})
}

// InProbe returns the Fallback for a probe or a hook. It calls pass, which has to kill the probe's processes.
func InProbe(pass func()) func(name string) kernel.Program {
	return func(name string) kernel.Program {
		return unlessMissing(name, func(p *kernel.Process) int {
			pass()
			p.Sleep(time.Minute) // only a process that has left the probe's process group wakes up again
			return decline(p)
		})
	}
}

// InExec is the Fallback for "kubectl exec".
func InExec(name string) kernel.Program { return unlessMissing(name, decline) }

func decline(p *kernel.Process) int { return p.NotSimulated("%s", p.Args[0]) }

func unlessMissing(name string, program kernel.Program) kernel.Program {
	if name == "" || NameSaysMissing(name) {
		return nil
	}
	return program
}

// NameSaysMissing reports whether the name of an image or a program says that it does not exist. That lets a learner
// cause such an error on purpose, although nothing is known about the image.
func NameSaysMissing(name string) bool {
	words := []string{"missing", "nonexistent", "does-not-exist", "no-such"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// WithUnknownScripts changes the shells among some programs. For them, a script that does not exist is an unknown program
// too, because the real image may have it. Many containers run a command such as "bash /start.sh".
func WithUnknownScripts(programs func(name string) kernel.Program) func(name string) kernel.Program {
	return func(name string) kernel.Program {
		program := programs(name)
		if program == nil || !slices.Contains([]string{"sh", "ash", "bash"}, name) {
			return program
		}
		return func(p *kernel.Process) int {
			if len(p.Args) > 1 && !strings.HasPrefix(p.Args[1], "-") && !strings.HasPrefix(p.Args[1], "+") {
				if _, err := p.Stat(p.Args[1]); err != nil {
					_ = p.Exec(p.Args[1:]) // if this fails, the shell says why
				}
			}
			return program(p)
		}
	}
}

// describe returns the sentence that begins the stand-in's line in the log.
func (s *StandIn) describe(p *kernel.Process) string {
	if p.Args[0] == MainProgram {
		return "The program of the image " + s.Image + " is not simulated."
	}
	return "The program " + path.Base(p.Args[0]) + " of the image " + s.Image + " is not simulated."
}
