package shell

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser describes an error by the construct that is incomplete: "`if` statement must end with `fi`". A shell names
// the token that it did not expect: `unexpected end of file (expecting "fi")`. Users search for those words.

const endOfFile = "end of file"

func (s *shell) reportSyntaxError(err error) {
	problem, text := problemOf(err), s.source.text
	contains := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(problem, part) })
	}
	s.line = s.source.firstLine + strings.Count(text, "\n")
	var languageError syntax.LangError
	switch {
	case errors.As(err, &languageError) && s.dialect == dash:
		s.line = s.source.lineOf(languageError.Pos)
		s.rejectFeature(languageError.Feature)
	case contains("closing quote `\"`", "closing quote `'`"):
		quote := problem[len(problem)-2 : len(problem)-1]
		s.failSyntax("unterminated quoted string", "Unterminated quoted string", "unexpected EOF while looking for matching `"+quote+"'")
	case contains("closing quote"):
		s.failSyntax("EOF in backquote substitution", "EOF in backquote substitution", "unexpected EOF while looking for matching ``'")
	case contains("EOF without matching `${`"):
		s.failSyntax("missing '}'", "Missing '}'", "unexpected EOF while looking for matching `}'")
	case contains("EOF without matching `$((`"):
		s.failSyntax("missing '))'", "Missing '))'", "unexpected EOF while looking for matching `)'")
	case contains("parameter name", "parameter expansion", "cannot be followed by a word"):
		s.line = s.source.lineOf(positionOf(err))
		s.failSubstitution()
	case problem == "" || contains("arithmetic", "expression", "test", "`[[`", "`]]`", "UTF-8", "heredoc", "array", "a[", "name"):
		s.notSimulated("this shell syntax (%v)", err) // a real shell may accept it
	case syntax.IsIncomplete(err) && (s.dialect != bash || !contains("followed by a word")):
		s.failUnexpected(endOfFile, expectedToken(err))
	default:
		token, offset := s.findUnexpectedToken()
		s.line = s.source.firstLine + strings.Count(text[:offset], "\n")
		_, before := s.newParser().Parse(strings.NewReader(text[:offset]), "")
		if token == "newline" {
			s.line += byDialect(s, 1, 1, 0)
		}
		s.failUnexpected(token, expectedToken(before))
	}
}

// problemOf returns the text of a parser's error, without the position.
func problemOf(err error) string {
	var parseError syntax.ParseError
	errors.As(err, &parseError)
	return parseError.Text
}

func positionOf(err error) syntax.Pos {
	var languageError syntax.LangError
	if errors.As(err, &languageError) {
		return languageError.Pos
	}
	var parseError syntax.ParseError
	errors.As(err, &parseError)
	return parseError.Pos
}

// findUnexpectedToken parses the command again, one byte at a time, to see how far the parser gets.
func (s *shell) findUnexpectedToken() (token string, offset int) {
	text := s.source.text + "\n"
	s.work(len(text) * bytesPerSourceByte)
	reader := strings.NewReader(text)
	_, err := s.newParser().Parse(oneByteReader{reader}, "")
	end, _ := reader.Seek(0, io.SeekCurrent)
	read := strings.TrimRight(text[:end-1], " \t") // the parser is one character ahead
	if strings.HasSuffix(problemOf(err), "followed by a word") && text[end-1] == '\n' && strings.TrimRight(read, "<>") != read {
		return "newline", len(read)
	}
	for _, operator := range []string{";;", "&&", "||", ";", "&", "|", "(", ")"} {
		if strings.HasSuffix(read, operator) {
			return `"` + operator + `"`, len(read) - len(operator)
		}
	}
	offset = strings.LastIndexAny(read, " \t\n;&|()<>") + 1
	switch word := read[offset:]; {
	case word == "":
		return "redirection", max(offset-1, 0)
	case syntax.IsKeyword(word) || s.dialect == bash:
		return `"` + word + `"`, offset
	}
	return "word", offset
}

type oneByteReader struct{ io.Reader }

func (r oneByteReader) Read(buffer []byte) (int, error) { return r.Reader.Read(buffer[:1]) }

// expectedToken returns what would have completed a command, or "" if more than one thing can.
func expectedToken(err error) string {
	problem := problemOf(err)
	for _, token := range []string{"then", "fi", "do", "done", "in", ")", "}"} {
		if strings.HasSuffix(problem, "`"+token+"`") {
			return token
		}
	}
	switch {
	case strings.HasSuffix(problem, "`esac`"):
		return ";;"
	case strings.HasPrefix(problem, "`for foo`"):
		return "do"
	}
	return ""
}

