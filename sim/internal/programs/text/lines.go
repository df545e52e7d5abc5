package text

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// This file has the small programs that number, reorder, join and wrap lines.

func nl(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "b= i= s= v= w=")
	numbering := numbering{
		next:      parseNumber(p, flags.Value("v", "1")),
		step:      parseNumber(p, flags.Value("i", "1")),
		width:     parseNumberIn(p, flags.Value("w", "6"), 0, 10000),
		separator: flags.Value("s", "\t"),
		style:     flags.Value("b", "t"),
	}
	if !slices.Contains([]string{"a", "t", "n"}, numbering.style) {
		p.Decline("-b %s", numbering.style)
	}
	numbering.blank = strings.Repeat(" ", numbering.width+len(numbering.separator))
	return forEachInput(p, flags.Operands, nameAndError, func(in *textio.Input) { numbering.print(p, in) })
}

func rev(p *textio.Process) int {
	return forEachInput(p, getopt.Parse(p.Process, "").Operands, nameAndError, func(in *textio.Input) {
		for line := range in.RawLines() {
			p.WorkOn(len(line), textio.ByteCost)
			reversed := []byte(line)
			slices.Reverse(reversed[:len(strings.TrimSuffix(line, "\n"))])
			p.Print(string(reversed))
		}
	})
}

func tac(p *textio.Process) int {
	readCode := 0
	openCode := forEachInput(p, getopt.Parse(p.Process, "").Operands, nameAndError, func(in *textio.Input) {
		for _, line := range slices.Backward(p.Collect(in.RawLines())) {
			p.Print(line)
			p.Release(line)
		}
		if in.Err != nil {
			readCode = p.Fail(1, nameAndError, in.Name, in.Err)
		}
	})
	return max(openCode, readCode)
}

func shuf(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "e i= n= o=")
	var lines []string
	count, lineAt := 0, func(i int) string { return lines[i] }
	switch {
	case flags.Has("i"):
		lowText, highText, isRange := strings.Cut(flags.Value("i", ""), "-")
		if !isRange || parseNumber(p, highText) < parseNumber(p, lowText) {
			return p.Fail(1, "bad range '%s'", flags.Value("i", ""))
		}
		low := parseNumber(p, lowText)
		count, lineAt = parseNumber(p, highText)-low+1, func(i int) string { return strconv.Itoa(low + i) }
	case flags.Has("e"):
		lines, count = flags.Operands, len(flags.Operands)
	case len(flags.Operands) > 1:
		p.Usage(1, "[-n NUM] [-o FILE] [FILE | -e [ARG...] | -i L-H]")
	default:
		lines = p.Collect(mustOpen(p, orStdin(flags.Operands)[0], nameAndError).Lines())
		count = len(lines)
	}
	wanted := count
	if flags.Has("n") {
		wanted = min(count, parseNumber(p, flags.Value("n", "")))
	}
	if flags.Has("o") {
		redirectOutput(p, flags.Value("o", ""))
	}

	// This is the Fisher-Yates shuffle. It records only what has moved, so one number out of a billion takes no memory.
	p.Hold(int64(wanted) * textio.StringOverhead)
	distance := map[int]int{} // how far the line at a position is from its original one
	for i := range wanted {
		p.Work(2 * textio.LineCost)
		j := i + rand.IntN(count-i)
		p.Println(lineAt(j + distance[j]))
		distance[j] = i + distance[i] - j
	}
	return 0
}

func paste(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "d= s")
	delimiters := textio.Unescape(flags.Value("d", "\t"))
	if delimiters == "" {
		return p.Fail(1, "-d '' is not supported")
	}
	delimiterAfter := func(column int) string { // \0 stands for no delimiter
		i := column % len(delimiters)
		return strings.TrimPrefix(delimiters[i:i+1], "\x00")
	}
	var inputs []*textio.Input
	for _, name := range orStdin(flags.Operands) {
		inputs = append(inputs, mustOpen(p, name, nameAndError))
	}
	if flags.Has("s") {
		for _, in := range inputs {
			pasteSerially(p, in, delimiterAfter)
		}
		return 0
	}
	for slices.ContainsFunc(inputs, func(in *textio.Input) bool { return !in.AtEnd() }) {
		for column, in := range inputs {
			if column > 0 {
				p.Print(delimiterAfter(column - 1))
			}
			line, _ := in.Line()
			p.Print(line)
		}
		p.Print("\n")
	}
	return 0
}

func pasteSerially(p *textio.Process, in *textio.Input, delimiterAfter func(column int) string) {
	columns := 0
	for line := range in.Lines() {
		if columns > 0 {
			p.Print(delimiterAfter(columns - 1))
		}
		p.Print(line)
		columns++
	}
	if columns > 0 {
		p.Print("\n")
	}
}

func fold(p *textio.Process) int {
	flags := getopt.ParseArgs(p.Process, withCountFlag(p, "-w", "-"), "b s w=")
	folder := folder{
		Process:        p,
		width:          parseNumberIn(p, flags.Value("w", "80"), 1, 10000),
		countsBytes:    flags.Has("b"),
		breaksAtSpaces: flags.Has("s"),
	}
	return forEachInput(p, flags.Operands, nameAndError, folder.fold)
}

// A folder wraps lines. It never keeps more than one line of output, so it can wrap an endless line of input.
type folder struct {
	*textio.Process
	width                       int
	countsBytes, breaksAtSpaces bool
}

func (f folder) fold(in *textio.Input) {
	var line []byte
	var memory textio.Reservation
	defer memory.Resize(f.Process, 0)
	column := 0
	for c, ok := in.Byte(); ok; c, ok = in.Byte() {
		if c == '\n' {
			f.Println(string(line))
			line, column = line[:0], 0
			continue
		}
		for len(line) > 0 && f.advance(column, c) > f.width {
			length := len(line)
			if space := strings.LastIndexAny(string(line), " \t"); f.breaksAtSpaces && space >= 0 {
				length = space + 1
			}
			f.Println(string(line[:length]))
			line, column = line[length:], 0
			for _, kept := range line {
				column = f.advance(column, kept)
			}
		}
		memory.Resize(f.Process, len(line)+1)
		line, column = append(line, c), f.advance(column, c)
	}
	f.Print(string(line))
}

// advance returns the column that the cursor is in after a byte has been printed.
func (f folder) advance(column int, c byte) int {
	switch {
	case f.countsBytes:
		return column + 1
	case c == '\t':
		return column + 8 - column%8
	case c == '\b':
		return max(column-1, 0)
	case c == '\r':
		return 0
	}
	return column + 1
}
