package shell

import (
	"fmt"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/lineedit"
)

// A dialect is one of the shells that the interpreter imitates.
type dialect int

const (
	ash dialect = iota
	dash
	bash
)

// byDialect returns the one of three values that belongs to a shell's dialect.
func byDialect[T any](s *shell, forAsh, forDash, forBash T) T {
	return [...]T{forAsh, forDash, forBash}[s.dialect]
}

// A jump is a reason to skip commands, until the construct that handles it is reached.
type jump int

const (
	noJump jump = iota
	jumpBreak
	jumpContinue
	jumpReturn
	jumpNotSimulated // goes to the nearest test of the exit code; see kernel.ExitNotSimulated
	jumpCommandError // ends the current complete command; bash has that for most errors of expansion
	jumpError        // ends a script, but at a prompt only the command
	jumpExit
)

// isFailing reports whether commands are being skipped because of an error or an exit. The exit code is then final.
func (s *shell) isFailing() bool { return s.jump >= jumpNotSimulated }

// A shell is the state of one shell process.
type shell struct {
	p       *kernel.Process
	dialect dialect

	name       string   // $0
	params     []string // $1, $2 and so on
	status     int      // $?
	pid        int      // $$, which a subshell inherits
	lastJobPID int      // $!
	options    map[option]bool
	variables  map[string]variable
	scopes     []map[string]variable // for each function call, the variables that its local ones hide
	functions  map[string]function
	aliases    map[string]string
	traps      map[kernel.Signal]string
	jobs       []*job
	started    time.Time
	getoptsAt  getoptsPosition

	signals          chan kernel.Signal // those that have arrived, and whose traps have not run yet
	inTrap           bool
	statusBeforeTrap int

	interactive bool
	isPrompting bool // whether this very process reads the user's commands, and not a subshell of it
	editor      lineedit.Editor

	jump               jump
	loopsToLeave       int // the N of "break N"
	loops              int // how many loops the current command is in
	sourcedFiles       int // how many files it is in that "." runs
	tests              int // how many conditions it is in; "set -e" does not apply there
	substitutionStatus int // of the last $(...) of the current command
	substitutions      []processSubstitution

	// These say where an error has happened.
	source       *source
	line         int
	scriptName   string
	functionName string
	builtinName  string

	// These are for limits.go.
	depth, greatestDepth int
	heldBytes, keptBytes int
}

// main is the program sh, dash or bash.
func (d dialect) main(p *kernel.Process) int {
	s := &shell{
		p:         p,
		dialect:   d,
		name:      p.Args[0],
		pid:       p.PID,
		options:   map[option]bool{},
		variables: map[string]variable{},
		functions: map[string]function{},
		aliases:   map[string]string{},
		traps:     map[kernel.Signal]string{},
		started:   time.Now(),
		signals:   newSignalQueue(),
	}
	s.importEnvironment()
	operands, _ := s.parseOptions(p.Args[1:], true)
	switch {
	case s.jump != noJump:
	case s.options[optionCommand]:
		s.runCommandString(operands)
	case len(operands) > 0 && !s.options[optionStdin]:
		s.runScriptFile(operands[0], operands[1:])
	default:
		s.setParams(operands)
		s.runStandardInput()
	}
	return s.finish()
}

// runCommandString is "sh -c COMMANDS [NAME [ARG]...]".
func (s *shell) runCommandString(operands []string) {
	if len(operands) == 0 {
		s.abort(2, "%s", byDialect(s, "-c requires an argument", "-c requires an argument", "-c: option requires an argument"))
		return
	}
	if len(operands) > 1 {
		s.name, s.scriptName = operands[1], operands[1]
		s.setParams(operands[2:])
	}
	s.catchInterrupt()
	s.readProfiles()
	input := textInput(operands[0], byDialect(s, 0, 1, 1))
	input.endsProcess = s.dialect != dash
	s.runInput(input)
}

