package awk

import (
	"cmp"
	"math"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// evaluate returns the value of an expression. That of nil is unset.
func (a *interpreter) evaluate(e expression) value {
	a.enter()
	result := a.compute(e)
	a.leave()
	if result.text != "" {
		a.WorkOn(len(result.text), textio.CopyCost) // for what the caller does with it
	}
	return result
}

func (a *interpreter) evaluateText(e expression) string { return a.toText(a.evaluate(e)) }

func (a *interpreter) evaluateAll(expressions []expression) []value {
	values := make([]value, len(expressions))
	for i, e := range expressions {
		values[i] = a.evaluate(e)
		a.temporary += fieldSize + len(values[i].text)
	}
	return values
}

func (a *interpreter) compute(e expression) value {
	switch e := e.(type) {
	case value:
		return e
	case *name, field, element:
		return a.load(a.locate(e))
	case list:
		if len(e) > 1 {
			a.fail("Possible syntax error")
		}
		return a.evaluate(e[0])
	case pattern:
		return boolean(a.compile(string(e)).Matches(a.record))
	case membership:
		key := a.key(e.subscripts)
		return boolean(a.array(e.array).elements[key] != nil)
	case unary:
		return applyUnary(e.operator, a.evaluate(e.operand))
	case binary:
		return a.computeBinary(e)
	case conditional:
		if a.evaluate(e.condition).isTrue() {
			return a.evaluate(e.then)
		}
		return a.evaluate(e.otherwise)
	case assignment:
		return a.computeAssignment(e)
	case call:
		if e.isBuiltin {
			return a.callBuiltin(e.name, e.arguments)
		}
		return a.callFunction(e)
	case getline:
		return a.getline(e)
	}
	return value{}
}

// A place is what can be assigned to: a variable, or else the field with an index.
type place struct {
	variable *variable
	field    int
}

func (a *interpreter) locate(e expression) place {
	switch e := e.(type) {
	case *name:
		return place{variable: a.variable(e)}
	case element:
		return place{variable: a.element(a.array(e.array), a.key(e.subscripts))}
	case field:
		index := a.evaluate(e.index).toInt()
		if index < 0 {
			a.fail("Access to negative field")
		}
		return place{field: index}
	}
	return place{variable: &variable{value: a.evaluate(e)}} // the result of sub(/a/, "b", "text") is lost
}

func (a *interpreter) load(p place) value {
	switch {
	case p.variable != nil:
		return p.variable.value
	case p.field == 0:
		return input(a.record)
	case p.field <= len(a.fields):
		return a.fields[p.field-1]
	}
	return value{}
}

func (a *interpreter) assign(p place, content value) {
	switch {
	case p.variable == a.global("NF"):
		a.resizeFields(max(content.toInt(), 0))
		a.joinFields()
	case p.variable != nil:
		a.store(p.variable, content)
	case p.field == 0:
		a.setRecord(a.toText(content))
	default:
		a.resizeFields(max(p.field, len(a.fields)))
		a.fields[p.field-1] = content
		a.joinFields()
	}
}

// key returns the key for the subscripts of an array.
func (a *interpreter) key(subscripts []expression) string {
	var key strings.Builder
	for i, subscript := range subscripts {
		if i > 0 {
			a.add(&key, a.globalText("SUBSEP"))
		}
		a.add(&key, a.evaluateText(subscript))
	}
	return key.String()
}

func (a *interpreter) computeAssignment(e assignment) value {
	result := a.evaluate(e.source)
	target := a.locate(e.target)
	if e.operator == "" {
		a.assign(target, result)
		return result
	}
	old := a.load(target).toNumber()
	result = number(a.calculate(e.operator, old, result.toNumber()))
	a.assign(target, result)
	if e.returnsOld {
		return number(old)
	}
	return result
}

func applyUnary(operator string, operand value) value {
	switch operator {
	case "!":
		return boolean(!operand.isTrue())
	case "-":
		return number(-operand.toNumber())
	}
	return number(operand.toNumber())
}

func (a *interpreter) computeBinary(e binary) value {
	left := a.evaluate(e.left)
	a.temporary += len(left.text) // the right side may assign to the variable that it came from
	switch e.operator {
	case "&&":
		return boolean(left.isTrue() && a.evaluate(e.right).isTrue())
	case "||":
		return boolean(left.isTrue() || a.evaluate(e.right).isTrue())
	case "~", "!~":
		return boolean(a.compile(a.patternOf(e.right)).Matches(a.toText(left)) == (e.operator == "~"))
	case "":
		first, second := a.toText(left), a.evaluateText(e.right)
		a.build(len(second))
		return text(first + second)
	case "<", "<=", "==", ">=", ">":
		order := a.compare(left, a.evaluate(e.right))
		return boolean(strings.IndexByte(e.operator, "<=>"[order+1]) >= 0)
	case "!=":
		return boolean(a.compare(left, a.evaluate(e.right)) != 0)
	}
	return number(a.calculate(e.operator, left.toNumber(), a.evaluate(e.right).toNumber()))
}

// compare compares two values as numbers if both are numeric, and otherwise as strings.
func (a *interpreter) compare(x, y value) int {
	if x.isNumeric() && y.isNumeric() {
		return cmp.Compare(x.toNumber(), y.toNumber())
	}
	if a.ignoresCase() {
		return strings.Compare(textio.ToLower(a.toText(x)), textio.ToLower(a.toText(y)))
	}
	return strings.Compare(a.toText(x), a.toText(y))
}

func (a *interpreter) ignoresCase() bool { return a.global("IGNORECASE").value.isTrue() }

func (a *interpreter) calculate(operator string, x, y float64) float64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "^":
		return math.Pow(x, y)
	}
	if y == 0 {
		a.fail("Division by zero")
	}
	if operator == "/" {
		return x / y
	}
	return math.Mod(x, y)
}

