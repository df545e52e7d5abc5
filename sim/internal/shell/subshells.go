package shell

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// start starts a child process.
func (s *shell) start(command kernel.Command) (*kernel.Process, error) {
	child, err := s.p.Start(command)
	if err == nil && s.isPrompting && !command.Background && s.takeInterrupt() {
		// The user has pressed Ctrl-C just before the child existed.
		s.queueSignal(kernel.SIGINT)
		_ = s.p.Kill(child.PID, kernel.SIGINT)
	}
	return child, err
}

// fork starts a subshell: a process with a copy of the shell's state, but without its traps. It returns nil if it cannot.
func (s *shell) fork(command kernel.Command, run func(child *shell)) *kernel.Process {
	s.work(s.keptBytes)
	child := *s
	child.options, child.functions, child.aliases = maps.Clone(s.options), maps.Clone(s.functions), maps.Clone(s.aliases)
	child.variables = cloneVariables(s.variables)
	child.scopes = nil
	for _, scope := range s.scopes {
		child.scopes = append(child.scopes, cloneVariables(scope))
	}
	child.traps = maps.Clone(s.traps)
	maps.DeleteFunc(child.traps, func(_ kernel.Signal, action string) bool { return action != "" })
	child.jobs = slices.Clone(s.jobs) // for $(jobs -p)
	child.signals, child.inTrap, child.isPrompting = newSignalQueue(), false, false
	child.options[optionMonitor], child.substitutions = false, nil
	child.editor.History = slices.Clone(s.editor.History)
	child.heldBytes, child.builtinName = 0, ""

	command.Args = s.p.Args
	command.Main = func(p *kernel.Process) int {
		child.p = p
		p.Hold(int64(child.keptBytes))
		run(&child)
		return child.finish()
	}
	process, err := s.start(command)
	if err != nil {
		s.failToFork()
	}
	return process
}

func (s *shell) failToFork() int {
	return s.notSimulated("more than %d processes in one container", kernel.MaxProcesses)
}

func (s *shell) runSubshell(run func(child *shell)) int {
	child := s.fork(kernel.Command{}, run)
	if child == nil {
		return s.status
	}
	return s.waitInForeground(child)
}

// waitInForeground waits for a child, and says so if a signal has ended it. Traps have to wait too. That is why a script
// that should stop at once on SIGTERM runs "sleep 1000 & wait".
func (s *shell) waitInForeground(child *kernel.Process) int {
	if s.catchesEndingSignals() {
		select {
		case <-child.Done():
		case <-s.p.Context().Done():
		case signal := <-s.signals:
			s.queueSignal(signal)
			if _, isTrapped := s.traps[signal]; !isTrapped {
				return signal.ExitCode()
			}
		}
	}
	status := s.p.Wait(child)
	if s.isPrompting && s.loops == 0 && status != kernel.SIGINT.ExitCode() {
		s.takeInterrupt() // the child has handled Ctrl-C itself
	}
	s.reportSignal(child)
	return status
}

func (s *shell) reportSignal(child *kernel.Process) {
	if signal := child.KilledBy(); signal != 0 && signal != kernel.SIGINT && signal != kernel.SIGPIPE {
		s.p.Eprintf("%s\n", describeSignal(signal))
	}
}

func isPipe(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
}

// A stage is one command of a pipeline.
type stage struct {
	statement   *syntax.Stmt
	pipesErrors bool // for bash's |&
}

func stagesOf(statement *syntax.Stmt) []stage {
	command, isBinary := statement.Cmd.(*syntax.BinaryCmd)
	if !isBinary || !isPipe(command) || statement.Negated {
		return []stage{{statement: statement}}
	}
	stages := stagesOf(command.X)
	stages[len(stages)-1].pipesErrors = command.Op == syntax.PipeAll
	return append(stages, stagesOf(command.Y)...)
}

// startPipeline starts a subshell for each stage, with a pipe from each to the next.
func (s *shell) startPipeline(stages []stage, inBackground bool) []*kernel.Process {
	var processes []*kernel.Process
	var input *kernel.File
	for i, stage := range stages {
		command := kernel.Command{Stdin: input, Background: inBackground, NewGroup: inBackground && s.options[optionMonitor]}
		input = nil
		if i < len(stages)-1 {
			input, command.Stdout = s.pipe()
		}
		if stage.pipesErrors {
			command.Stderr = command.Stdout
		}
		if s.jump == noJump {
			process := s.fork(command, func(child *shell) {
				if inBackground {
					child.detach(i == 0, command.NewGroup)
				}
				child.runAsProcess(stage.statement)
			})
			processes = append(processes, process)
		}
		closeFile(command.Stdin)
		closeFile(command.Stdout)
	}
	return slices.DeleteFunc(processes, func(p *kernel.Process) bool { return p == nil })
}

