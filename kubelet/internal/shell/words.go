package shell

import (
	"io"
	"math/rand/v2"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// expansion has no way to read a directory, so * stays a star.
func (s *shell) expansion() *expand.Config {
	return &expand.Config{Env: variables{s}, CmdSubst: func(out io.Writer, c *syntax.CmdSubst) error {
		child := s.fork()
		child.out = metered{s, out}
		child.statementList(c.Stmts)
		return nil
	}}
}

func (s *shell) word(word *syntax.Word) string {
	text, err := expand.Literal(s.expansion(), word)
	s.check(err)
	return text
}

func (s *shell) fields(words []*syntax.Word) (fields []string) {
	for field, err := range expand.FieldsSeq(s.expansion(), words...) {
		s.check(err)
		fields = append(fields, field)
		if !s.spend(len(field)+1) || s.over() {
			break
		}
	}
	return fields
}

func (s *shell) check(err error) {
	if err != nil {
		s.status, s.jump = s.fail(2, "sh: %v", err), "exit"
	}
}

// spend counts bytes toward what one statement may expand to, and reports whether they were allowed.
func (s *shell) spend(bytes int) bool {
	s.expanded += bytes
	if s.expanded > 4*maxText {
		s.kill()
	}
	return s.alive.Err() == nil
}

// metered takes the output of $(...).
type metered struct {
	shell *shell
	out   io.Writer
}

func (m metered) Write(data []byte) (int, error) {
	if !m.shell.spend(len(data)) {
		return len(data), nil
	}
	return m.out.Write(data)
}

// variables shows a shell's variables to package expand.
type variables struct{ *shell }

func (v variables) Get(name string) expand.Variable {
	value, set := v.vars[name]
	switch {
	case name == "?":
		value, set = strconv.Itoa(v.status), true
	case name == "$" && v.pid1:
		value, set = "1", true
	case name == "$" || name == "!":
		value, set = "2", true
	case name == "RANDOM":
		value, set = strconv.Itoa(rand.IntN(32768)), true
	case !set && (name == "HOME" || strings.HasPrefix(name, "HOME ")): // for ~bob, which is otherwise looked up on the host
		value, set = "/root", true
	}
	if !set || !v.spend(len(value)) {
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (v variables) Set(name string, value expand.Variable) error {
	v.store(name, value.String())
	return nil
}

func (v variables) Each(func(string, expand.Variable) bool) {}
