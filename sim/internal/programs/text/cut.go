package text

import (
	"math"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// A span is a range of columns or fields. The first has the number 1, and both ends are included.
type span struct{ first, last int }

func cut(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "b,c= f= d= O,output-delimiter= s n")
	switch {
	case !flags.Has("b") && !flags.Has("f"):
		return p.Fail(1, "expected a list of bytes, characters, or fields")
	case flags.Has("b") && flags.Has("f"):
		p.Usage(1, "[OPTIONS] [FILE]...")
	case flags.Has("b") && flags.Has("s"):
		return p.Fail(1, "suppressing non-delimited lines makes sense only when operating on fields")
	case flags.Has("b") && flags.Has("d"):
		return p.Fail(1, "a delimiter may be specified only when operating on fields")
	}
	spans := parseSpans(p, flags.Value("b", flags.Value("f", "")))
	delimiter := (flags.Value("d", "\t") + "\x00")[:1]
	if delimiter == "\n" {
		p.Decline("with a newline as the delimiter")
	}
	joiner := flags.Value("O", delimiter)
	byColumns, skipsUndelimited := flags.Has("b"), flags.Has("s")

	return forEachInput(p, flags.Operands, nameAndError, func(in *textio.Input) {
		for line := range in.Lines() {
			switch {
			case byColumns:
				printColumns(p, line, spans)
			case strings.Contains(line, delimiter):
				printFields(p, line, spans, delimiter, joiner)
			case !skipsUndelimited:
				p.Println(line)
			}
		}
	})
}

// parseSpans parses a list such as "1,3-5,7-", and sorts it.
func parseSpans(p *textio.Process, list string) []span {
	var spans []span
	for item := range strings.SplitSeq(list, ",") {
		if item == "" {
			continue
		}
		first, last, isRange := strings.Cut(item, "-")
		parsed := span{1, math.MaxInt}
		if first != "" {
			parsed.first = max(parseNumber(p, first), 1)
		}
		if !isRange {
			parsed.last = parsed.first
		} else if last != "" {
			parsed.last = parseNumber(p, last)
		}
		if parsed.last < parsed.first {
			p.Decline("with the decreasing range %s", item)
		}
		p.Hold(textio.StringOverhead)
		spans = append(spans, parsed)
	}
	if len(spans) == 0 {
		p.Fatal(1, "missing list of positions")
	}
	slices.SortFunc(spans, func(a, b span) int { return a.first - b.first })
	return spans
}

func printColumns(p *textio.Process, line string, spans []span) {
	p.WorkOn(len(spans), textio.ByteCost)
	done := 0
	for _, span := range spans {
		start, end := max(span.first-1, done), min(span.last, len(line))
		if start < end {
			p.Print(line[start:end])
			done = end
		}
	}
	p.Print("\n")
}

func printFields(p *textio.Process, line string, spans []span, delimiter, joiner string) {
	p.WorkOn(len(line), 4*textio.ByteCost)
	number, separator := 0, ""
	for field := range strings.SplitSeq(line, delimiter) {
		number++
		for len(spans) > 0 && spans[0].last < number {
			spans = spans[1:]
		}
		if len(spans) > 0 && spans[0].first <= number {
			p.Print(separator)
			p.Print(field)
			separator = joiner
		}
	}
	p.Print("\n")
}
