package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// Many functions here have the parameter isLast. It says that the process has nothing to do after the command. A program
// can then replace the shell, and needs no new process. So in "sh -c 'nginx'" it is nginx that has PID 1 and gets SIGTERM.

func (s *shell) runList(list []*syntax.Stmt, isLast bool) {
	for i, statement := range list {
		s.runStatement(statement, isLast && i == len(list)-1)
	}
}

// runStatement runs a command with its "!", its "&" and its redirections. The exit code is left in s.status.
func (s *shell) runStatement(statement *syntax.Stmt, isLast bool) {
	if s.jump != noJump || s.options[optionNoExec] {
		return
	}
	s.p.Work(kernel.StatementCost)
	s.enter()
	heldBytes := s.heldBytes
	s.line = s.source.lineOf(statement.Pos())

	plain := *statement
	switch {
	case statement.Background:
		plain.Background = false
		s.startJob(&plain)
	case statement.Negated:
		plain.Negated = false
		if succeeded := s.succeeds(&plain); s.jump == noJump {
			s.status = exitCodeFor(!succeeded)
		}
	default:
		substitutions := len(s.substitutions)
		s.runRedirected(statement, isLast)
		s.endSubstitutions(substitutions)
		s.checkNotSimulated()
	}

	s.releaseTo(heldBytes)
	s.leave()
	s.runPendingTraps()
}

func exitCodeFor(success bool) int {
	if success {
		return 0
	}
	return 1
}

// succeeds runs a condition, and reports whether its exit code is 0.
func (s *shell) succeeds(condition ...*syntax.Stmt) bool {
	s.tests++
	s.runList(condition, false)
	s.tests--
	if s.jump == jumpNotSimulated {
		s.jump = noJump
		s.p.ForgetNotSimulated()
	}
	return s.status == 0 && s.jump == noJump
}

// setStatus records the exit code of a command that is not made of other statements, and applies "set -e" to it.
func (s *shell) setStatus(status int) {
	if s.isFailing() {
		return
	}
	s.status = status
	s.checkNotSimulated()
	if status == 0 || s.tests > 0 || s.jump != noJump {
		return
	}
	if action := s.traps[errorTrap]; action != "" && !s.inTrap && (len(s.scopes) == 0 || s.options[optionErrTrace]) {
		s.runTrap(action)
	}
	s.runPendingTraps()
	if s.options[optionErrExit] && s.jump == noJump {
		s.jump = jumpExit
	}
}

func (s *shell) runRedirected(statement *syntax.Stmt, isLast bool) {
	_, isCall := statement.Cmd.(*syntax.CallExpr)
	_, isList := statement.Cmd.(*syntax.BinaryCmd)
	if s.dialect == bash && s.pid == s.p.PID && (len(statement.Redirs) > 0 || (!isCall && !isList)) {
		isLast = false // bash replaces itself in fewer cases
	}
	if command, isSimple := s.asSimpleCommand(statement.Cmd); isSimple {
		s.setStatus(s.runSimpleCommand(command, statement.Redirs, isLast))
		return
	}
	saved, ok := s.redirect(statement.Redirs)
	if ok {
		s.runCompoundCommand(statement.Cmd, isLast)
	} else {
		s.setStatus(byDialect(s, 1, 2, 1))
	}
	s.restore(saved)
}

func (s *shell) runCompoundCommand(command syntax.Command, isLast bool) {
	switch command := command.(type) {
	case *syntax.Block:
		s.runList(command.Stmts, isLast)
	case *syntax.Subshell:
		if isLast && !s.hasTraps() {
			s.runList(command.Stmts, true)
		} else {
			s.setStatus(s.runSubshell(func(child *shell) { child.runList(command.Stmts, true) }))
		}
	case *syntax.BinaryCmd:
		if isPipe(command) {
			s.setStatus(s.runPipeline(command))
		} else if s.succeeds(command.X) == (command.Op == syntax.AndStmt) {
			s.runStatement(command.Y, isLast)
		}
	case *syntax.IfClause:
		s.runIf(command, isLast)
	case *syntax.WhileClause:
		s.runLoop(command.Do, func() bool { return s.succeeds(command.Cond...) != command.Until })
	case *syntax.ForClause:
		s.runFor(command)
	case *syntax.CaseClause:
		s.runCase(command, isLast)
	case *syntax.FuncDecl:
		s.defineFunction(command)
	case *syntax.TestClause:
		s.setStatus(s.runDoubleBrackets(command))
	case *syntax.ArithmCmd:
		s.runArithmeticCommand(command)
	case *syntax.TimeClause:
		s.runTimed(command)
	default:
		s.notSimulated("the shell command %q", s.source.textOf(command))
	}
}

func (s *shell) runIf(clause *syntax.IfClause, isLast bool) {
	for ; clause != nil; clause = clause.Else {
		isElse := len(clause.Cond) == 0
		if isElse || s.succeeds(clause.Cond...) {
			s.runList(clause.Then, isLast)
			return
		}
	}
	s.setStatus(0)
}

// runLoop runs a body for as long as next returns true.
func (s *shell) runLoop(body []*syntax.Stmt, next func() bool) {
	s.loops++
	status, heldBytes := 0, s.heldBytes
	for s.jump == noJump && !s.options[optionNoExec] {
		if !next() && s.jump == noJump {
			break
		}
		s.runList(body, false)
		status = s.status
		s.releaseTo(heldBytes)
		if s.jump != jumpBreak && s.jump != jumpContinue {
			continue
		}
		s.loopsToLeave--
		if s.loopsToLeave == 0 {
			isBreak := s.jump == jumpBreak
			s.jump = noJump
			if isBreak {
				break
			}
		}
	}
	s.loops--
	if s.jump == noJump {
		s.status = status
	}
}

func (s *shell) runFor(clause *syntax.ForClause) {
	if clause.Select {
		s.notSimulated("select")
		return
	}
	switch loop := clause.Loop.(type) {
	case *syntax.WordIter:
		items := s.params
		if loop.InPos.IsValid() {
			items = s.expandFields(loop.Items...)
		}
		s.runLoop(clause.Do, func() bool {
			if len(items) == 0 {
				return false
			}
			s.assign(loop.Name.Value, items[0])
			items = items[1:]
			return true
		})
	case *syntax.CStyleLoop:
		step := loop.Init
		s.runLoop(clause.Do, func() bool {
			s.evaluate(step)
			step = loop.Post
			return loop.Cond == nil || s.evaluate(loop.Cond) != 0
		})
	}
}

func (s *shell) runCase(clause *syntax.CaseClause, isLast bool) {
	word := s.expandString(clause.Word)
	hasRun, fallsThrough := false, false
	for _, item := range clause.Items {
		matches := fallsThrough
		for _, pattern := range item.Patterns {
			matches = matches || s.matches(s.expandPattern(pattern), word)
		}
		if !matches {
			continue
		}
		hasRun = len(item.Stmts) > 0
		s.runList(item.Stmts, isLast && item.Op == syntax.Break)
		if item.Op == syntax.Break {
			break
		}
		fallsThrough = item.Op == syntax.Fallthrough
	}
	if !hasRun {
		s.setStatus(0)
	}
}

// runArithmeticCommand runs bash's ((...)). For ash, that is a subshell in a subshell.
func (s *shell) runArithmeticCommand(command *syntax.ArithmCmd) {
	if s.dialect == bash {
		s.setStatus(exitCodeFor(s.evaluate(command.X) != 0))
		return
	}
	s.eval("( " + s.source.textOf(command)[1:])
}
