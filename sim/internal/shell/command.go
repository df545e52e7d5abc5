package shell

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A simpleCommand is assignments and words, as in "LANG=C sort file".
type simpleCommand struct {
	assignments []*syntax.Assign
	words       []*syntax.Word
	declared    []*syntax.Assign // the arguments of export, local and the like, which are not split into fields
}

// asSimpleCommand also accepts the builtins for which the parser has nodes of their own.
func (s *shell) asSimpleCommand(command syntax.Command) (simpleCommand, bool) {
	switch command := command.(type) {
	case nil:
		return simpleCommand{}, true
	case *syntax.CallExpr:
		return simpleCommand{assignments: command.Assigns, words: command.Args}, true
	case *syntax.DeclClause:
		return simpleCommand{words: []*syntax.Word{wordOf(command.Variant)}, declared: command.Args}, true
	case *syntax.LetClause:
		words := []*syntax.Word{wordOf(&syntax.Lit{Value: "let"})}
		for _, expression := range command.Exprs {
			word, isWord := expression.(*syntax.Word)
			if !isWord {
				word = wordOf(&syntax.SglQuoted{Value: s.arithmeticText(expression)})
			}
			words = append(words, word)
		}
		return simpleCommand{words: words}, true
	}
	return simpleCommand{}, false
}

func wordOf(parts ...syntax.WordPart) *syntax.Word { return &syntax.Word{Parts: parts} }

// runSimpleCommand expands a command, applies its redirections and assignments, and runs it.
func (s *shell) runSimpleCommand(command simpleCommand, redirections []*syntax.Redirect, isLast bool) int {
	s.substitutionStatus = 0
	alias, isAlias := s.findAlias(command)
	var args []string
	if !isAlias {
		args = s.expandArguments(command)
	}
	traceOutput := s.openTrace()
	saved, ok := s.redirect(redirections)
	status := byDialect(s, 1, 2, 1)
	switch {
	case s.jump != noJump:
	case !ok:
		if len(args) > 0 && s.isSpecialBuiltin(args[0]) {
			s.status, s.jump = status, jumpError
		}
	case isAlias:
		status = s.runAlias(alias, command)
	case len(args) == 0:
		s.trace(traceOutput, s.assignAll(command.assignments), nil)
		status = s.substitutionStatus
	case len(args) == 1 && args[0] == "exec":
		s.trace(traceOutput, nil, args)
		saved.discard()
		saved, status = nil, 0
	default:
		hidden := s.hide(command.assignments, args[0])
		s.trace(traceOutput, s.assignAll(command.assignments), args)
		if s.jump == noJump {
			status = s.runArgs(args, isLast)
			s.assignDeclaredArrays(command.declared)
		}
		s.unhide(hidden)
		if s.dialect == bash || s.interactive {
			s.store("_", variable{value: args[len(args)-1], isSet: true})
		}
	}
	if traceOutput != nil {
		_ = traceOutput.Close()
	}
	s.restore(saved)
	if s.dialect == bash {
		s.setArray("PIPESTATUS", []string{strconv.Itoa(status)})
	}
	return status
}

// runArgs runs a function, a builtin or a program, in that order of preference.
func (s *shell) runArgs(args []string, isLast bool) int {
	if function, found := s.functions[args[0]]; found {
		return s.call(function, args)
	}
	return s.runBuiltinOrProgram(args, isLast)
}

func (s *shell) runBuiltinOrProgram(args []string, isLast bool) int {
	if run := s.findBuiltin(args[0]); run != nil {
		return s.runBuiltin(run, args)
	}
	if isLast && !s.hasTraps() && len(s.substitutions) == 0 {
		return s.replaceProcess(args)
	}
	var child *kernel.Process
	err := s.withScriptFallback(args, func(args []string) (err error) {
		child, err = s.start(kernel.Command{Args: args, Env: s.environment()})
		return err
	})
	if err != nil {
		return s.failToExecute(args[0], err)
	}
	return s.waitInForeground(child)
}

// replaceProcess runs a program in the shell's own process. It returns only if that fails.
func (s *shell) replaceProcess(args []string) int {
	if level, err := strconv.Atoi(s.get("SHLVL")); err == nil && s.dialect == bash {
		s.assign("SHLVL", strconv.Itoa(level-1))
	}
	s.p.Env = s.environment()
	return s.failToExecute(args[0], s.withScriptFallback(args, s.p.Exec))
}

