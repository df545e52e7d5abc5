package text

import (
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

func uniq(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "c d u i f= s= w=")
	if len(flags.Operands) > 2 {
		p.Usage(1, "[-cduiz] [-f,s,w N] [FILE [OUTFILE]]")
	}
	keyOf := uniqKey(p, flags)
	in := mustOpen(p, orStdin(flags.Operands)[0], cannotOpen)
	if len(flags.Operands) == 2 && flags.Operands[1] != "-" {
		redirectOutput(p, flags.Operands[1])
	}

	showsCounts, showsSingle, showsRepeated := flags.Has("c"), !flags.Has("d"), !flags.Has("u")
	var memory textio.Reservation
	line, ok := in.Line()
	for ok {
		memory.Resize(p, len(line))
		first, key, count := line, keyOf(line), 0
		for ok && (count == 0 || keyOf(line) == key) {
			count++
			line, ok = in.Line()
		}
		if (count == 1 && showsSingle) || (count > 1 && showsRepeated) {
			if showsCounts {
				p.Printf("%7d ", count)
			}
			p.Println(first)
		}
	}
	if in.Err != nil {
		return p.Fail(1, "%s: I/O error", in.Name)
	}
	return 0
}

// uniqKey returns the function that selects the part of a line that is compared.
func uniqKey(p *textio.Process, flags getopt.CommandLine) func(line string) string {
	fields, chars := parseNumber(p, flags.Value("f", "0")), parseNumber(p, flags.Value("s", "0"))
	width := parseNumber(p, flags.Value("w", "2147483647"))
	foldsCase := flags.Has("i")
	return func(line string) string {
		p.WorkOn(len(line), textio.ByteCost)
		for i := 0; i < fields && line != ""; i++ {
			line = line[spacesAndWord(line):]
		}
		line = line[min(chars, len(line)):]
		line = line[:min(width, len(line))]
		if foldsCase {
			return textio.ToLower(line)
		}
		return line
	}
}
