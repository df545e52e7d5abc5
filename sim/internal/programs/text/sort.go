package text

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// orderings are the flags of sort that can also follow the numbers of a key.
const orderings = "nghVfbr"

// A sortKey is the part of a line that -k selects, and how it is compared.
type sortKey struct {
	startField, startChar int // the first has the number 1
	endField, endChar     int // 0 stands for the end of the line or of the field
	ordering              string
}

func (k sortKey) has(ordering string) bool { return strings.Contains(k.ordering, ordering) }

// byteCost returns the cost of comparing one byte. That is lowest for whole lines that are compared as they are.
func (k sortKey) byteCost() time.Duration {
	if k.startField == 1 && k.endField == 0 && (k.ordering == "" || k.ordering == "r") {
		return textio.CopyCost
	}
	return textio.ByteCost
}

// A sorter compares lines.
type sorter struct {
	*textio.Process
	keys       []sortKey
	separator  string // "" if a field starts where spaces follow other characters
	isStable   bool
	isReversed bool
}

func sort(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "n g h V f b r u s c k= t= o=")
	s := newSorter(p, flags)
	var lines []string
	for _, name := range orStdin(flags.Operands) {
		in := mustOpen(p, name, nameAndError)
		lines = append(lines, p.Collect(in.Lines())...)
		in.Close()
	}
	if flags.Has("c") {
		return s.check(lines, flags.Has("u"))
	}
	if s.isStable && s.isReversed && p.HasBusybox() { // there, -r also reverses the lines with equal keys
		slices.Reverse(lines)
	}
	slices.SortStableFunc(lines, s.compare)
	if flags.Has("u") {
		lines = slices.CompactFunc(lines, func(a, b string) bool { return s.compareKeys(a, b) == 0 })
	}
	if flags.Has("o") {
		redirectOutput(p, flags.Value("o", ""))
	}
	for _, line := range lines {
		p.Println(line)
	}
	return 0
}

func newSorter(p *textio.Process, flags getopt.CommandLine) sorter {
	s := sorter{Process: p, separator: flags.Value("t", ""), isStable: flags.Has("s"), isReversed: flags.Has("r")}
	if flags.Has("t") && len(s.separator) != 1 {
		p.Fatal(2, "bad -t parameter")
	}
	global := ""
	for _, ordering := range strings.Split(orderings, "") {
		if flags.Has(ordering) {
			global += ordering
		}
	}
	for _, text := range flags.Values("k") {
		key := parseSortKey(p, text)
		if key.ordering == "" {
			key.ordering = global
		}
		s.keys = append(s.keys, key)
	}
	if len(s.keys) == 0 {
		s.keys = []sortKey{{startField: 1, ordering: global}}
	}
	return s
}

// parseSortKey parses a key such as "2", "2,2nr" or "1.3,1.5".
func parseSortKey(p *textio.Process, text string) sortKey {
	var key sortKey
	parsePosition := func(position string) (field, char int) {
		length := textio.Span(position, func(c byte) bool { return textio.IsDigit(c) || c == '.' })
		fieldText, charText, hasChar := strings.Cut(position[:length], ".")
		field, _ = strconv.Atoi(fieldText)
		char, _ = strconv.Atoi(charText)
		if field == 0 || (hasChar && char == 0) {
			p.Fatal(2, "bad field specification")
		}
		key.ordering += position[length:]
		return field, char
	}
	start, end, hasEnd := strings.Cut(text, ",")
	key.startField, key.startChar = parsePosition(start)
	if hasEnd {
		key.endField, key.endChar = parsePosition(end)
	}
	if strings.ContainsAny(key.ordering, "Mdi") {
		p.Decline("-k %s", text)
	}
	if strings.Trim(key.ordering, orderings) != "" {
		p.Fatal(2, "unknown key option")
	}
	return key
}

func (s *sorter) check(lines []string, mustBeUnique bool) int {
	for i := 1; i < len(lines); i++ {
		if order := s.compare(lines[i-1], lines[i]); order > 0 || (order == 0 && mustBeUnique) {
			s.Eprintf("Check line %d\n", i)
			return 1
		}
	}
	return 0
}

