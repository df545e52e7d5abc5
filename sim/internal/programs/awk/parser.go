package awk

import "slices"

// A parser builds the syntax tree by recursive descent. It ends the process at the first error.
type parser struct {
	*interpreter
	tokens []token // those that are left

	inFunction bool
	parameters []string
	loops      int  // how many enclose the current statement
	inPrint    bool // whether > and | would redirect the output
}

func parse(a *interpreter, source string) *program {
	p := parser{interpreter: a, tokens: tokenize(a, source)}
	result := &program{functions: map[string]*function{}}
	for p.skipAll("\n", ";"); p.peek().kind != endToken; p.skipAll("\n", ";") {
		switch {
		case p.accept("BEGIN"):
			result.begin = append(result.begin, p.parseBlock())
		case p.accept("END"):
			result.end = append(result.end, p.parseBlock())
		case p.accept("function") || p.accept("func"):
			functionName := p.expectKind(functionToken, nameToken).text
			result.functions[functionName] = p.parseFunction()
		default:
			result.rules = append(result.rules, p.parseRule())
		}
	}
	return result
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	next := p.peek()
	if next.kind == endToken {
		p.failHere()
	}
	p.tokens = p.tokens[1:]
	return next
}

func (p *parser) failHere() {
	p.line = p.peek().line
	p.fail("Unexpected token")
}

// at reports whether the next token is one of some symbols.
func (p *parser) at(symbols ...string) bool {
	return p.peek().kind == symbolToken && slices.Contains(symbols, p.peek().text)
}

func (p *parser) accept(symbol string) bool {
	found := p.at(symbol)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.failHere()
	}
}

func (p *parser) expectKind(kinds ...tokenKind) token {
	if !slices.Contains(kinds, p.peek().kind) {
		p.failHere()
	}
	return p.next()
}

func (p *parser) skipAll(symbols ...string) {
	for p.at(symbols...) {
		p.next()
	}
}

func (p *parser) atStatementEnd() bool { return p.at(";", "\n", "}") || p.peek().kind == endToken }

func (p *parser) parseFunction() *function {
	p.expect("(")
	for !p.accept(")") {
		if len(p.parameters) > 0 {
			p.expect(",")
			p.skipAll("\n")
		}
		p.parameters = append(p.parameters, p.expectKind(nameToken).text)
	}
	p.skipAll("\n")
	p.inFunction = true
	result := &function{parameters: len(p.parameters), body: p.parseBlock()}
	p.inFunction, p.parameters = false, nil
	return result
}

func (p *parser) parseRule() *rule {
	result := &rule{line: p.peek().line, action: printStatement{}}
	if !p.at("{") {
		result.pattern = p.parseExpression()
		if p.accept(",") {
			p.skipAll("\n")
			result.rangeEnd = p.parseExpression()
		}
	}
	if p.at("{") {
		result.action = p.parseBlock()
	} else if !p.atStatementEnd() {
		p.failHere()
	}
	return result
}

func (p *parser) parseBlock() block {
	p.expect("{")
	var result block
	for p.skipAll("\n", ";"); !p.accept("}"); p.skipAll("\n", ";") {
		result = append(result, p.parseStatement())
	}
	return result
}

func (p *parser) parseStatement() statement {
	p.enter()
	defer p.leave()
	p.skipAll("\n")
	result := located{line: p.peek().line}
	switch {
	case p.accept(";"):
	case p.at("{"):
		result.statement = p.parseBlock()
	case p.accept("if"):
		result.statement = p.parseIf()
	case p.accept("while"):
		result.statement = loop{condition: p.parseCondition(), body: p.parseLoopBody()}
	case p.accept("do"):
		body := p.parseLoopBody()
		p.skipAll("\n", ";")
		p.expect("while")
		result.statement = loop{body: body, condition: p.parseCondition(), testsLast: true}
	case p.accept("for"):
		result.statement = p.parseFor()
	default:
		result.statement = p.parseSimpleStatement()
		if !p.atStatementEnd() {
			p.failHere()
		}
	}
	return result
}

func (p *parser) parseCondition() expression {
	p.expect("(")
	condition := p.parseExpression()
	p.expect(")")
	return condition
}

func (p *parser) parseIf() statement {
	result := ifStatement{condition: p.parseCondition(), then: p.parseStatement()}
	afterThen := p.tokens
	if p.skipAll("\n", ";"); p.accept("else") {
		result.otherwise = p.parseStatement()
	} else {
		p.tokens = afterThen
	}
	return result
}

func (p *parser) parseLoopBody() statement {
	p.loops++
	defer func() { p.loops-- }()
	return p.parseStatement()
}

func (p *parser) parseFor() statement {
	p.expect("(")
	if p.peek().kind == nameToken && p.tokens[1].kind == symbolToken && p.tokens[1].text == "in" {
		key := p.parseName()
		p.expect("in")
		array := p.parseName()
		p.expect(")")
		return forInLoop{key: key, array: array, body: p.parseLoopBody()}
	}
	var result loop
	if !p.at(";") {
		result.start = p.parseSimpleStatement()
	}
	p.expect(";")
	if p.skipAll("\n"); !p.at(";") {
		result.condition = p.parseExpression()
	}
	p.expect(";")
	if p.skipAll("\n"); !p.at(")") {
		result.step = p.parseSimpleStatement()
	}
	p.expect(")")
	result.body = p.parseLoopBody()
	return result
}

// parseSimpleStatement parses a statement that contains no other.
func (p *parser) parseSimpleStatement() statement {
	p.line = p.peek().line
	switch {
	case p.at("print", "printf"):
		return p.parsePrint()
	case p.at("break", "continue") && p.loops == 0:
		p.fail("'" + p.peek().text + "' not in a loop")
	case p.at("next", "nextfile") && p.inFunction:
		p.Decline("with %s in a function", p.peek().text)
	case p.accept("break"):
		return jumpBreak
	case p.accept("continue"):
		return jumpContinue
	case p.accept("next"):
		return jumpNext
	case p.accept("nextfile"):
		return jumpNextFile
	case p.accept("exit"):
		return exitStatement{p.parseOptionalExpression()}
	case p.accept("return"):
		return returnStatement{p.parseOptionalExpression()}
	case p.accept("delete"):
		result := deleteStatement{array: p.parseName()}
		if p.accept("[") {
			result.subscripts = p.parseListUntil("]")
		}
		return result
	}
	return expressionStatement{p.parseExpression()}
}

func (p *parser) parseOptionalExpression() expression {
	if p.atStatementEnd() {
		return nil
	}
	return p.parseExpression()
}

func (p *parser) parsePrint() statement {
	result := printStatement{isFormatted: p.next().text == "printf"}
	p.inPrint = true
	if !p.atStatementEnd() && !p.at(">", ">>", "|") {
		result.arguments = p.parseList()
		if inParentheses, isList := result.arguments[0].(list); isList && len(result.arguments) == 1 {
			result.arguments = inParentheses
		}
	} else if result.isFormatted {
		p.fail("Empty sequence")
	}
	if p.at(">", ">>", "|") {
		result.redirection = p.next().text
		result.destination = p.parseExpression()
	}
	p.inPrint = false
	return result
}