// callFunction calls a function of the program. Values are copied, and arrays are shared.
func (a *interpreter) callFunction(c call) value {
	callee := a.program.functions[c.name]
	if callee == nil {
		a.fail("Call to undefined function")
	}
	a.build(callee.parameters * variableSize)
	arguments := a.evaluateAll(c.arguments)
	locals := make([]*variable, callee.parameters)
	for i := range locals {
		locals[i] = &variable{}
		if i < len(arguments) {
			a.store(locals[i], arguments[i])
			if passed, isName := c.arguments[i].(*name); isName {
				locals[i].argument = a.array(passed)
			}
		}
	}

	callerLocals, callerTemporary := a.locals, a.temporary
	a.locals = locals
	var result value
	if a.execute(callee.body) == jumpReturn {
		result = a.returnValue
	}
	a.locals, a.temporary = callerLocals, callerTemporary+len(result.text)
	for _, local := range locals {
		a.store(local, value{})
		a.clearArray(local)
	}
	return result
}

// patternOf returns the regular expression that an operand stands for. That may also be a string.
func (a *interpreter) patternOf(e expression) string {
	if literal, isLiteral := e.(pattern); isLiteral {
		return string(literal)
	}
	return a.evaluateText(e)
}

type patternKey struct {
	source string
	flags  posixregexp.Flags
}

// maxPatterns is how many compiled expressions are kept for their next use.
const maxPatterns = 100

func (a *interpreter) compile(source string) *posixregexp.Regexp {
	key := patternKey{source, posixregexp.Extended}
	if a.ignoresCase() {
		key.flags |= posixregexp.FoldCase
	}
	if compiled := a.patterns[key]; compiled != nil {
		return compiled
	}
	if len(a.patterns) == maxPatterns {
		for _, old := range a.patterns {
			old.Free()
		}
		clear(a.patterns)
	}
	compiled, err := posixregexp.Compile(a.Process.Process, source, key.flags)
	if posixregexp.IsNotSimulated(err) {
		a.Decline("with %v", err)
	}
	if err != nil {
		a.Fatal(1, "bad regex '%s': %v", source, err)
	}
	a.patterns[key] = compiled
	return compiled
}