// compare compares two lines by their keys. If those are equal, the whole lines decide.
func (s *sorter) compare(a, b string) int {
	if order := s.compareKeys(a, b); order != 0 || s.isStable {
		return order
	}
	if s.isReversed {
		return strings.Compare(b, a)
	}
	return strings.Compare(a, b)
}

func (s *sorter) compareKeys(a, b string) int {
	for _, key := range s.keys {
		s.Work(textio.LineCost)
		s.WorkOn(len(a)+len(b), key.byteCost())
		order := key.compare(s.extract(key, a), s.extract(key, b))
		if key.has("r") {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// extract returns the part of a line that a key selects.
func (s *sorter) extract(key sortKey, line string) string {
	start, end := s.fieldStart(line, key.startField), len(line)
	if key.has("b") {
		start += textio.Span(line[start:], textio.IsSpace)
	}
	if key.endField > 0 {
		end = s.fieldStart(line, key.endField)
		if key.endChar > 0 {
			end += min(key.endChar, len(line)-end)
		} else {
			end += s.fieldLength(line[end:])
		}
	}
	if key.startChar > 0 {
		start += min(key.startChar-1, len(line)-start)
	}
	if key.has("b") {
		return strings.TrimRight(line[start:max(start, end)], textio.Spaces)
	}
	return line[start:max(start, end)]
}

func (s *sorter) fieldStart(line string, field int) int {
	start := 0
	for ; field > 1 && start < len(line); field-- {
		s.Work(textio.LineCost / 4)
		start += s.fieldLength(line[start:]) + len(s.separator)
	}
	return min(start, len(line))
}

// fieldLength returns the length of the first field of a text. Without -t, the spaces before a field belong to it.
func (s *sorter) fieldLength(text string) int {
	if s.separator != "" {
		field, _, _ := strings.Cut(text, s.separator)
		return len(field)
	}
	return spacesAndWord(text)
}

// spacesAndWord returns the length of the spaces at the start of a text, together with the word after them.
func spacesAndWord(text string) int {
	spaces := textio.Span(text, textio.IsSpace)
	return spaces + textio.Span(text[spaces:], func(c byte) bool { return !textio.IsSpace(c) })
}

func (k sortKey) compare(a, b string) int {
	if k.has("f") {
		a, b = textio.ToUpper(a), textio.ToUpper(b)
	}
	switch {
	case k.has("V"):
		return compareVersions(a, b)
	case !strings.ContainsAny(k.ordering, "ngh"):
		return strings.Compare(a, b)
	}
	x, xLength := textio.LeadingNumber(a)
	y, yLength := textio.LeadingNumber(b)
	if !k.has("n") && (xLength == 0 || yLength == 0) { // what is not a number comes first
		return cmp.Compare(xLength, yLength)
	}
	if k.has("h") && sizeSuffix(a[xLength:]) != sizeSuffix(b[yLength:]) {
		return cmp.Compare(sizeSuffix(a[xLength:]), sizeSuffix(b[yLength:]))
	}
	return cmp.Compare(x, y)
}

// sizeSuffix returns the rank of the unit that a text starts with, or -1 if there is none.
func sizeSuffix(text string) int {
	if text == "" {
		return -1
	}
	return strings.Index("KMGTPEZY", strings.Replace(text[:1], "k", "K", 1))
}

// compareVersions compares runs of digits as numbers, so that v1.9 comes before v1.10. A run with a leading zero is a
// fraction, as for C's strverscmp.
func compareVersions(a, b string) int {
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	start := len(strings.TrimRight(a[:same], "0123456789"))
	x := a[start : start+textio.Span(a[start:], textio.IsDigit)]
	y := b[start : start+textio.Span(b[start:], textio.IsDigit)]
	if x != "" && y != "" && len(x) != len(y) {
		if x[0] != '0' && y[0] != '0' {
			return cmp.Compare(len(x), len(y))
		}
		if strings.Trim(a[start:same], "0") == "" && same-start == min(len(x), len(y)) {
			return cmp.Compare(len(y), len(x))
		}
	}
	return strings.Compare(a[same:], b[same:])
}
