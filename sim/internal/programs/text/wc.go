package text

import (
	"fmt"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// counts has what wc finds in a file.
type counts struct{ lines, words, bytes, longestLine int64 }

func wc(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "l w m c L")
	if len(flags.Options) == 0 {
		flags.Options = []getopt.Option{{Name: "l"}, {Name: "w"}, {Name: "c"}}
	}
	var total counts
	readCode := 0
	openCode := forEachInput(p, flags.Operands, nameAndError, func(in *textio.Input) {
		found := count(p, in)
		if in.Err != nil {
			readCode = p.Fail(1, nameAndError, in.Name, in.Err)
		}
		printCounts(p, flags, found, in.Name)
		total.lines += found.lines
		total.words += found.words
		total.bytes += found.bytes
		total.longestLine = max(total.longestLine, found.longestLine)
	})
	if len(flags.Operands) > 1 {
		printCounts(p, flags, total, "total")
	}
	return max(openCode, readCode)
}

func count(p *textio.Process, in *textio.Input) counts {
	var found counts
	var column int64
	inWord := false
	for chunk := range in.Chunks() {
		p.WorkOn(len(chunk), textio.ByteCost)
		found.bytes += int64(len(chunk))
		for _, c := range chunk {
			switch {
			case c == '\t':
				column += 8 - column%8
			case c == '\n':
				found.lines++
				column = 0
			case c == '\r' || c == '\f':
				column = 0
			case textio.IsPrintable(c):
				column++
			}
			found.longestLine = max(found.longestLine, column)
			if textio.IsSpace(c) {
				inWord = false
			} else if textio.IsPrintable(c) && !inWord {
				inWord = true
				found.words++
			}
		}
	}
	return found
}

func printCounts(p *textio.Process, flags getopt.CommandLine, found counts, name string) {
	var columns []string
	for i, value := range []int64{found.lines, found.words, found.bytes, found.bytes, found.longestLine} {
		if flags.Has("lwmcL"[i : i+1]) {
			columns = append(columns, fmt.Sprintf("%9d", value))
		}
	}
	if len(columns) == 1 && len(flags.Operands) <= 1 {
		columns[0] = strings.TrimSpace(columns[0])
	}
	if len(flags.Operands) > 0 {
		columns = append(columns, name)
	}
	p.Println(strings.Join(columns, " "))
}
