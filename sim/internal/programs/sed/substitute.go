package sed

import (
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// A substitution is the arguments of s/pattern/replacement/flags.
type substitution struct {
	pattern     *posixregexp.Regexp // nil for the one that was used last
	replacement string
	occurrence  int // which match is replaced, or 0 for all
	prints      bool
	file        string // where the flag w writes the result
}

func (p *parser) parseSubstitution() *substitution {
	delimiter := p.takeDelimiter()
	pattern := p.takeDelimited(delimiter, true)
	s := &substitution{replacement: p.takeDelimited(delimiter, false)}
	var flags posixregexp.Flags
	isGlobal := false
	for p.skipAll(" \t"); p.rest != "" && strings.IndexByte(";\n}#", p.rest[0]) < 0; p.skipAll(" \t") {
		switch {
		case p.skip("g"):
			isGlobal = true
		case p.skip("p"):
			s.prints = true
		case p.skip("i") || p.skip("I"):
			flags = posixregexp.FoldCase
		case p.skip("w"):
			s.file = p.takeFileName()
		case p.atDigit():
			s.occurrence = p.takeNumber()
		default:
			p.Fatal(1, "bad option in substitution expression")
		}
	}
	if isGlobal && s.occurrence > 0 {
		p.Decline("with both a number and g after s")
	}
	if !isGlobal {
		s.occurrence = max(s.occurrence, 1)
	}
	s.pattern = p.compile(pattern, flags)
	return s
}

// substitute replaces matches in the pattern space, and reports whether there were any.
func (e *editor) substitute(s *substitution) bool {
	pattern, text := e.use(s.pattern), e.patternSpace
	var result strings.Builder
	add := func(part string) {
		e.reserve(result.Len() + len(part))
		e.WorkOn(20+len(part), textio.CopyCost)
		result.WriteString(part)
	}

	copied, count, previousEnd, hasReplaced := 0, 0, -1, false
	for offset := 0; offset <= len(text) && (s.occurrence == 0 || count < s.occurrence); {
		match := pattern.Find(text, offset)
		if match == nil {
			break
		}
		start, end := match[0], match[1]
		offset = max(end, start+1)
		if end == previousEnd { // an empty match right after another match does not count
			continue
		}
		previousEnd = end
		if count++; s.occurrence == 0 || count == s.occurrence {
			add(text[copied:start])
			expand(s.replacement, text, match, add)
			copied, hasReplaced = end, true
		}
	}
	if hasReplaced {
		add(text[copied:])
		e.patternSpace = result.String()
	}
	return hasReplaced
}

// expand passes the parts of a replacement to add. In it, & stands for the match, and \1 for its first group.
func expand(replacement, text string, match []int, add func(string)) {
	for i := 0; i < len(replacement); i++ {
		switch {
		case replacement[i] == '&':
			add(text[match[0]:match[1]])
		case replacement[i] != '\\' || i+1 == len(replacement):
			add(replacement[i : i+1])
		case textio.IsDigit(replacement[i+1]):
			i++
			if group := 2 * int(replacement[i]-'0'); group < len(match) && match[group] >= 0 {
				add(text[match[group]:match[group+1]])
			}
		default:
			i++
			add(replacement[i : i+1])
		}
	}
}
