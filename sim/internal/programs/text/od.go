package text

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// An odFormat is a type of od, such as x1: characters, or numbers of a size in octal, decimal or hexadecimal.
type odFormat struct {
	kind byte // one of c, o, d, u and x
	size int
}

func od(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "b c d o x v t= A= N= j=")
	formats := parseODFormats(p, flags)
	offsetFormat, isKnown := map[string]string{"o": "%07o", "d": "%07d", "x": "%06x", "n": ""}[flags.Value("A", "o")]
	if !isKnown {
		p.Decline("-A %s", flags.Value("A", ""))
	}
	d := dump{
		skip:         parseOffset(p, flags, "j", 0),
		limit:        parseOffset(p, flags, "N", math.MaxInt64),
		rowSize:      16,
		showsRepeats: flags.Has("v"),
	}
	d.printRow = func(offset int64, row []byte) {
		margin := ""
		if offsetFormat != "" {
			margin = fmt.Sprintf(offsetFormat, offset)
		}
		for _, format := range formats {
			p.WorkOn(len(row), 2*textio.LineCost)
			p.Println(margin + format.row(row))
			margin = strings.Repeat(" ", len(margin))
		}
	}
	end, code := d.run(p, flags.Operands)
	if offsetFormat != "" {
		p.Printf(offsetFormat+"\n", end)
	}
	return code
}

// parseODFormats returns the formats of the short flags such as -c, and then those of -t.
func parseODFormats(p *textio.Process, flags getopt.CommandLine) []odFormat {
	var formats []odFormat
	for i, format := range []odFormat{{'o', 1}, {'c', 1}, {'u', 2}, {'o', 2}, {'x', 2}} {
		if flags.Has("bcdox"[i : i+1]) {
			formats = append(formats, format)
		}
	}
	for _, text := range flags.Values("t") {
		switch {
		case text == "c":
			formats = append(formats, odFormat{'c', 1})
		case len(text) == 1 && strings.ContainsAny(text, "odux"):
			formats = append(formats, odFormat{text[0], 4})
		case len(text) == 2 && strings.ContainsAny(text[:1], "odux") && strings.ContainsAny(text[1:], "1248"):
			formats = append(formats, odFormat{text[0], int(text[1] - '0')})
		default:
			p.Decline("-t %s", text)
		}
	}
	if len(formats) == 0 {
		return []odFormat{{'o', 2}}
	}
	return formats
}

// row formats some bytes. Each column is as wide as the largest number of its size, and has a space before it.
func (f odFormat) row(data []byte) string {
	var text strings.Builder
	bits := 8 * f.size
	for item := range slices.Chunk(data, f.size) {
		number := littleEndian(item)
		switch f.kind {
		case 'c':
			fmt.Fprintf(&text, " %3s", characterName(item[0]))
		case 'o':
			fmt.Fprintf(&text, " %0*o", (bits+2)/3, number)
		case 'x':
			fmt.Fprintf(&text, " %0*x", bits/4, number)
		case 'u':
			fmt.Fprintf(&text, " %*d", len(fmt.Sprint(uint64(math.MaxUint64)>>(64-bits))), number)
		case 'd':
			signed := int64(number<<(64-bits)) >> (64 - bits)
			fmt.Fprintf(&text, " %*d", len(fmt.Sprint(int64(math.MinInt64)>>(64-bits))), signed)
		}
	}
	return text.String()
}

func characterName(c byte) string {
	if i := strings.IndexByte("\x00\a\b\f\n\r\t\v", c); i >= 0 {
		return `\` + "0abfnrtv"[i:i+1]
	}
	if textio.IsPrintable(c) {
		return string(c)
	}
	return fmt.Sprintf("%03o", c)
}