// runAsProcess runs the only statement of a subshell. Parentheses around it need no second subshell.
func (s *shell) runAsProcess(statement *syntax.Stmt) {
	if subshell, isSubshell := statement.Cmd.(*syntax.Subshell); isSubshell {
		block := *statement
		block.Cmd = &syntax.Block{Stmts: subshell.Stmts}
		statement = &block
	}
	s.runStatement(statement, true)
}

// pipe returns nil twice if it fails.
func (s *shell) pipe() (reader, writer *kernel.File) {
	reader, writer, err := s.p.Pipe()
	if err != nil {
		s.abort(2, "can't create pipe: %v", err)
	}
	return reader, writer
}

func (s *shell) runPipeline(pipeline *syntax.BinaryCmd) int {
	status := 0
	var statuses []string
	for _, process := range s.startPipeline(stagesOf(&syntax.Stmt{Cmd: pipeline}), false) {
		code := s.waitInForeground(process)
		statuses = append(statuses, strconv.Itoa(code))
		if code != 0 || !s.options[optionPipeFail] {
			status = code
		}
	}
	if s.dialect == bash {
		s.setArray("PIPESTATUS", statuses)
	}
	return status
}

// substituteCommand returns the output of $(...), without the newlines at its end.
func (s *shell) substituteCommand(list []*syntax.Stmt) string {
	reader, writer := s.pipe()
	if reader == nil {
		return ""
	}
	process := s.fork(kernel.Command{Stdout: writer}, func(child *shell) { child.runSubstituted(list) })
	_ = writer.Close()
	output, _ := reader.ReadAll()
	_ = reader.Close()
	s.p.Hold(-int64(len(output))) // the caller holds it
	if process == nil {
		return ""
	}
	s.substitutionStatus = s.p.Wait(process)
	s.checkNotSimulated()
	if s.isPrompting && s.takeInterrupt() {
		s.interrupt()
	}
	return strings.TrimRight(strings.ReplaceAll(string(output), "\x00", ""), "\n")
}

func (s *shell) runSubstituted(list []*syntax.Stmt) {
	s.tests = 0
	if s.dialect != dash && !s.options[optionInheritErrExit] {
		s.options[optionErrExit] = false
	}
	if len(list) == 0 {
		s.status = 0
	}
	s.runList(list, true)

	// In bash, $(<file) is short for $(cat file).
	if s.dialect == bash && len(list) == 1 && list[0].Cmd == nil && s.status == 0 && list[0].Redirs[0].Op == syntax.RdrIn {
		if _, ok := s.redirect(list[0].Redirs); ok {
			_, _ = io.Copy(s.p.Stdout, s.p.Stdin)
		}
	}
}

// substituteProcess starts the commands of <(...) or >(...), and returns the name of a pipe to them.
func (s *shell) substituteProcess(substitution *syntax.ProcSubst) string {
	number := highestDescriptor
	for ; number > 2; number-- {
		if _, err := s.p.File(number).Stat(); err != nil {
			break
		}
	}
	if number == 2 {
		s.notSimulated("a process substitution while the descriptors 3 to 9 are in use")
		return ""
	}
	ours, theirs := s.pipe()
	if ours == nil {
		return ""
	}
	command := kernel.Command{Stdout: theirs}
	if substitution.Op == syntax.CmdOut {
		ours, theirs = theirs, ours
		command = kernel.Command{Stdin: theirs}
	}
	process := s.fork(command, func(child *shell) { child.runList(substitution.Stmts, true) })
	_ = theirs.Close()
	moveTo(ours, number)
	s.substitutions = append(s.substitutions, processSubstitution{s.p.File(number), process})
	return "/dev/fd/" + strconv.Itoa(number)
}

// A processSubstitution lasts until the end of its statement.
type processSubstitution struct {
	file    *kernel.File
	process *kernel.Process
}

// endSubstitutions ends all but the first few process substitutions.
func (s *shell) endSubstitutions(kept int) {
	for _, substitution := range s.substitutions[kept:] {
		_ = substitution.file.Close()
		if substitution.process != nil && substitution.process.MetNotSimulated() {
			s.p.Wait(substitution.process)
		}
	}
	s.substitutions = s.substitutions[:kept]
}
