package text

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// exprOperators has the binary operators, from the lowest precedence to the highest.
var exprOperators = [][]string{{"|"}, {"&"}, {"<", "<=", "=", "==", "!=", ">=", ">"}, {"+", "-"}, {"*", "/", "%"}, {":"}}

const maxExprDepth = 100

// An evaluator computes an expression while it reads it. Every value is a string, which may look like a number.
type evaluator struct {
	*textio.Process
	args  []string // those that are left
	depth int
}

func expr(p *textio.Process) int {
	if len(p.Args) == 1 {
		return p.Fail(2, "too few arguments")
	}
	if len(p.Args) == 2 && p.Args[1] == "--help" {
		p.Decline("--help")
	}
	e := evaluator{Process: p, args: p.Args[1:]}
	result := e.binary(0)
	if len(e.args) > 0 {
		return p.Fail(2, "syntax error")
	}
	p.Println(result)
	if isNull(result) {
		return 1
	}
	return 0
}

func isNull(value string) bool { return value == "" || value == "0" }

func (e *evaluator) next() string {
	e.Work(textio.LineCost)
	if len(e.args) == 0 {
		e.Fatal(2, "syntax error")
	}
	arg := e.args[0]
	e.args = e.args[1:]
	return arg
}

func (e *evaluator) binary(level int) string {
	if level == len(exprOperators) {
		return e.operand()
	}
	left := e.binary(level + 1)
	for len(e.args) > 0 && slices.Contains(exprOperators[level], e.args[0]) {
		operator := e.next()
		left = e.apply(operator, left, e.binary(level+1))
	}
	return left
}

func (e *evaluator) operand() string {
	if e.depth++; e.depth > maxExprDepth {
		e.KillForLimit(maxExprDepth, "levels of nesting")
	}
	defer func() { e.depth-- }()
	switch arg := e.next(); arg {
	case "(":
		value := e.binary(0)
		if e.next() != ")" {
			e.Fatal(2, "syntax error")
		}
		return value
	case ")":
		e.Fatal(2, "syntax error")
		return ""
	case "quote":
		return e.next()
	case "length":
		return strconv.Itoa(len(e.operand()))
	case "match":
		return e.match(e.operand(), e.operand())
	case "index":
		text, wanted := e.operand(), e.operand()
		e.WorkOn(len(text)*len(wanted)/8, textio.CopyCost)
		length := textio.Span(text, func(c byte) bool { return strings.IndexByte(wanted, c) < 0 })
		return strconv.Itoa((length + 1) % (len(text) + 1))
	case "substr":
		return substring(e.operand(), e.operand(), e.operand())
	default:
		return arg
	}
}

func substring(text, startText, lengthText string) string {
	start, _ := strconv.Atoi(startText)
	length, _ := strconv.Atoi(lengthText)
	if start < 1 || start > len(text) || length < 1 {
		return ""
	}
	text = text[start-1:]
	return text[:min(length, len(text))]
}

func (e *evaluator) apply(operator, left, right string) string {
	switch operator {
	case "|":
		if isNull(left) {
			return right
		}
		return left
	case "&":
		if isNull(left) || isNull(right) {
			return "0"
		}
		return left
	case ":":
		return e.match(left, right)
	}

	x, leftErr := strconv.ParseInt(strings.TrimLeft(left, textio.Spaces), 10, 64)
	y, rightErr := strconv.ParseInt(strings.TrimLeft(right, textio.Spaces), 10, 64)
	areNumbers := leftErr == nil && rightErr == nil
	if strings.ContainsAny(operator, "<=>") {
		if areNumbers {
			return comparisonResult(operator, cmp.Compare(x, y))
		}
		return comparisonResult(operator, strings.Compare(left, right))
	}
	if !areNumbers {
		e.Fatal(2, "non-numeric argument")
	}
	return strconv.FormatInt(e.calculate(operator, x, y), 10)
}

func comparisonResult(operator string, order int) string {
	holds := strings.Contains(operator, []string{"<", "=", ">"}[order+1])
	if operator == "!=" {
		holds = order != 0
	}
	if holds {
		return "1"
	}
	return "0"
}

func (e *evaluator) calculate(operator string, x, y int64) int64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	}
	if y == 0 {
		e.Fatal(2, "division by zero")
	}
	if operator == "/" {
		return x / y
	}
	return x % y
}

// match matches a pattern at the start of a text. It returns the first group, or without a group the match's length.
func (e *evaluator) match(text, pattern string) string {
	expression, err := posixregexp.Compile(e.Process.Process, pattern, posixregexp.Basic)
	if posixregexp.IsNotSimulated(err) {
		e.Decline("with %v", err)
	}
	if err != nil {
		e.Fatal(2, "bad regex '%s': %v", pattern, err)
	}
	defer expression.Free()
	match := expression.Find(text, 0)
	found := match != nil && match[0] == 0
	switch {
	case expression.Groups() > 0 && found && match[2] >= 0:
		return text[match[2]:match[3]]
	case expression.Groups() > 0:
		return ""
	case found:
		return strconv.Itoa(match[1])
	}
	return "0"
}