// withScriptFallback calls execute. If the kernel refuses the file because it has no #! line, a shell runs it.
func (s *shell) withScriptFallback(args []string, execute func(args []string) error) error {
	err := execute(args)
	if !errors.Is(err, kernel.ErrNotExecutable) {
		return err
	}
	file, err := s.p.LookPath(args[0], s.get("PATH"))
	if err != nil {
		return err
	}
	return execute(slices.Concat([]string{byDialect(s, "/bin/sh", "/bin/sh", "/bin/bash"), file}, args[1:]))
}

func (s *shell) failToExecute(name string, err error) int {
	if name == "" && s.dialect != bash {
		err = memfs.ErrPermission // they try to run a directory of $PATH
	}
	if info, statErr := s.p.Stat(name); s.dialect == bash && statErr == nil && info.IsDir() && strings.Contains(name, "/") {
		err = memfs.ErrIsDir
	}
	if s.dialect == bash && strings.Contains(name, "\r") && !strings.Contains(name, "/") {
		name = "$'" + strings.ReplaceAll(name, "\r", `\r`) + "'"
	}
	switch {
	case errors.Is(err, kernel.ErrTooManyProcesses):
		return s.failToFork()
	case !errors.Is(err, memfs.ErrNotExist) && !errors.Is(err, memfs.ErrNotDir):
		return s.complain(126, "%s: %v", name, err)
	case s.dialect != bash || s.builtinName == "exec":
		return s.complain(127, "%s: not found", name)
	case !strings.Contains(name, "/"):
		return s.complain(127, "%s: command not found", name)
	case s.p.Access(name, memfs.MayExecute) == nil:
		return s.complain(127, "%s: cannot execute: required file not found", name)
	}
	return s.complain(127, "%s: %v", name, err)
}

// A function is a shell function.
type function struct {
	body   *syntax.Stmt
	source *source
	size   int
}

func (s *shell) defineFunction(declaration *syntax.FuncDecl) {
	name := declaration.Name.Value
	size := len(s.source.text) + len(s.source.textOf(declaration))*bytesPerSourceByte
	s.keep(size - s.functions[name].size)
	s.functions[name] = function{body: declaration.Body, source: s.source, size: size}
	s.status = 0
}

func (s *shell) call(f function, args []string) int {
	params, source, loops, line, caller := s.params, s.source, s.loops, s.line, s.functionName
	s.keep(sizeOf(args[1:]))
	s.params, s.source, s.loops, s.functionName = args[1:], f.source, 0, args[0]
	s.scopes = append(s.scopes, map[string]variable{})

	s.runStatement(f.body, false)
	if s.jump == jumpReturn {
		s.jump = noJump
	}

	s.unhide(s.scopes[len(s.scopes)-1])
	s.scopes = s.scopes[:len(s.scopes)-1]
	s.keep(-sizeOf(s.params))
	s.params, s.source, s.loops, s.line, s.functionName = params, source, loops, line, caller
	return s.status
}

// findAlias returns the name of the alias that a command begins with.
func (s *shell) findAlias(command simpleCommand) (string, bool) {
	if len(command.words) == 0 || len(command.declared) > 0 {
		return "", false
	}
	name := command.words[0].Lit()
	_, found := s.source.aliases[name]
	return name, found
}

// runAlias parses a command again, with the alias replaced. The alias does not apply to its own text.
func (s *shell) runAlias(name string, command simpleCommand) int {
	var text []string
	for _, assignment := range command.assignments {
		text = append(text, s.source.textOf(assignment))
	}
	text = append(text, s.source.aliases[name])
	for _, word := range command.words[1:] {
		text = append(text, s.source.textOf(word))
	}
	aliases := s.aliases
	s.aliases = maps.Clone(s.source.aliases)
	delete(s.aliases, name)
	status := s.eval(strings.Join(text, " "))
	s.aliases = aliases
	return status
}

// runTimed runs "time COMMAND". That is a keyword in bash, and a program for ash.
func (s *shell) runTimed(clause *syntax.TimeClause) {
	if s.dialect != bash {
		s.eval(`\` + s.source.textOf(clause))
		return
	}
	if clause.Stmt == nil || clause.PosixFormat {
		s.notSimulated("%s", s.source.textOf(clause))
		return
	}
	started, usedBefore := time.Now(), s.p.Container.CPUTime()
	s.runStatement(clause.Stmt, false)
	s.p.Eprintf("\n")
	names := []string{"real", "user", "sys"}
	for i, length := range []time.Duration{time.Since(started), s.p.Container.CPUTime() - usedBefore, 0} {
		s.p.Eprintf("%s\t%dm%.3fs\n", names[i], length/time.Minute, (length % time.Minute).Seconds())
	}
}
