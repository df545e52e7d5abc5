package awk

import "strings"

// execute runs a statement, and returns the jump that has ended it early, if any.
func (a *interpreter) execute(s statement) jump {
	a.enter()
	temporary := a.temporary
	result := a.dispatch(s)
	a.temporary = temporary
	a.leave()
	return result
}

func (a *interpreter) dispatch(s statement) jump {
	switch s := s.(type) {
	case located:
		a.line = s.line
		return a.dispatch(s.statement)
	case block:
		for _, inner := range s {
			if result := a.execute(inner); result != noJump {
				return result
			}
		}
	case expressionStatement:
		a.evaluate(s.expression)
	case printStatement:
		a.print(s)
	case ifStatement:
		if a.test(s.condition) {
			return a.execute(s.then)
		}
		return a.execute(s.otherwise)
	case loop:
		return a.runLoop(s)
	case forInLoop:
		return a.runForIn(s)
	case deleteStatement:
		if len(s.subscripts) == 0 {
			a.clearArray(a.array(s.array))
		} else {
			a.deleteElement(a.array(s.array), a.key(s.subscripts))
		}
	case exitStatement:
		if s.code != nil {
			a.exitCode = a.evaluate(s.code).toInt()
		}
		a.exit()
	case returnStatement:
		a.returnValue = a.evaluate(s.result)
		return jumpReturn
	case jump:
		return s
	}
	return noJump
}

// test evaluates a condition, and frees the strings that it has built.
func (a *interpreter) test(condition expression) bool {
	temporary := a.temporary
	result := a.evaluate(condition).isTrue()
	a.temporary = temporary
	return result
}

func (a *interpreter) runLoop(l loop) jump {
	a.execute(l.start)
	for skipsTest := l.testsLast; skipsTest || l.condition == nil || a.test(l.condition); skipsTest = false {
		if result, goesOn := a.runBody(l.body); !goesOn {
			return result
		}
		a.execute(l.step)
	}
	return noJump
}

func (a *interpreter) runForIn(l forInLoop) jump {
	for _, key := range a.keys(a.array(l.array)) {
		a.store(a.variable(l.key), input(key))
		if result, goesOn := a.runBody(l.body); !goesOn {
			return result
		}
	}
	return noJump
}

// runBody runs the body of a loop. If the loop must end, it also returns the jump that the loop ends with.
func (a *interpreter) runBody(body statement) (result jump, goesOn bool) {
	result = a.execute(body)
	if result == jumpBreak {
		return noJump, false
	}
	return result, result == noJump || result == jumpContinue
}

func (a *interpreter) print(s printStatement) {
	var output strings.Builder
	arguments := a.evaluateAll(s.arguments)
	switch {
	case s.isFormatted:
		a.add(&output, a.format(a.toText(arguments[0]), arguments[1:]))
	case len(arguments) == 0:
		a.add(&output, a.record)
	default:
		for i, argument := range arguments {
			if i > 0 {
				a.add(&output, a.globalText("OFS"))
			}
			a.add(&output, a.toTextWith(argument, "OFMT"))
		}
	}
	if !s.isFormatted {
		a.add(&output, a.globalText("ORS"))
	}
	if s.redirection == "" {
		a.Print(output.String())
	} else {
		a.writeStream(s.redirection, a.evaluateText(s.destination), output.String())
	}
}