func (s *shell) failUnexpected(token, expected string) {
	suffix := ""
	if expected != "" {
		suffix = fmt.Sprintf(" (expecting %q)", expected)
	}
	forBash := "syntax error near unexpected token `" + strings.Trim(token, `"`) + "'"
	if token == endOfFile {
		forBash = "syntax error: unexpected end of file"
		if s.dialect == bash && !strings.HasSuffix(s.source.text, "\n") {
			s.line++
		}
	}
	token = strings.ReplaceAll(token, carriageReturn, "\r")
	s.failSyntax("unexpected "+token+suffix, token+" unexpected"+suffix, strings.ReplaceAll(forBash, carriageReturn, "\r"))
	if lines := strings.Split(s.source.text, "\n"); s.dialect == bash && token != endOfFile && !s.interactive {
		line := lines[max(min(s.line-s.source.firstLine, len(lines)-1), 0)]
		s.p.Eprintf("%s: `%s'\n", s.syntaxLocation(), strings.ReplaceAll(line, carriageReturn, "\r"))
	}
}

func (s *shell) failSyntax(forAsh, forDash, forBash string) {
	if s.jump == noJump {
		s.p.Eprintf("%s: %s\n", s.syntaxLocation(), byDialect(s, "syntax error: "+forAsh, "Syntax error: "+forDash, forBash))
		s.status, s.jump = 2, jumpError
	}
}

// syntaxLocation is location, except that bash also says that the text came from -c.
func (s *shell) syntaxLocation() string {
	if s.dialect == bash && s.options[optionCommand] && s.scriptName == "" {
		return fmt.Sprintf("%s: -c: line %d", s.name, s.line)
	}
	return s.location()
}

func (s *shell) failSubstitution() {
	s.abort(byDialect(s, 2, 2, 1), "%s", byDialect(s, "syntax error: bad substitution", "Bad substitution", "bad substitution"))
}

// rejectFeature reports a feature of bash that the parser has found in a script for dash.
func (s *shell) rejectFeature(feature string) {
	switch {
	case feature == "herestrings":
		s.failUnexpected("redirection", "")
	case feature == "c-style fors":
		s.failSyntax("bad for loop variable", "Bad for loop variable", "")
	case feature == "extended globs", strings.Contains(feature, "builtin"):
		s.failUnexpected(`"("`, "")
	case feature == "arrays" && strings.Contains(s.source.text, "=("):
		s.failUnexpected(`"("`, "")
	default:
		s.notSimulated("this error of dash (%s is a feature of bash)", feature)
	}
}

// rejectBashSyntax is for ash, whose scripts are parsed as if they were bash's.
func (s *shell) rejectBashSyntax(node syntax.Node) {
	token := ""
	switch node := node.(type) {
	case *syntax.ArrayExpr, *syntax.ExtGlob, *syntax.ParenTest:
		token = `"("`
	case *syntax.BinaryTest:
		if word, isWord := node.Y.(*syntax.Word); isWord && slices.ContainsFunc(word.Parts, hasParenthesis) {
			token = `"("`
		}
	case *syntax.Redirect:
		if node.Op == syntax.WordHdoc || node.Op == syntax.AppAll {
			token = "redirection"
		}
	case *syntax.BinaryCmd:
		if node.Op == syntax.PipeAll {
			token = `"&"`
		}
	case *syntax.CaseItem:
		if node.Op != syntax.Break {
			token = `"&"`
		}
	case *syntax.CStyleLoop:
		s.line = s.source.lineOf(node.Pos())
		s.rejectFeature("c-style fors")
	case *syntax.CallExpr:
		s.demoteAssignments(node)
	}
	if token != "" {
		s.line = s.source.lineOf(node.Pos())
		s.failUnexpected(token, "")
	}
}

func hasParenthesis(part syntax.WordPart) bool {
	text, isLiteral := part.(*syntax.Lit)
	return isLiteral && strings.Count(text.Value, "(") > strings.Count(text.Value, `\(`)
}

// demoteAssignments makes plain words of NAME+=value and NAME[0]=value, which are not assignments for ash.
func (s *shell) demoteAssignments(call *syntax.CallExpr) {
	first := slices.IndexFunc(call.Assigns, func(a *syntax.Assign) bool { return a.Append || a.Index != nil })
	if first < 0 || slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool { return a.Array != nil }) {
		return
	}
	var words []*syntax.Word
	for _, assignment := range call.Assigns[first:] {
		name, _, _ := strings.Cut(s.source.textOf(assignment), "=")
		word := wordOf(&syntax.Lit{Value: name + "="})
		if assignment.Value != nil {
			word.Parts = append(word.Parts, assignment.Value.Parts...)
		}
		words = append(words, word)
	}
	call.Assigns, call.Args = call.Assigns[:first], append(words, call.Args...)
}
