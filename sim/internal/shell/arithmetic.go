package shell

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// An arithmetic expression is first expanded as a text, and only then parsed. So with x="1+2", $(($x*3)) is 7.

// evaluate returns the value of $((...)). No expression has the value 0.
func (s *shell) evaluate(expression syntax.ArithmExpr) int64 {
	return s.evaluateText(s.arithmeticText(expression))
}

// arithmeticText turns a syntax tree back into text, with its words expanded.
func (s *shell) arithmeticText(expression syntax.ArithmExpr) string {
	switch e := expression.(type) {
	case *syntax.Word:
		text, isUnparsed := strings.CutPrefix(textOf(s.expandParts(e.Parts, unquoted)), unparsedMark)
		if _, isQuoted := e.Parts[0].(*syntax.DblQuoted); isQuoted && !isUnparsed && s.dialect != bash {
			return `"` + text + `"` // only bash removes the quotes
		}
		return text
	case *syntax.ParenArithm:
		return "(" + s.arithmeticText(e.X) + ")"
	case *syntax.UnaryArithm:
		if e.Post {
			return s.arithmeticText(e.X) + e.Op.String()
		}
		return e.Op.String() + s.operandText(e.X)
	case *syntax.BinaryArithm:
		text := s.arithmeticText(e.X) + e.Op.String() + s.operandText(e.Y)
		s.work(len(text))
		return text
	}
	return ""
}

// operandText keeps the sign of an operand apart from the operator before it.
func (s *shell) operandText(operand syntax.ArithmExpr) string {
	text := s.arithmeticText(operand)
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return " " + text
	}
	return text
}

func (s *shell) evaluateText(text string) int64 {
	if strings.TrimSpace(text) == "" || s.jump != noJump {
		return 0
	}
	s.work(50 * len(text))
	c := &calculator{shell: s, text: text, rest: text}
	value := c.list()
	if strings.TrimSpace(c.rest) != "" {
		c.failSyntax()
	}
	return value
}

// A calculator evaluates an expression while it parses it.
type calculator struct {
	shell      *shell
	text, rest string
	isSkipping bool // in the operand that &&, || or ?: does not evaluate
}

