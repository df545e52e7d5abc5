package text

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// The two ways in which programs say that they cannot open a file.
const (
	nameAndError = "%s: %v"
	cannotOpen   = "can't open '%s': %v"
)

// orStdin returns the names of the files that a program reads: its operands, or else "-" for the standard input.
func orStdin(operands []string) []string {
	if len(operands) == 0 {
		return []string{"-"}
	}
	return operands
}

// forEachInput calls read with each file that can be opened, and reports the others with a format. It returns the exit
// code, which is 1 if there were any.
func forEachInput(p *textio.Process, operands []string, format string, read func(in *textio.Input)) int {
	code := 0
	for _, name := range orStdin(operands) {
		in, err := p.OpenInput(name)
		if err != nil {
			code = p.Fail(1, format, name, err)
			continue
		}
		read(in)
		in.Close()
	}
	return code
}

// mustOpen opens a file, or ends the process with a message in a format.
func mustOpen(p *textio.Process, name, format string) *textio.Input {
	in, err := p.OpenInput(name)
	if err != nil {
		p.Fatal(failureCode(p), format, name, err)
	}
	return in
}

// redirectOutput sends the standard output to a file.
func redirectOutput(p *textio.Process, name string) {
	file, err := p.Create(name)
	if err != nil {
		p.Fatal(failureCode(p), cannotOpen, name, err)
	}
	p.Stdout = file
}

// failureCode returns the exit code for an error. That is 2 for the programs whose code 1 is an answer, such as "no match".
func failureCode(p *textio.Process) int {
	if slices.Contains([]string{"grep", "egrep", "fgrep", "sort", "diff"}, p.Name()) {
		return 2
	}
	return 1
}

// parseNumber parses a number without a sign, or ends the process.
func parseNumber(p *textio.Process, text string) int {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		p.Fatal(failureCode(p), "invalid number '%s'", text)
	}
	return int(number)
}

// parseNumberIn is like parseNumber, for a number that must be in a range.
func parseNumberIn(p *textio.Process, text string, low, high int) int {
	number := parseNumber(p, text)
	if number < low || number > high {
		p.Fatal(1, "number %s is not in %d..%d range", text, low, high)
	}
	return number
}

// parseSize is like parseNumber, but accepts the suffixes b, k and m, and GNU's K, M and G.
func parseSize(p *textio.Process, text string) int64 {
	digits := textio.Span(text, textio.IsDigit)
	unit := map[string]int64{"": 1, "b": 512, "k": 1 << 10, "m": 1 << 20}[text[digits:]]
	if unit == 0 && !p.HasBusybox() {
		unit = map[string]int64{"K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9}[text[digits:]]
	}
	number, err := strconv.ParseInt(text[:digits], 10, 64)
	if err != nil || unit == 0 || number > math.MaxInt64/unit {
		p.Fatal(1, "invalid number '%s'", text)
	}
	return number * unit
}

// withCountFlag returns a program's arguments, with a short form such as "-5" rewritten with a flag, as in "-n5". The
// first argument has that form if it is one of the signs followed by a digit.
func withCountFlag(p *textio.Process, flag, signs string) []string {
	args := p.Args[1:]
	if len(args) == 0 || len(args[0]) < 2 || !strings.Contains(signs, args[0][:1]) || !textio.IsDigit(args[0][1]) {
		return args
	}
	return append([]string{flag + strings.TrimPrefix(args[0], "-")}, args[1:]...)
}
