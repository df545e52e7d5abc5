package shell

import (
	"io"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// A shell parses one complete command, runs it, and only then reads on. So a script runs up to its first syntax error,
// and a command can read the lines that follow it from the standard input.

// An input is where commands come from: a string, a file, or a user.
type input struct {
	// nextLine returns a line with its newline, or "" at the end.
	nextLine    func(continuesCommand bool) string
	atEnd       func() bool // may be nil
	line        int         // the number of the next line
	endsProcess bool        // whether the shell has nothing to do after this input
}

func textInput(text string, firstLine int) *input {
	nextLine := func(bool) string {
		length := strings.IndexByte(text, '\n') + 1
		if length == 0 {
			length = len(text)
		}
		line := text[:length]
		text = text[length:]
		return line
	}
	finalNewlines := len(text) - len(strings.TrimRight(text, "\n"))
	return &input{nextLine: nextLine, atEnd: func() bool { return len(text) <= finalNewlines }, line: firstLine}
}

// A source is the text of one complete command. The positions in its syntax tree are relative to it.
type source struct {
	text      string
	firstLine int
	aliases   map[string]string // as they were when it was parsed
}

// between returns a part of the text.
func (c *source) between(from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(c.text))
	return strings.ReplaceAll(c.text[min(int(from.Offset()), end):end], carriageReturn, "\r")
}

func (c *source) textOf(node syntax.Node) string { return c.between(node.Pos(), node.End()) }

func (c *source) lineOf(position syntax.Pos) int { return c.firstLine + int(position.Line()) - 1 }

// runInput runs commands until the input ends.
func (s *shell) runInput(in *input) {
	outer := s.source
	for s.jump == noJump && s.runNextCommand(in) {
	}
	s.source = outer
}

// runNextCommand parses and runs one complete command. It returns false at the end of the input.
func (s *shell) runNextCommand(in *input) bool {
	heldBytes := s.heldBytes
	s.p.Work(kernel.StatementCost) // even an empty line needs a parser
	file, text, err := s.parseCommand(in)
	s.source = &source{text: text, firstLine: in.line}
	if len(s.aliases) > 0 && (s.dialect != bash || s.interactive || s.options[optionExpandAliases]) {
		s.hold(len(s.aliases) * bytesPerEntry)
		s.source.aliases = maps.Clone(s.aliases)
	}
	in.line += strings.Count(s.source.text, "\n")
	switch {
	case s.jump != noJump: // the user has pressed Ctrl-C
	case err != nil:
		s.reportSyntaxError(err)
	default:
		s.prepare(file)
		s.runList(file.Stmts, in.endsProcess && in.atEnd())
	}
	if s.jump == jumpCommandError {
		s.jump = noJump
	}
	s.releaseTo(heldBytes)
	return s.source.text != ""
}

// parseCommand reads and parses one complete command. It also returns its text.
func (s *shell) parseCommand(in *input) (*syntax.File, string, error) {
	reader := &commandReader{shell: s, input: in}
	file, err := reader.parse(s.newParser(), "")
	for repairs := 0; err != nil && s.jump == noJump && repairs < maxRepairs; repairs++ {
		repaired := s.repair(reader.text.String(), err)
		if repaired == "" || len(repaired) > maxCommandBytes {
			break
		}
		file, err = reader.parse(s.newParser(), repaired)
	}

	// What is wrong in bash may be right in ash, as in "((a); b)".
	text := reader.text.String()
	if err != nil && s.dialect == ash && s.jump == noJump && !needsBashParser(text) {
		if file, err := reader.parse(syntax.NewParser(syntax.Variant(syntax.LangPOSIX)), text); err == nil {
			return file, reader.text.String(), nil
		}
	}
	return file, text, err
}

// newParser returns a parser for the dialect. ash has some of bash's syntax, and prepare rejects the rest.
func (s *shell) newParser() *syntax.Parser {
	return syntax.NewParser(syntax.Variant(byDialect(s, syntax.LangBash, syntax.LangPOSIX, syntax.LangBash)))
}

// eval runs a text in the current shell.
func (s *shell) eval(text string) int {
	if strings.TrimSpace(text) == "" {
		return 0
	}
	s.runInput(textInput(text, byDialect(s, s.line, 1, s.line)))
	return s.status
}

// A commandReader gives the parser lines until it has a complete command.
type commandReader struct {
	shell  *shell
	input  *input
	parser *syntax.Parser
	text   strings.Builder // all the lines so far
	unread string
	atEnd  bool
}

// parse parses a command that begins with some text.
func (r *commandReader) parse(parser *syntax.Parser, start string) (*syntax.File, error) {
	r.shell.work(len(start) * bytesPerSourceByte)
	r.parser, r.unread = parser, start
	r.text.Reset()
	r.text.WriteString(start)
	return parser.Parse(r, "")
}

func (r *commandReader) Read(buffer []byte) (int, error) {
	s := r.shell
	if r.unread == "" {
		if r.atEnd || (r.text.Len() > 0 && !r.parser.Incomplete()) {
			return 0, io.EOF
		}
		line := r.input.nextLine(r.text.Len() > 0)
		if r.atEnd = line == ""; r.atEnd {
			return 0, io.EOF
		}
		if r.text.Len()+len(line) > maxCommandBytes {
			s.p.KillForLimit(maxCommandBytes, "bytes in one command")
		}
		if s.options[optionVerbose] {
			s.p.Eprintf("%s", line)
		}
		s.hold(len(line) * bytesPerSourceByte)
		r.unread = strings.ReplaceAll(line, "\r", carriageReturn)
		r.text.WriteString(r.unread)
	}
	if r.text.Len() > len(buffer) {
		s.checkParserDepth()
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// prepare restores the carriage returns in a syntax tree, limits its depth, and rejects what the dialect does not have.
func (s *shell) prepare(tree syntax.Node) {
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil:
			s.leave()
			return true
		case *syntax.FuncDecl:
			if node.Name == nil {
				s.failUnexpected(`")"`, "")
				return false
			}
		case *syntax.Lit:
			node.Value = strings.ReplaceAll(node.Value, carriageReturn, "\r")
		case *syntax.SglQuoted:
			node.Value = strings.ReplaceAll(node.Value, carriageReturn, "\r")
		}
		if s.dialect == ash {
			s.rejectBashSyntax(node)
		}
		s.enter()
		return true
	})
}

// expandText expands the variables and commands in a text, as in a here-document.
func (s *shell) expandText(text string) string {
	if !strings.ContainsAny(text, "$`") || len(text) > maxDepth {
		return text
	}
	word, err := s.newParser().Document(strings.NewReader(text))
	if err != nil || word == nil {
		return text
	}
	outer := s.source
	s.source = &source{text: text, firstLine: s.line}
	s.prepare(word)
	expanded := s.expandDocument(word)
	s.source = outer
	return expanded
}
