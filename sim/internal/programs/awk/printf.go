package awk

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// maxWidth is the largest width or precision that package fmt accepts.
const maxWidth = 1_000_000

// A conversion is one part of a format, such as %-8.2f.
type conversion struct {
	flags     string
	width     int
	precision int // -1 if there is none
	verb      byte
}

// format formats values as C's printf does. A missing value counts as unset.
func (a *interpreter) format(format string, values []value) string {
	var result strings.Builder
	for {
		literal, rest, found := strings.Cut(format, "%")
		a.add(&result, literal)
		if !found {
			return result.String()
		}
		a.Work(4 * textio.LineCost)
		if rest == "" || rest[0] == '%' {
			a.add(&result, "%")
			format = strings.TrimPrefix(rest, "%")
			continue
		}
		var c conversion
		c, format = a.cutConversion(rest)
		var next value
		if len(values) > 0 {
			next, values = values[0], values[1:]
		}
		a.WorkOn(c.width+c.precision, textio.ByteCost)
		a.add(&result, a.convert(c, next))
	}
}

// cutConversion parses what follows a %.
func (a *interpreter) cutConversion(format string) (c conversion, rest string) {
	cutNumber := func() int {
		length := textio.Span(rest, textio.IsDigit)
		parsed, _ := strconv.Atoi(rest[:length])
		rest = rest[length:]
		return parsed
	}
	rest = strings.TrimLeft(format, "-+ #0")
	c = conversion{flags: format[:len(format)-len(rest)], precision: -1}
	c.width = cutNumber()
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		c.precision = cutNumber()
	}
	switch {
	case c.width > maxWidth || c.precision > maxWidth:
		a.Flush()
		a.KillForLimit(maxWidth, "characters in one conversion of printf")
	case rest != "" && strings.IndexByte("*'laA", rest[0]) >= 0:
		a.Decline("with %c in a format", rest[0])
	case rest == "" || strings.IndexByte("cdiouxXeEfFgGs", rest[0]) < 0:
		a.fail("Invalid format specifier")
	}
	c.verb = rest[0]
	return c, rest[1:]
}

func (a *interpreter) convert(c conversion, v value) string {
	n := v.toNumber()
	switch {
	case c.verb == 's':
		content := a.toText(v)
		if c.precision >= 0 {
			content = content[:min(c.precision, len(content))]
		}
		return c.pad(content)
	case c.verb == 'c' && v.isNumeric():
		return c.pad(string([]byte{byte(v.toInt())}))
	case c.verb == 'c':
		return c.pad((v.text + "\x00")[:1])
	case math.IsInf(n, 0) || math.IsNaN(n):
		return c.pad(strings.ToLower(strings.TrimPrefix(fmt.Sprint(n), "+")))
	}

	whole := int64(max(min(n, math.Nextafter(1<<63, 0)), -(1 << 63)))
	switch c.verb {
	case 'd', 'i':
		return fmt.Sprintf(c.goFormat('d'), whole)
	case 'u':
		return fmt.Sprintf(c.goFormat('d'), uint64(whole))
	case 'o', 'x', 'X':
		return fmt.Sprintf(c.goFormat(c.verb), uint64(whole))
	}
	if c.precision < 0 {
		c.precision = 6 // Go's default for %g differs from C's
	}
	return fmt.Sprintf(c.goFormat(c.verb), n)
}

// goFormat returns the conversion for package fmt, with one of its verbs.
func (c conversion) goFormat(verb byte) string {
	format := "%" + c.flags
	if c.width > 0 {
		format += strconv.Itoa(c.width)
	}
	if c.precision >= 0 {
		format += "." + strconv.Itoa(c.precision)
	}
	return format + string(verb)
}

// pad adds spaces up to the width. Unlike package fmt, it counts bytes.
func (c conversion) pad(content string) string {
	padding := strings.Repeat(" ", max(c.width-len(content), 0))
	if strings.Contains(c.flags, "-") {
		return content + padding
	}
	return padding + content
}
