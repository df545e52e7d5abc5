package shell

import (
	"fmt"
	"io"
	"maps"
	"path"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// A shell is the state of one sh. A subshell or a job gets a copy.
type shell struct {
	*Process
	vars       map[string]string
	out        io.Writer
	status     int // $?
	depth      int
	expanded   int // bytes of variables used by the current statement
	background *sync.WaitGroup

	pid1    bool
	onTerm  string // the trap for SIGTERM
	errexit bool   // set -e
	testing bool   // within a condition, where set -e does not apply
	jump    string // "exit", "break" or "continue", while that is under way
}

func (s *shell) fork() *shell {
	child := *s
	child.vars, child.pid1, child.onTerm, child.background = maps.Clone(s.vars), false, "", new(sync.WaitGroup)
	return &child
}

func (s *shell) script(text string) int {
	parsed, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "sh")
	if err == nil && len(text) > maxText {
		err = fmt.Errorf("sh: a simulated script may have %d bytes", maxText)
	}
	if err != nil {
		return s.fail(2, "%v", err)
	}
	s.statementList(parsed.Stmts)
	return s.status
}

func (s *shell) over() bool { return s.jump != "" || s.alive.Err() != nil }

func (s *shell) statementList(list []*syntax.Stmt) {
	for _, statement := range list {
		if s.takeSignal(); s.over() {
			return
		}
		if statement.Background {
			s.startJob(statement)
		} else {
			s.statement(statement)
		}
	}
	s.takeSignal()
}

// takeSignal runs the trap. Like a real shell, it does so only between commands, and during "wait".
func (s *shell) takeSignal() {
	select {
	case <-s.trapped():
		trap := s.onTerm
		s.onTerm = ""
		s.script(trap)
	default:
	}
}

// trapped is closed when there is a signal to take.
func (s *shell) trapped() <-chan struct{} {
	if !s.pid1 || s.onTerm == "" || s.over() {
		return nil
	}
	return s.term
}

func (s *shell) startJob(statement *syntax.Stmt) {
	if s.jobs.Add(1) > maxJobs {
		s.kill()
		return
	}
	job := s.fork()
	if _, captured := job.out.(metered); captured {
		job.out = io.Discard // it may outlive the $(...) that it was started in
	}
	s.status = 0
	s.background.Go(func() {
		defer s.jobs.Add(-1)
		job.statement(statement)
	})
}

func (s *shell) statement(statement *syntax.Stmt) {
	if s.statements.Add(1)%maxBurst == 0 {
		s.sleep(100 * time.Millisecond)
	}
	defer func(out io.Writer) { s.out, s.depth = out, s.depth-1 }(s.out)
	if s.depth, s.expanded = s.depth+1, 0; s.depth > maxDepth {
		s.kill()
	}
	if s.over() {
		return
	}
	for _, redirection := range statement.Redirs {
		s.redirect(redirection)
	}
	s.command(statement.Cmd)
	if _, simple := statement.Cmd.(*syntax.CallExpr); statement.Negated {
		s.status = statusOf(s.status != 0)
	} else if simple && s.status != 0 && s.errexit && !s.testing {
		s.jump = "exit"
	}
}

// redirect sends standard output to a file. There is no standard input, and errors go where output goes.
func (s *shell) redirect(r *syntax.Redirect) {
	if r.Op != syntax.RdrOut && r.Op != syntax.AppOut || r.N != nil && r.N.Value != "1" {
		return
	}
	name := path.Join("/", s.word(r.Word))
	if r.Op == syntax.RdrOut {
		s.writeFile(name, "")
	}
	s.out = file{s.Process, name}
}

func (s *shell) command(command syntax.Command) {
	switch c := command.(type) {
	case nil:
		s.status = 0
	case *syntax.CallExpr:
		s.call(c)
	case *syntax.Block:
		s.statementList(c.Stmts)
	case *syntax.Subshell:
		child := s.fork()
		child.statementList(c.Stmts)
		s.status = child.status
	case *syntax.BinaryCmd:
		if ok := s.holds(c.X); c.Op == syntax.Pipe || ok == (c.Op == syntax.AndStmt) { // nothing flows through a pipe
			s.statement(c.Y)
		}
	case *syntax.IfClause:
		for c != nil && len(c.Cond) > 0 && !s.holds(c.Cond...) {
			c = c.Else
		}
		if c != nil {
			s.statementList(c.Then)
		} else if !s.over() {
			s.status = 0
		}
	case *syntax.WhileClause:
		for s.holds(c.Cond...) != c.Until && s.loopBody(c.Do) {
			continue
		}
		if !s.over() {
			s.status = 0
		}
	case *syntax.ForClause:
		each := c.Loop.(*syntax.WordIter) // POSIX has no other kind
		for _, item := range s.fields(each.Items) {
			if s.store(s.vars, each.Name.Value, item); !s.loopBody(c.Do) {
				break
			}
		}
	default:
		s.status, s.jump = s.fail(2, "sh: line %d: the simulator knows no functions and no case", command.Pos().Line()), "exit"
	}
}

func (s *shell) holds(condition ...*syntax.Stmt) bool {
	defer func(was bool) { s.testing = was }(s.testing)
	s.testing = true
	s.statementList(condition)
	return s.status == 0
}

// loopBody reports whether the loop goes on.
func (s *shell) loopBody(body []*syntax.Stmt) bool {
	s.statementList(body)
	jump := s.jump
	if jump != "exit" {
		s.jump = ""
	}
	return jump != "break" && !s.over()
}

func (s *shell) call(c *syntax.CallExpr) {
	args := s.fields(c.Args)
	for _, assignment := range c.Assigns {
		s.store(s.vars, assignment.Name.Value, s.word(assignment.Value))
	}
	switch {
	case s.over():
	case len(args) == 0:
		s.status = 0
	default:
		s.status = s.run(args)
	}
}

func (s *shell) fail(status int, format string, args ...any) int {
	_, _ = fmt.Fprintf(s.Out, format+"\n", args...)
	return status
}

func statusOf(ok bool) int {
	if ok {
		return 0
	}
	return 1
}
