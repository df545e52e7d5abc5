package text

import (
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

func seq(p *textio.Process) int {
	const usage = "[-w] [-s SEP] [FIRST [INC]] LAST"
	flags := getopt.Parse(p.Process, "+w s=")
	operands := flags.Operands
	switch len(operands) {
	case 1:
		operands = []string{"1", "1", operands[0]}
	case 2:
		operands = slices.Insert(operands, 1, "1")
	case 3:
	default:
		p.Usage(1, usage)
	}

	var numbers [3]float64
	width, decimals := 0, 0
	for i, operand := range operands {
		number, length := textio.LeadingNumber(operand)
		if length != len(operand) {
			p.Usage(1, usage)
		}
		numbers[i] = number
		whole, fraction, _ := strings.Cut(operand, ".")
		width = max(width, len(whole))
		if i < 2 { // the digits of the last number do not change those that are printed
			decimals = max(decimals, len(fraction))
		}
	}
	if decimals > 0 {
		width += 1 + decimals
	}

	first, step, last := numbers[0], numbers[1], numbers[2]
	separator, printed := flags.Value("s", "\n"), 0.0
	if !flags.Has("w") {
		width = 0
	}
	for value := first; (step >= 0 && value <= last) || (step < 0 && value >= last); value = first + printed*step {
		p.Work(textio.LineCost)
		if printed > 0 {
			p.Print(separator)
		}
		if width == 0 && decimals == 0 && value == float64(int64(value)) { // the usual case is much faster this way
			p.Print(strconv.FormatInt(int64(value), 10))
		} else {
			p.Printf("%0*.*f", width, decimals, value)
		}
		printed++
	}
	if printed > 0 {
		p.Print("\n")
	}
	return 0
}

func yes(p *textio.Process) int {
	line := "y\n"
	if len(p.Args) > 1 {
		line = strings.Join(p.Args[1:], " ") + "\n"
	}
	block := strings.Repeat(line, 1+4096/len(line))
	for {
		p.Print(block)
	}
}
