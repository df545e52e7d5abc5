package kernel

import "fmt"

// A command that is not simulated never reports success. It also aborts the script that it is in, because the commands
// after it would use a result that was never computed: "xz <f >t; mv t f" would empty f. A script that tests the exit
// code, with if, while, until, && or ||, gets 127 and continues.

// ExitNotSimulated is the code that a real shell returns for a command that it cannot find.
const ExitNotSimulated = 127

// NotSimulated reports that a program, a flag or a feature is not simulated, and returns the exit code for that. The
// message ignores redirections, so 2>/dev/null does not hide it.
func (p *Process) NotSimulated(format string, args ...any) int {
	p.notice(fmt.Sprintf(format, args...) + ": not simulated; it needs real containers\n")
	p.notSimulated.Store(true)
	return ExitNotSimulated
}

// MetNotSimulated reports whether the process, or a child that it has waited for, has called NotSimulated or has
// exceeded one of the simulator's limits.
func (p *Process) MetNotSimulated() bool { return p.notSimulated.Load() }

// ForgetNotSimulated lets a script continue that has tested the exit code.
func (p *Process) ForgetNotSimulated() { p.notSimulated.Store(false) }

// Notice tells the user something about the simulation itself. Like NotSimulated, it ignores redirections.
func (p *Process) Notice(format string, args ...any) { p.notice(fmt.Sprintf(format, args...) + "\n") }

func (p *Process) notice(text string) {
	p.checkAlive()
	_, _ = p.notices.write(p.ctx, []byte(text))
	p.unpaidWork.Add(int64(writeCost(p.notices, []byte(text))))
}
