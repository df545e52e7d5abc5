package awk

import (
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

type tokenKind int

const (
	endToken      tokenKind = iota
	symbolToken             // an operator, a bracket, a keyword or a newline
	nameToken               // of a variable
	functionToken           // a name that ( follows at once
	builtinToken
	numberToken
	stringToken
	patternToken
)

type token struct {
	kind   tokenKind
	text   string
	number float64
	line   int
}

// tokenSize is about how much memory a token takes, together with its node in the syntax tree.
const tokenSize = 160

var keywords = []string{
	"BEGIN", "END", "function", "func", "if", "else", "while", "do", "for", "in", "break", "continue", "next", "nextfile",
	"exit", "return", "delete", "print", "printf", "getline",
}

// operators has those of more than one character. The longer ones come first.
var operators = []string{"**=", "**", "++", "--", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "!~", ">>"}

type lexer struct {
	*interpreter
	rest   string
	tokens []token
}

// tokenize splits a program into tokens, of which the last is an endToken.
func tokenize(a *interpreter, source string) []token {
	l := lexer{interpreter: a, rest: source}
	l.WorkOn(len(source), textio.LineCost)
	for l.line = 1; l.rest != ""; {
		switch {
		case strings.IndexByte(" \t\r", l.rest[0]) >= 0:
			l.take(1)
		case strings.HasPrefix(l.rest, "\\\n"):
			l.take(2)
			l.line++
		case l.rest[0] == '#':
			l.take(textio.Span(l.rest, func(c byte) bool { return c != '\n' }))
		default:
			l.Hold(tokenSize)
			next := l.next()
			next.line = l.line
			l.tokens = append(l.tokens, next)
			if next.kind == symbolToken && next.text == "\n" {
				l.line++
			}
		}
	}
	return append(l.tokens, token{kind: endToken, line: l.line})
}

func (l *lexer) take(length int) string {
	taken := l.rest[:length]
	l.rest = l.rest[length:]
	return taken
}

func (l *lexer) next() token {
	c := l.rest[0]
	switch {
	case c == '"':
		return token{kind: stringToken, text: unescape(l.takeQuoted())}
	case c == '/' && !l.afterOperand():
		return token{kind: patternToken, text: unescapePattern(l.takeQuoted())}
	case textio.IsDigit(c) || c == '.':
		return l.takeNumber()
	case textio.IsWord(c):
		return l.takeWord()
	}
	for _, operator := range operators {
		if strings.HasPrefix(l.rest, operator) {
			return token{kind: symbolToken, text: strings.Replace(l.take(len(operator)), "**", "^", 1)}
		}
	}
	return token{kind: symbolToken, text: l.take(1)}
}

// afterOperand reports whether a / here would divide. Otherwise it starts a regular expression.
func (l *lexer) afterOperand() bool {
	if len(l.tokens) == 0 {
		return false
	}
	last := l.tokens[len(l.tokens)-1]
	return last.kind != symbolToken || slices.Contains([]string{")", "]", "++", "--"}, last.text)
}

// takeQuoted returns what is between the next character and its next occurrence without a backslash.
func (l *lexer) takeQuoted() string {
	for i := 1; i < len(l.rest) && l.rest[i] != '\n'; i++ {
		if l.rest[i] == l.rest[0] {
			return l.take(i + 1)[1:i]
		}
		if l.rest[i] == '\\' {
			i++
		}
	}
	l.fail("Unexpected end of string")
	return ""
}

func (l *lexer) takeNumber() token {
	parsed, length := leadingNumber(l.rest)
	if length == 0 {
		l.fail("Unexpected token")
	}
	digits := l.take(length)
	if octal, err := strconv.ParseUint(digits, 8, 64); err == nil && digits[0] == '0' {
		parsed = float64(octal)
	}
	return token{kind: numberToken, number: parsed}
}

func (l *lexer) takeWord() token {
	word := l.take(textio.Span(l.rest, textio.IsWord))
	_, isBuiltin := requiredArguments(word)
	switch {
	case slices.Contains(keywords, word):
		return token{kind: symbolToken, text: word}
	case isBuiltin:
		return token{kind: builtinToken, text: word}
	case strings.HasPrefix(l.rest, "("):
		return token{kind: functionToken, text: word}
	}
	return token{kind: nameToken, text: word}
}

// unescape decodes the escape sequences of a string. Before any other character, a backslash is dropped.
func unescape(quoted string) string {
	var result strings.Builder
	for i := 0; i < len(quoted); i++ {
		c := quoted[i]
		if c == '\\' && i+1 < len(quoted) {
			var length int
			if c, length = textio.Escape(quoted[i+1:]); length == 0 {
				c, length = quoted[i+1], 1
			}
			i += length
		}
		result.WriteByte(c)
	}
	return result.String()
}

// unescapePattern decodes sequences such as \t, and leaves the other backslashes to the regular expression.
func unescapePattern(quoted string) string {
	parts := strings.Split(quoted, `\\`)
	for i, part := range parts {
		parts[i] = textio.Unescape(part)
	}
	return strings.Join(parts, `\\`)
}
