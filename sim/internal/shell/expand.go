package shell

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
)

// A word is expanded in three steps. First its variables and commands are replaced by their values, which gives pieces.
// Then the pieces that came from an expansion without quotes are split into fields, at the characters of $IFS. Last, a
// field with an unquoted *, ? or [ is replaced by the names of the files that match it.

// A piece is a part of an expanded word.
type piece struct {
	text string
	kind pieceKind
}

type pieceKind int

const (
	literal  pieceKind = iota // was written without quotes: can be a pattern, but is not split
	quoted                    // is taken as it is
	expanded                  // is the result of an expansion without quotes: is split, and can be a pattern
	boundary                  // separates the values of $@; its text joins them where there are no fields
)

// A quoting says what surrounds the parts of a word.
type quoting int

const (
	unquoted quoting = iota
	inDoubleQuotes
	inDocument
)

func (q quoting) kindOfResult() pieceKind {
	if q == unquoted {
		return expanded
	}
	return quoted
}

// expandFields expands words into the arguments of a command.
func (s *shell) expandFields(words ...*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		for _, alternative := range s.expandBraces(word.Parts) {
			for _, field := range s.split(s.expandParts(s.expandTilde(alternative), unquoted)) {
				fields = append(fields, s.expandPathnames(field)...)
			}
		}
	}
	return fields
}

// expandString expands a word without splitting it.
func (s *shell) expandString(word *syntax.Word) string { return textOf(s.expandWord(word, unquoted)) }

// expandPattern expands a word into a pattern, in which what was quoted matches only itself.
func (s *shell) expandPattern(word *syntax.Word) string {
	return patternOf(s.expandWord(word, unquoted))
}

func (s *shell) expandDocument(word *syntax.Word) string {
	return textOf(s.expandWord(word, inDocument))
}

// expandAssignedValue also expands a ~ after a colon, as in PATH=$PATH:~/bin.
func (s *shell) expandAssignedValue(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		text, isLiteral := part.(*syntax.Lit)
		if !isLiteral || !strings.Contains(text.Value, ":~") {
			parts = append(parts, part)
			continue
		}
		for i, entry := range strings.Split(text.Value, ":") {
			entryParts := []syntax.WordPart{&syntax.Lit{Value: entry}}
			if i > 0 {
				parts = append(parts, &syntax.Lit{Value: ":"})
				entryParts = s.expandTilde(entryParts)
			}
			parts = append(parts, entryParts...)
		}
	}
	return s.expandString(wordOf(parts...))
}

func (s *shell) expandWord(word *syntax.Word, q quoting) []piece {
	switch {
	case word == nil:
		return nil
	case q == unquoted:
		return s.expandParts(s.expandTilde(word.Parts), q)
	}
	return s.expandParts(word.Parts, q)
}

func textOf(pieces []piece) string {
	var text strings.Builder
	for _, piece := range pieces {
		text.WriteString(piece.text)
	}
	return text.String()
}

func patternOf(pieces []piece) string {
	var text strings.Builder
	for _, piece := range pieces {
		if piece.kind == quoted {
			piece.text = pattern.QuoteMeta(piece.text, 0)
		}
		text.WriteString(piece.text)
	}
	return text.String()
}

// expandTilde replaces ~ or ~user at the start of a word by a home directory.
func (s *shell) expandTilde(parts []syntax.WordPart) []syntax.WordPart {
	if len(parts) == 0 {
		return parts
	}
	first, isLiteral := parts[0].(*syntax.Lit)
	if !isLiteral || !strings.HasPrefix(first.Value, "~") {
		return parts
	}
	user, _, hasSlash := strings.Cut(first.Value[1:], "/")
	home, found := s.lookup("HOME")
	if user != "" {
		account, exists := accounts.Read(s.p).LookupUser(user)
		home, found = account.Home, exists
	}
	if !found || (!hasSlash && len(parts) > 1) {
		return parts
	}
	return append([]syntax.WordPart{&syntax.SglQuoted{Value: home}, &syntax.Lit{Value: first.Value[1+len(user):]}}, parts[1:]...)
}

func (s *shell) expandParts(parts []syntax.WordPart, q quoting) []piece {
	s.enter()
	defer s.leave()
	var pieces []piece
	for _, part := range parts {
		if s.jump != noJump {
			return nil
		}
		added := s.expandPart(part, q)
		if _, isNested := part.(*syntax.DblQuoted); !isNested {
			size := 0
			for _, piece := range added {
				size += bytesPerEntry + len(piece.text)
			}
			s.hold(size)
		}
		pieces = append(pieces, added...)
	}
	return pieces
}

func (s *shell) expandPart(part syntax.WordPart, q quoting) []piece {
	switch part := part.(type) {
	case *syntax.Lit:
		return removeBackslashes(part.Value, q)
	case *syntax.SglQuoted:
		if part.Dollar && q != unquoted && s.dialect == ash {
			return []piece{{"$'" + part.Value + "'", quoted}}
		}
		if part.Dollar {
			text, _ := s.unescape(part.Value, dollarQuoteEscapes)
			text, _, _ = strings.Cut(text, "\x00")
			return []piece{{text, quoted}}
		}
		if q != unquoted { // as in "${x:-'a'}"
			return []piece{{"'" + s.expandText(part.Value) + "'", quoted}}
		}
		return []piece{{part.Value, quoted}}
	case *syntax.DblQuoted:
		var pieces []piece
		if part.Dollar && s.dialect == ash {
			pieces = append(pieces, piece{"$", quoted})
		}
		if len(part.Parts) == 0 {
			return append(pieces, piece{"", quoted})
		}
		return append(pieces, s.expandParts(part.Parts, inDoubleQuotes)...)
	case *syntax.ParamExp:
		return s.expandParameter(part, q)
	case *syntax.CmdSubst:
		return []piece{{s.substituteCommand(part.Stmts), q.kindOfResult()}}
	case *syntax.ArithmExp:
		if part.Bracket && s.dialect == ash {
			return []piece{{"$[" + s.arithmeticText(part.X) + "]", q.kindOfResult()}}
		}
		return []piece{{strconv.FormatInt(s.evaluate(part.X), 10), q.kindOfResult()}}
	case *syntax.ProcSubst:
		return []piece{{s.substituteProcess(part), quoted}}
	}
	s.notSimulated("the shell syntax %s", s.source.textOf(part))
	return nil
}

// removeBackslashes turns each character that a backslash protects into a quoted piece.
func removeBackslashes(text string, q quoting) []piece {
	kind := [...]pieceKind{literal, quoted, quoted}[q]
	protected := [...]string{"", "$`\\\"\n", "$`\\\n"}[q]
	var pieces []piece
	start := 0
	for i := 0; i < len(text)-1; i++ {
		if text[i] != '\\' || (q != unquoted && !strings.Contains(protected, text[i+1:i+2])) {
			continue
		}
		_, size := utf8.DecodeRuneInString(text[i+1:])
		pieces = append(pieces, piece{text[start:i], kind})
		if text[i+1] != '\n' {
			pieces = append(pieces, piece{text[i+1 : i+1+size], quoted})
		}
		i += size
		start = i + 1
	}
	return append(pieces, piece{text[start:], kind})
}
