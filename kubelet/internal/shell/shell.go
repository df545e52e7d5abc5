package shell

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// A shell is the state of one sh. A subshell or a job gets a copy.
type shell struct {
	*Container
	alive      context.Context
	kill       context.CancelFunc // ends the whole process
	vars       map[string]string
	dir        string
	in         *input
	out, err   io.Writer
	status     int // $?
	depth      int
	expanded   int // bytes of variables used by the current statement
	background *sync.WaitGroup

	main    bool // whether it comes from the container's own command, and not from an exec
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

// store sets a variable, within the limits.
func (s *shell) store(name, value string) {
	s.vars[name] = value
	if len(name)+len(value) > maxText || len(s.vars) > maxNames+len(s.Env) {
		s.kill()
	}
}

// pace counts work, and rests now and then, so that a busy loop costs the host little.
func (s *shell) pace(work int) {
	if done := s.work.Add(int64(work)); done/maxBurst != (done-int64(work))/maxBurst {
		s.sleep(100 * time.Millisecond)
	}
}

func parse(script string) (*syntax.File, error) {
	if len(script) > maxText {
		return nil, fmt.Errorf("sh: a simulated script may have %d bytes", maxText)
	}
	return syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), "sh")
}

func (s *shell) script(text string) int {
	parsed, err := parse(text)
	if err != nil {
		s.status = s.fail(2, "%v", err)
	} else {
		s.statementList(parsed.Stmts)
	}
	return s.status
}

func (s *shell) over() bool { return s.jump != "" || s.alive.Err() != nil }

func (s *shell) statementList(list []*syntax.Stmt) {
	for _, statement := range list {
		s.takeSignal()
		if s.over() {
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
	job := s.fork()
	job.in, s.status = inputOf(nil), 0
	for _, stream := range []*io.Writer{&job.out, &job.err} {
		if _, captured := (*stream).(metered); captured {
			*stream = io.Discard // it may outlive the $(...) that it was started in
		}
	}
	s.beside(s.background, func() { job.statement(statement) })
}

func (s *shell) beside(group *sync.WaitGroup, do func()) {
	if s.jobs.Add(1) > maxJobs {
		s.jobs.Add(-1)
		s.kill()
		return
	}
	group.Go(func() {
		defer s.jobs.Add(-1)
		do()
	})
}

func (s *shell) pipeline(from, to *syntax.Stmt) {
	reading, stopReading := context.WithCancel(s.alive)
	writer, reader := s.fork(), s.fork()
	in, into := newPipe(reading.Done())
	writer.out, reader.in, writer.testing = into, in, true
	if _, captured := writer.err.(metered); captured {
		writer.err = into // only one at a time may write there
	}
	var writing sync.WaitGroup
	s.beside(&writing, func() {
		writer.statement(from)
		into.send(nil)
	})
	reader.statement(to)
	stopReading()
	writing.Wait()
	s.status = reader.status
}

func (s *shell) statement(statement *syntax.Stmt) {
	s.pace(1)
	defer func(in *input, out, err io.Writer) { s.in, s.out, s.err, s.depth = in, out, err, s.depth-1 }(s.in, s.out, s.err)
	s.depth, s.expanded = s.depth+1, 0
	if s.depth > maxDepth {
		s.kill()
	}
	if s.over() {
		return
	}
	if slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return !s.redirect(r) }) {
		s.status = 1
	} else {
		s.command(statement.Cmd)
	}
	if _, simple := statement.Cmd.(*syntax.CallExpr); statement.Negated {
		s.status = statusOf(s.status != 0)
	} else if simple && s.status != 0 && s.errexit && !s.testing {
		s.jump = "exit"
	}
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
		if c.Op == syntax.Pipe {
			s.pipeline(c.X, c.Y)
		} else if s.holds(c.X) == (c.Op == syntax.AndStmt) {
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
			s.store(each.Name.Value, item)
			if !s.loopBody(c.Do) {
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
		s.store(assignment.Name.Value, s.word(assignment.Value))
	}
	switch {
	case s.over():
	case len(args) == 0:
		s.status = 0
	default:
		s.status = s.run(args)
	}
}

func statusOf(ok bool) int {
	if ok {
		return 0
	}
	return 1
}