// binaryOperators is ordered by precedence, with the lowest first.
var binaryOperators = [][]string{
	{"||"}, {"&&"}, {"|"}, {"^"}, {"&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}, {"**"},
}

var assignmentOperators = []string{"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}

func (c *calculator) fail(forAsh, forDash, forBash string) {
	s := c.shell
	s.abort(byDialect(s, 2, 2, 1), "%s", byDialect(s, forAsh, `arithmetic expression: `+forDash+`: "`+c.text+`"`, c.text+": "+forBash))
	c.rest = ""
}

func (c *calculator) failSyntax() {
	c.fail("arithmetic syntax error", "expecting primary", `syntax error in expression (error token is "`+c.rest+`")`)
}

// peek returns the next operator, or the next character.
func (c *calculator) peek() string {
	c.rest = strings.TrimLeft(c.rest, defaultIFS)
	for length := min(3, len(c.rest)); length > 1; length-- {
		next := c.rest[:length]
		if slices.Contains(assignmentOperators, next) || precedenceOf(next) >= 0 {
			return next
		}
	}
	return c.rest[:min(1, len(c.rest))]
}

func precedenceOf(operator string) int {
	return slices.IndexFunc(binaryOperators, func(level []string) bool { return slices.Contains(level, operator) })
}

func (c *calculator) accept(operator string) bool {
	found := c.peek() == operator
	if found {
		c.rest = c.rest[len(operator):]
	}
	return found
}

func (c *calculator) expect(operator string) {
	if !c.accept(operator) {
		c.failSyntax()
	}
}

// list evaluates expressions that are separated by commas.
func (c *calculator) list() int64 {
	value := c.assignment()
	for c.shell.dialect != dash && c.accept(",") {
		value = c.assignment()
	}
	return value
}

func (c *calculator) assignment() int64 {
	c.shell.enter()
	defer c.shell.leave()
	start := c.rest
	name := c.word()
	operator := c.peek()
	if !isName(name) || !slices.Contains(assignmentOperators, operator) {
		c.rest = start
		return c.conditional()
	}
	c.accept(operator)
	value := c.assignment()
	if operator != "=" {
		value = c.apply(strings.TrimSuffix(operator, "="), c.load(name), value)
	}
	return c.store(name, value)
}

func (c *calculator) conditional() int64 {
	condition := c.binary(0)
	if !c.accept("?") {
		return condition
	}
	ifTrue := c.skipIf(condition == 0, c.list)
	c.expect(":")
	ifFalse := c.skipIf(condition != 0, c.assignment)
	if condition != 0 {
		return ifTrue
	}
	return ifFalse
}

func (c *calculator) skipIf(skips bool, operand func() int64) int64 {
	wasSkipping := c.isSkipping
	c.isSkipping = wasSkipping || skips
	value := operand()
	c.isSkipping = wasSkipping
	return value
}

// binary evaluates operators that have at least a given precedence.
func (c *calculator) binary(lowest int) int64 {
	c.shell.enter()
	defer c.shell.leave()
	left := c.unary()
	for precedenceOf(c.peek()) >= lowest {
		operator := c.peek()
		c.accept(operator)
		next := min(precedenceOf(operator)+1, precedenceOf("**")) // only ** groups from the right
		isDecided := (operator == "&&" && left == 0) || (operator == "||" && left != 0)
		left = c.apply(operator, left, c.skipIf(isDecided, func() int64 { return c.binary(next) }))
	}
	return left
}

func (c *calculator) unary() int64 {
	c.shell.enter()
	defer c.shell.leave()
	start := c.rest
	if step := c.increment(); step != 0 {
		if name := c.word(); isName(name) {
			return c.store(name, c.load(name)+step)
		}
		c.rest = start
	}
	switch {
	case c.accept("-"):
		return -c.unary()
	case c.accept("+"):
		return c.unary()
	case c.accept("~"):
		return ^c.unary()
	case c.accept("!"):
		return truth(c.unary() == 0)
	case c.accept("("):
		value := c.list()
		c.expect(")")
		return value
	}
	word := c.word()
	if !isName(word) {
		return c.number(word)
	}
	value := c.load(word)
	if step := c.increment(); step != 0 {
		c.store(word, value+step)
	}
	return value
}

// increment takes ++ or --, which dash does not have, and returns 1 or -1. Otherwise it returns 0.
func (c *calculator) increment() int64 {
	sign := c.peek()
	if c.shell.dialect == dash || (sign != "+" && sign != "-") || !strings.HasPrefix(c.rest, sign+sign) {
		return 0
	}
	c.rest = c.rest[2:]
	return c.apply(sign, 0, 1)
}

// word takes a number, a name, or an element of an array.
func (c *calculator) word() string {
	c.peek()
	rest := strings.TrimLeft(c.rest, nameCharacters+"#")
	if c.shell.dialect == bash && strings.HasPrefix(rest, "[") {
		_, rest, _ = strings.Cut(rest, "]")
	}
	word := c.rest[:len(c.rest)-len(rest)]
	c.rest = rest
	return word
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

func isName(word string) bool {
	name, _, _ := cutSubscript(word)
	return syntax.ValidName(name)
}

// number parses 10, 010, 0x10 or 2#10. One that is too large wraps around.
func (c *calculator) number(word string) int64 {
	base, digits := 10, strings.ToLower(word)
	if prefix, rest, hasBase := strings.Cut(digits, "#"); hasBase && c.shell.dialect != dash {
		base, _ = strconv.Atoi(prefix)
		digits = rest
	} else if rest, isHex := strings.CutPrefix(digits, "0x"); isHex {
		base, digits = 16, rest
	} else if strings.HasPrefix(digits, "0") {
		base = 8
	}
	if _, err := strconv.ParseUint(digits, base, 64); base == 0 || (err != nil && !errors.Is(err, strconv.ErrRange)) {
		c.rest = word + c.rest
		c.failSyntax()
		return 0
	}
	var value int64
	for _, digit := range digits {
		value = value*int64(base) + int64(strings.IndexRune("0123456789abcdefghijklmnopqrstuvwxyz", digit))
	}
	return value
}

// load returns the value of a variable, which may itself be an expression.
func (c *calculator) load(word string) int64 {
	s := c.shell
	if c.isSkipping {
		return 0
	}
	name, subscript, _ := cutSubscript(word)
	text := s.get(name)
	if subscript != "" {
		text = s.join(s.elementsOf(name, subscript))
	}
	if _, err := strconv.ParseInt(strings.TrimSpace(text), 0, 64); err != nil && text != "" && s.dialect == dash {
		s.abort(2, "Illegal number: %s", text)
	}
	if text == name {
		c.fail("expression recursion loop detected", "", "expression recursion level exceeded")
	}
	return s.evaluateText(text)
}

func (c *calculator) store(word string, value int64) int64 {
	s := c.shell
	name, subscript, isElement := cutSubscript(word)
	switch {
	case c.isSkipping:
	case isElement:
		s.setElement(name, s.keyFor(name, subscript), strconv.FormatInt(value, 10))
	default:
		s.assign(name, strconv.FormatInt(value, 10))
	}
	return value
}
