package awk

import (
	"slices"
	"strings"
)

// The precedences of the binary operators, from the lowest to the highest.
const (
	notBinary = iota
	orPrecedence
	andPrecedence
	inPrecedence
	matchPrecedence
	comparisonPrecedence
	pipePrecedence
	concatenationPrecedence
	sumPrecedence
	productPrecedence
	powerPrecedence
)

func (p *parser) parseList() []expression {
	result := []expression{p.parseExpression()}
	for p.accept(",") {
		p.skipAll("\n")
		result = append(result, p.parseExpression())
	}
	return result
}

// parseListUntil parses a list with its closing bracket. Between brackets, > always compares.
func (p *parser) parseListUntil(bracket string) []expression {
	wasInPrint := p.inPrint
	p.inPrint = false
	result := p.parseList()
	p.expect(bracket)
	p.inPrint = wasInPrint
	return result
}

func (p *parser) parseExpression() expression {
	p.enter()
	defer p.leave()
	condition := p.parseBinary(orPrecedence)
	if !p.accept("?") {
		return condition
	}
	p.skipAll("\n")
	then := p.parseExpression()
	p.expect(":")
	p.skipAll("\n")
	return conditional{condition, then, p.parseExpression()}
}

// precedence returns that of the operator that comes next. Two operands without an operator are concatenated.
func (p *parser) precedence() int {
	switch {
	case p.inPrint && p.at(">", "|"):
		return notBinary
	case p.at("||"):
		return orPrecedence
	case p.at("&&"):
		return andPrecedence
	case p.at("in"):
		return inPrecedence
	case p.at("~", "!~"):
		return matchPrecedence
	case p.at("<", "<=", "==", "!=", ">=", ">"):
		return comparisonPrecedence
	case p.at("|"):
		return pipePrecedence
	case p.at("+", "-"):
		return sumPrecedence
	case p.at("*", "/", "%"):
		return productPrecedence
	case p.at("^"):
		return powerPrecedence
	case p.at("$", "(", "!", "++", "--") || (p.peek().kind != symbolToken && p.peek().kind != endToken):
		return concatenationPrecedence
	}
	return notBinary
}

// parseBinary parses operands that are joined by operators of at least some precedence.
func (p *parser) parseBinary(lowest int) expression {
	p.enter()
	defer p.leave()
	left := p.parseUnary()
	for precedence := p.precedence(); precedence >= lowest; precedence = p.precedence() {
		if precedence == concatenationPrecedence {
			left = binary{"", left, p.parseBinary(precedence + 1)}
			continue
		}
		operator := p.next().text
		switch precedence {
		case inPrecedence:
			subscripts, isList := left.(list)
			if !isList {
				subscripts = list{left}
			}
			left = membership{element{p.parseName(), subscripts}}
		case pipePrecedence:
			p.expect("getline")
			left = getline{target: p.parseGetlineTarget(), redirection: "|", source: left}
		case powerPrecedence: // 2^3^2 is 2^(3^2)
			left = binary{operator, left, p.parseBinary(precedence)}
		default:
			p.skipAll("\n")
			left = binary{operator, left, p.parseBinary(precedence + 1)}
		}
	}
	return left
}

// parseUnary parses an operand. An assignment counts as one, because "a && b = 1" assigns to b.
func (p *parser) parseUnary() expression {
	if p.at("!", "-", "+") {
		return unary{p.next().text, p.parseBinary(powerPrecedence)}
	}
	operand := p.parsePrimary()
	switch {
	case !isAssignable(operand):
		return operand
	case p.at("++", "--"):
		return assignment{operator: p.next().text[:1], target: operand, source: number(1), returnsOld: true}
	case p.at("=", "+=", "-=", "*=", "/=", "%=", "^="):
		operator := strings.TrimSuffix(p.next().text, "=")
		p.skipAll("\n")
		return assignment{operator: operator, target: operand, source: p.parseExpression()}
	}
	return operand
}

func isAssignable(e expression) bool {
	switch e.(type) {
	case *name, field, element:
		return true
	}
	return false
}

func (p *parser) parsePrimary() expression {
	p.enter()
	defer p.leave()
	switch p.peek().kind {
	case numberToken:
		return number(p.next().number)
	case stringToken:
		return text(p.next().text)
	case patternToken:
		p.compile(p.peek().text) // an error shows before the program runs
		return pattern(p.next().text)
	case functionToken, builtinToken:
		return p.parseCall()
	case nameToken:
		variable := p.parseName()
		if p.accept("[") {
			return element{variable, p.parseListUntil("]")}
		}
		return variable
	}

	switch {
	case p.accept("$"):
		if p.at("-", "+", "!") {
			return field{unary{p.next().text, p.parsePrimary()}}
		}
		return field{p.parsePrimary()}
	case p.at("++", "--"):
		result := assignment{operator: p.next().text[:1], target: p.parsePrimary(), source: number(1)}
		if !isAssignable(result.target) {
			p.failHere()
		}
		return result
	case p.accept("getline"):
		result := getline{target: p.parseGetlineTarget()}
		if p.accept("<") {
			result.redirection, result.source = "<", p.parsePrimary()
		}
		return result
	}
	p.expect("(")
	return list(p.parseListUntil(")"))
}

func (p *parser) parseGetlineTarget() expression {
	if p.peek().kind == nameToken || p.at("$") {
		return p.parsePrimary()
	}
	return nil
}

func (p *parser) parseName() *name {
	word := p.expectKind(nameToken).text
	if i := slices.Index(p.parameters, word); i >= 0 {
		return &name{parameter: i}
	}
	return &name{global: p.global(word)}
}

func (p *parser) parseCall() expression {
	callee := p.next()
	p.line = callee.line
	result := call{name: callee.text, isBuiltin: callee.kind == builtinToken}
	if result.name == "length" && !p.at("(") {
		return result
	}
	if p.expect("("); !p.accept(")") {
		result.arguments = p.parseListUntil(")")
	}
	required, _ := requiredArguments(result.name)
	if required == notSimulated {
		p.Decline("with the function %s", result.name)
	}
	if len(result.arguments) < required {
		p.fail("Too few arguments")
	}
	return result
}
