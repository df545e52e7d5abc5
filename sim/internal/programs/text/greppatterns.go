package text

import (
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// A patternList is what grep looks for. A line matches if any of the expressions does.
type patternList struct {
	expressions            []*posixregexp.Regexp
	wholeWords, wholeLines bool
}

// compilePatterns compiles the patterns of -e and -f, or else the first operand. It also returns the other operands.
func compilePatterns(p *textio.Process, flags getopt.CommandLine) (patternList, []string) {
	texts, names := flags.Values("e"), flags.Operands
	if !flags.Has("e") && !flags.Has("f") {
		if len(names) == 0 {
			p.Usage(2, "[-HhnlLoqvsrRiwFE] [-m N] [-A|B|C N] { PATTERN | -e PATTERN... | -f FILE... } [FILE]...")
		}
		texts, names = []string{names[0]}, names[1:]
	}
	for _, name := range flags.Values("f") {
		in := mustOpen(p, name, nameAndError)
		texts = append(texts, p.Collect(in.Lines())...)
		in.Close()
	}

	list := patternList{wholeWords: flags.Has("w"), wholeLines: flags.Has("x")}
	syntax := patternSyntax(p, flags)
	for _, text := range texts {
		for pattern := range strings.SplitSeq(text, "\n") {
			expression, err := posixregexp.Compile(p.Process, pattern, syntax)
			if posixregexp.IsNotSimulated(err) {
				p.Decline("with %v", err)
			}
			if err != nil {
				p.Fatal(2, "bad regex '%s'", pattern)
			}
			list.expressions = append(list.expressions, expression)
		}
	}
	return list, names
}

func patternSyntax(p *textio.Process, flags getopt.CommandLine) posixregexp.Flags {
	syntax := posixregexp.Lenient
	if flags.Has("E") || p.Name() == "egrep" {
		syntax |= posixregexp.Extended
	}
	if flags.Has("F") || p.Name() == "fgrep" {
		syntax |= posixregexp.Literal
	}
	if flags.Has("i") {
		syntax |= posixregexp.FoldCase
	}
	return syntax
}

func (l patternList) matches(line string) bool {
	for _, expression := range l.expressions {
		if l.findOne(expression, line, 0) != nil {
			return true
		}
	}
	return false
}

// find returns the first and longest match of any expression, at or after an offset.
func (l patternList) find(line string, offset int) (start, end int, found bool) {
	for _, expression := range l.expressions {
		match := l.findOne(expression, line, offset)
		if match != nil && (!found || match[0] < start || (match[0] == start && match[1] > end)) {
			start, end, found = match[0], match[1], true
		}
	}
	return start, end, found
}

// findOne returns the first match of an expression that -w and -x allow.
func (l patternList) findOne(expression *posixregexp.Regexp, line string, offset int) []int {
	for offset <= len(line) {
		match := expression.Find(line, offset)
		if match == nil {
			return nil
		}
		start, end := match[0], match[1]
		if l.wholeLines && end-start != len(line) {
			return nil
		}
		isInWord := (start > 0 && textio.IsWord(line[start-1])) || (end < len(line) && textio.IsWord(line[end]))
		if !l.wholeWords || !isInWord {
			return match
		}
		offset = max(end, start+1)
	}
	return nil
}
