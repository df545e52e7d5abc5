package text

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// A dump is what od, hexdump and xxd share: they read their files as one, and print a row for every few bytes.
type dump struct {
	skip, limit  int64
	rowSize      int
	showsRepeats bool // otherwise one * stands for the rows that are equal to the one before
	printRow     func(offset int64, row []byte)
}

// parseOffset parses a decimal, octal or hexadecimal number. It returns fallback if the flag was not given.
func parseOffset(p *textio.Process, flags getopt.CommandLine, flag string, fallback int64) int64 {
	if !flags.Has(flag) {
		return fallback
	}
	number, err := strconv.ParseUint(flags.Value(flag, ""), 0, 63)
	if err != nil {
		p.Decline("-%s %s", flag, flags.Value(flag, ""))
	}
	return int64(number)
}

// run prints the rows. It returns the offset of the end, and the exit code.
func (d dump) run(p *textio.Process, names []string) (end int64, code int) {
	var readers []io.Reader
	for _, name := range orStdin(names) {
		in, err := p.OpenInput(name)
		switch {
		case err != nil:
			code = p.Fail(1, nameAndError, name, err)
		case modeOf(in).IsDir():
			code = p.Fail(1, "%s: Is a directory", name)
		default:
			readers = append(readers, in)
		}
	}
	if len(readers) == 0 {
		p.Exit(code)
	}
	all := io.MultiReader(readers...)
	end, err := io.CopyN(io.Discard, all, d.skip)
	if err != nil {
		p.Decline("with an offset past the end of the input")
	}
	all = io.LimitReader(all, d.limit)

	row := make([]byte, d.rowSize)
	var previous []byte
	isRepeating := false
	for length := d.rowSize; length == d.rowSize; end += int64(length) {
		length, _ = io.ReadFull(all, row)
		p.WorkOn(length, textio.LineCost)
		if length > 0 && (d.showsRepeats || !bytes.Equal(row[:length], previous)) {
			d.printRow(end, row[:length])
			previous, isRepeating = append(previous[:0], row...), false
		} else if length > 0 && !isRepeating {
			p.Println("*")
			isRepeating = true
		}
	}
	return end, code
}

// littleEndian returns the number that some bytes stand for on the usual processors.
func littleEndian(data []byte) uint64 {
	var number uint64
	for i, c := range data {
		number |= uint64(c) << (8 * i)
	}
	return number
}

// withDots replaces the bytes that cannot be printed.
func withDots(row []byte) string {
	text := bytes.Clone(row)
	for i, c := range text {
		if !textio.IsPrintable(c) {
			text[i] = '.'
		}
	}
	return string(text)
}

func hexdump(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "C v n= s=")
	d := dump{
		skip:         parseOffset(p, flags, "s", 0),
		limit:        parseOffset(p, flags, "n", math.MaxInt64),
		rowSize:      16,
		showsRepeats: flags.Has("v"),
	}
	offsetFormat := "%07x"
	d.printRow = func(offset int64, row []byte) {
		p.Printf("%07x%-40s\n", offset, odFormat{kind: 'x', size: 2}.row(row))
	}
	if flags.Has("C") {
		offsetFormat = "%08x"
		d.printRow = func(offset int64, row []byte) {
			half := min(8, len(row))
			p.Printf("%08x  % -23x  % -23x  |%s|\n", offset, row[:half], row[half:], withDots(row))
		}
	}
	end, code := d.run(p, flags.Operands)
	if end > 0 {
		p.Printf(offsetFormat+"\n", end)
	}
	return code
}

func xxd(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "p r c= g= l= s=")
	if len(flags.Operands) > 1 {
		p.Decline("with an output file")
	}
	if flags.Has("r") {
		if !flags.Has("p") {
			p.Decline("-r without -p")
		}
		return decodeHex(p, mustOpen(p, orStdin(flags.Operands)[0], nameAndError))
	}
	d := dump{skip: parseOffset(p, flags, "s", 0), limit: parseOffset(p, flags, "l", math.MaxInt64), showsRepeats: true}
	if flags.Has("p") {
		d.rowSize = int(parseOffset(p, flags, "c", 30))
		d.printRow = func(_ int64, row []byte) { p.Printf("%x\n", row) }
	} else {
		d.rowSize = int(parseOffset(p, flags, "c", 16))
		groupSize := parseNumber(p, flags.Value("g", "2"))
		d.printRow = func(offset int64, row []byte) {
			p.Printf("%08x: %s  %s\n", offset, hexGroups(row, d.rowSize, groupSize), withDots(row))
		}
	}
	if d.rowSize < 1 || d.rowSize > 1<<16 {
		p.Decline("-c %d", d.rowSize)
	}
	_, code := d.run(p, flags.Operands)
	return code
}

// hexGroups formats bytes with a space between their groups, and with spaces in place of those that a short row lacks.
func hexGroups(row []byte, rowSize, groupSize int) string {
	var text strings.Builder
	for i := range rowSize {
		if i > 0 && groupSize > 0 && i%groupSize == 0 {
			text.WriteString(" ")
		}
		if i < len(row) {
			fmt.Fprintf(&text, "%02x", row[i])
		} else {
			text.WriteString("  ")
		}
	}
	return text.String()
}

func decodeHex(p *textio.Process, in *textio.Input) int {
	for line := range in.Lines() {
		p.WorkOn(len(line), 4*textio.ByteCost)
		for word := range strings.FieldsSeq(line) {
			decoded, err := hex.DecodeString(word)
			if err != nil {
				p.Decline("-r with anything but pairs of hexadecimal digits")
			}
			p.Print(string(decoded))
		}
	}
	return 0
}

// printStrings is the program strings.
func printStrings(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "a n=")
	shortest := parseNumberIn(p, flags.Value("n", "4"), 1, math.MaxInt32)
	p.Hold(int64(shortest))
	return forEachInput(p, flags.Operands, nameAndError, func(in *textio.Input) {
		var pending []byte // the start of a string that may still be too short
		length := 0
		for more := true; more; {
			var c byte
			if c, more = in.Byte(); !textio.IsPrintable(c) && c != '\t' {
				if length >= shortest {
					p.Print("\n")
				}
				pending, length = pending[:0], 0
				continue
			}
			pending, length = append(pending, c), length+1
			if length >= shortest {
				p.Print(string(pending))
				pending = pending[:0]
			}
		}
	})
}
