package shell

import (
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"
)

// runDoubleBrackets runs [[ ... ]]. In bash its words are not split. In ash it is a builtin that gets them like any other.
func (s *shell) runDoubleBrackets(clause *syntax.TestClause) int {
	if s.dialect == bash {
		c := &condition{shell: s}
		return c.exitCode(c.holds(clause.X))
	}
	args := slices.Concat([]string{"[["}, s.testArguments(clause.X), []string{"]]"})
	if s.jump != noJump {
		return s.status
	}
	return s.runBuiltin((*shell).test, args)
}

func (s *shell) testArguments(expression syntax.TestExpr) []string {
	switch e := expression.(type) {
	case *syntax.UnaryTest:
		return append([]string{e.Op.String()}, s.testArguments(e.X)...)
	case *syntax.BinaryTest:
		if e.Op == syntax.TsBefore || e.Op == syntax.TsAfter {
			s.notSimulated("%s in the [[ of sh", e.Op)
		}
		return slices.Concat(s.testArguments(e.X), []string{e.Op.String()}, s.testArguments(e.Y))
	case *syntax.Word:
		return s.expandFields(e)
	}
	return nil
}

func (c *condition) holds(expression syntax.TestExpr) bool {
	s := c.shell
	word := func(operand syntax.TestExpr) *syntax.Word {
		word, _ := operand.(*syntax.Word)
		return word
	}
	switch e := expression.(type) {
	case *syntax.ParenTest:
		return c.holds(e.X)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return !c.holds(e.X)
		}
		return c.unary(e.Op.String(), s.expandString(word(e.X)))
	case *syntax.BinaryTest:
		switch e.Op {
		case syntax.AndTest:
			return c.holds(e.X) && c.holds(e.Y)
		case syntax.OrTest:
			return c.holds(e.X) || c.holds(e.Y)
		}
		return c.compareWords(s.expandString(word(e.X)), e.Op.String(), s.expandWord(word(e.Y), unquoted))
	}
	return s.expandString(word(expression)) != ""
}

func (c *condition) compareWords(left, operator string, right []piece) bool {
	s := c.shell
	switch operator {
	case "=", "==", "!=":
		return s.matches(patternOf(right), left) == (operator != "!=")
	case "=~":
		return c.matchesRegexp(left, right)
	case "-eq", "-ne", "-lt", "-le", "-gt", "-ge":
		return compare(operator, s.evaluateText(left), s.evaluateText(textOf(right)))
	}
	return c.binary(left, operator, textOf(right))
}

// matchesRegexp is =~. In bash, what is quoted matches only itself, and the groups go into $BASH_REMATCH.
func (c *condition) matchesRegexp(text string, pieces []piece) bool {
	s := c.shell
	for i := range pieces {
		if pieces[i].kind == quoted {
			pieces[i].text = regexp.QuoteMeta(pieces[i].text)
		}
	}
	expression := textOf(pieces)
	compiled, err := posixregexp.Compile(s.p, expression, posixregexp.Extended)
	if posixregexp.IsNotSimulated(err) {
		s.notSimulated("%v", err)
	}
	if err != nil {
		c.failed = true
		return false
	}
	defer compiled.Free()
	var groups []string
	for bounds := range slices.Chunk(compiled.Find(text, 0), 2) {
		groups = append(groups, text[max(bounds[0], 0):max(bounds[1], 0)])
	}
	if s.dialect == bash {
		s.setArray("BASH_REMATCH", groups)
	}
	return groups != nil
}
