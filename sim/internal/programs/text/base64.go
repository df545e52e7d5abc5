package text

import (
	"encoding/base64"
	"io"
	"slices"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// base64Program is the program base64.
func base64Program(p *textio.Process) int {
	const usage = "[-d] [-w COL] [FILE]"
	if slices.Contains(p.Args, "--decode") && p.HasBusybox() {
		p.Fail(1, "unrecognized option '--decode'")
		p.Usage(1, usage)
	}
	flags := getopt.Parse(p.Process, "d,decode w=")
	if len(flags.Operands) > 1 {
		p.Usage(1, usage)
	}
	in := mustOpen(p, orStdin(flags.Operands)[0], nameAndError)
	if flags.Has("d") {
		decodeBase64(p, in)
	} else {
		encodeBase64(p, in, parseNumber(p, flags.Value("w", "76")))
	}
	if in.Err != nil {
		return p.Fail(1, "read error: %v", in.Err)
	}
	return 0
}

// encodeBase64 prints lines of a width, or for the width 0 one line without a newline.
func encodeBase64(p *textio.Process, in *textio.Input, width int) {
	block := make([]byte, 3<<10) // a multiple of three bytes needs no padding
	column := 0
	for length := len(block); length == len(block); {
		length, _ = io.ReadFull(in, block)
		p.WorkOn(length, textio.ByteCost)
		encoded := base64.StdEncoding.EncodeToString(block[:length])
		for width > 0 && column+len(encoded) >= width {
			p.Work(4 * textio.ByteCost)
			p.Println(encoded[:width-column])
			encoded, column = encoded[width-column:], 0
		}
		p.Print(encoded)
		column += len(encoded)
	}
	if width > 0 && column > 0 {
		p.Print("\n")
	}
}

// decodeBase64 skips the characters that are not part of the alphabet, as busybox does.
func decodeBase64(p *textio.Process, in *textio.Input) {
	var group []byte
	var decoded [3]byte
	for c, ok := in.Byte(); ok; c, ok = in.Byte() {
		if textio.IsLetter(c) || textio.IsDigit(c) || c == '+' || c == '/' || (c == '=' && len(group) > 0) {
			group = append(group, c)
		}
		if len(group) == 4 {
			length, err := base64.StdEncoding.Decode(decoded[:], group)
			if err != nil {
				p.Decline("-d with = in the middle of a group")
			}
			p.Print(string(decoded[:length]))
			group = group[:0]
		}
	}
	if len(group) > 0 {
		p.Fatal(1, "truncated input")
	}
}