// runScriptFile is "sh FILE [ARG]...".
func (s *shell) runScriptFile(name string, args []string) {
	content, err := s.p.ReadFile(name)
	if err != nil {
		s.abort(byDialect(s, 2, 2, 127), "%s", s.describeOpenError(name, err))
		return
	}
	s.name, s.scriptName = name, name
	s.setParams(args)
	s.catchInterrupt()
	s.readProfiles()
	s.runInput(textInput(string(content), 1))
}

func (s *shell) describeOpenError(script string, err error) string {
	text := fmt.Sprintf(byDialect(s, "can't open '%s': %v", "cannot open %s: %v", "%s: %v"), script, err)
	if s.dialect == dash {
		return strings.TrimSuffix(text, " or directory")
	}
	return text
}

// finish runs the EXIT trap, and returns the shell's exit code.
func (s *shell) finish() int {
	if s.jump == jumpNotSimulated {
		return s.status // without the trap, which could report success
	}
	if action := s.traps[exitTrap]; action != "" {
		delete(s.traps, exitTrap)
		s.jump = noJump
		s.runTrap(action)
	}
	return s.status
}

func (s *shell) setParams(params []string) {
	s.keep(sizeOf(params) - sizeOf(s.params))
	s.params = params
}

// complain prints an error message that says where the shell is, and returns the exit code that it was given.
func (s *shell) complain(code int, format string, args ...any) int {
	s.p.Eprintf("%s: %s\n", s.location(), fmt.Sprintf(format, args...))
	return code
}

// abort reports an error that ends a script. Only the first error of a command is printed.
func (s *shell) abort(code int, format string, args ...any) int {
	if s.jump == noJump {
		s.status = s.complain(code, format, args...)
		s.jump = jumpError
		if s.dialect == bash && !s.options[optionErrExit] {
			s.jump = jumpCommandError
		}
	}
	return s.status
}

// failUnset reports a variable that has to be set and is not. That ends a script even in bash.
func (s *shell) failUnset(name, message string) {
	if s.jump != noJump {
		return
	}
	code := byDialect(s, 2, 2, 1)
	if s.dialect == bash && s.options[optionCommand] && !s.options[optionErrExit] && s.pid == s.p.PID {
		code = 127
	}
	s.status, s.jump = s.complain(code, "%s: %s", name, message), jumpError
}

// location returns the start of an error message, such as "run.sh: line 3".
func (s *shell) location() string {
	var names []string // of the file and the builtin
	if s.scriptName != "" && s.scriptName != s.name {
		names = append(names, s.scriptName)
	}
	if s.builtinName != "" {
		names = append(names, s.builtinName)
	}
	parts := []string{s.name}
	line := fmt.Sprintf("line %d", s.line)
	switch s.dialect {
	case ash:
		if len(names) > 0 {
			parts = append(parts, names[len(names)-1])
		}
		if !s.interactive && (len(names) > 0 || s.scriptName != "") {
			parts = append(parts, line)
		}
	case dash:
		parts = append(append(parts, fmt.Sprint(s.line)), names...)
	case bash:
		if s.scriptName != "" {
			parts[0] = s.scriptName
		}
		if !s.interactive && s.line > 0 {
			parts = append(parts, line)
		}
		if s.builtinName != "" {
			parts = append(parts, s.builtinName)
		}
	}
	return strings.Join(parts, ": ")
}

// notSimulated reports a feature that the simulator lacks, and stops the current command.
func (s *shell) notSimulated(format string, args ...any) int {
	if s.jump == noJump {
		s.status = s.p.NotSimulated(format, args...)
		s.jump = jumpNotSimulated
	}
	return s.status
}

// checkNotSimulated stops the current command if a child process has met something that is not simulated.
func (s *shell) checkNotSimulated() {
	if s.jump != noJump || !s.p.MetNotSimulated() {
		return
	}
	s.jump = jumpNotSimulated
	if s.status != kernel.SIGKILL.ExitCode() {
		s.status = kernel.ExitNotSimulated
	}
}
