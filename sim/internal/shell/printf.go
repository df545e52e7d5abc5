package shell

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A printer is one run of printf.
type printer struct {
	shell   *shell
	args    []string // those that are left
	output  strings.Builder
	stopped bool
	status  int
}

// printf uses its format again and again until no argument is left.
func (s *shell) printf(args []string) int {
	args = args[1:]
	variableName := ""
	if s.dialect == bash && len(args) > 1 && args[0] == "-v" {
		variableName, args = args[1], args[2:]
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return s.complainAsProgram(2, "usage: printf FORMAT [ARGUMENT...]")
	}
	p := &printer{shell: s, args: args[1:]}
	for {
		left := len(p.args)
		p.format(args[0])
		if p.stopped || len(p.args) == 0 || len(p.args) == left {
			break
		}
	}
	if variableName != "" {
		s.assign(variableName, p.output.String())
	} else if p.output.Len() > 0 {
		s.p.Print(p.output.String())
	}
	return p.status
}

func (p *printer) write(text string) {
	p.shell.hold(len(text) + 1)
	p.output.WriteString(text)
}

func (p *printer) format(format string) {
	for format != "" && !p.stopped {
		plain, rest, hasDirective := strings.Cut(format, "%")
		plain, p.stopped = p.shell.unescape(plain, formatEscapes)
		p.write(plain)
		if !hasDirective || p.stopped {
			return
		}
		format = p.directive(rest)
	}
}

// directive prints the conversion that a text begins with, after its %. It returns the rest of the text.
func (p *printer) directive(text string) string {
	s := p.shell
	rest := strings.TrimLeft(text, "-+ #0")
	flags := text[:len(text)-len(rest)]
	width, rest := p.size(rest)
	if width < 0 {
		flags, width = flags+"-", -width
	}
	precision := -1
	if after, hasPrecision := strings.CutPrefix(rest, "."); hasPrecision {
		precision, rest = p.size(after)
	}
	rest = strings.TrimLeft(rest, "lLhz")
	s.hold(width + max(precision, 0))
	spec := "%" + flags
	if width > 0 {
		spec += strconv.Itoa(width)
	}
	if precision >= 0 {
		spec += "." + strconv.Itoa(precision)
	}
	pad := func(text string) {
		if precision >= 0 {
			text = text[:min(precision, len(text))]
		}
		spaces := strings.Repeat(" ", max(width-len(text), 0))
		if strings.Contains(flags, "-") {
			p.write(text + spaces)
		} else {
			p.write(spaces + text)
		}
	}

	verb := rest[:min(1, len(rest))]
	switch {
	case strings.HasPrefix(text, "%"):
		p.write("%")
	case verb == "s":
		pad(p.next())
	case verb == "b":
		var unescaped string
		unescaped, p.stopped = s.unescape(p.next(), echoEscapes)
		pad(unescaped)
	case verb == "c":
		pad((p.next() + "\x00")[:1])
	case verb == "d" || verb == "i":
		p.write(fmt.Sprintf(spec+"d", p.integer()))
	case strings.ContainsAny(verb, "uoxX"):
		number := uint64(p.integer())
		spec = strings.NewReplacer("+", "", " ", "").Replace(spec)
		if number == 0 {
			spec = strings.ReplaceAll(spec, "#", "")
		}
		p.write(fmt.Sprintf(spec+strings.ReplaceAll(verb, "u", "d"), number))
	case strings.ContainsAny(verb, "feEgG"):
		if precision < 0 {
			spec += ".6"
		}
		p.write(fmt.Sprintf(spec+verb, p.float()))
	case s.dialect == bash && (verb == "q" || verb == "("):
		p.status, p.stopped = s.notSimulated("printf %%%s", verb), true
	default:
		p.status, p.stopped = s.complainAsProgram(1, "%%%s: invalid format", text), true
	}
	return rest[len(verb):]
}

// size takes a width or a precision, which may be * for the next argument.
func (p *printer) size(text string) (int, string) {
	const limit = 1e6 // fmt has the same
	rest := strings.TrimLeft(text, "0123456789")
	size, _ := strconv.ParseInt(text[:len(text)-len(rest)], 10, 64)
	if after, isArgument := strings.CutPrefix(text, "*"); isArgument {
		size, rest = p.integer(), after
	}
	if size > limit || size < -limit {
		p.shell.p.KillForLimit(limit, "characters in a field of printf")
	}
	return int(size), rest
}

func (p *printer) next() string {
	if len(p.args) == 0 {
		return ""
	}
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

func (p *printer) integer() int64 {
	arg := p.next()
	if len(arg) > 1 && (arg[0] == '\'' || arg[0] == '"') {
		return int64(arg[1])
	}
	number, err := strconv.ParseInt(strings.TrimLeft(arg, defaultIFS), 0, 64)
	if err != nil || strings.ContainsAny(arg, "_oO") {
		p.rejectNumber(arg)
		return 0
	}
	return number
}

func (p *printer) float() float64 {
	arg := p.next()
	number, err := strconv.ParseFloat(strings.TrimLeft(arg, defaultIFS), 64)
	if math.IsInf(number, 0) || math.IsNaN(number) {
		p.status = p.shell.notSimulated("printf of %s", arg)
	} else if err != nil && arg != "" {
		p.rejectNumber(arg)
	}
	return number
}

func (p *printer) rejectNumber(arg string) {
	s := p.shell
	if arg != "" || s.dialect == ash {
		p.status = s.complainAsProgram(1, byDialect(s, "invalid number '%s'", "%s: expected numeric value", "%s: invalid number"), arg)
	}
}
