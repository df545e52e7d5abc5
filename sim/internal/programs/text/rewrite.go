package text

import (
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// dos2unix removes the carriage returns that Windows puts before newlines. Under the name unix2dos, it adds them.
func dos2unix(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "u d")
	lineEnd := "\n"
	if flags.Has("d") || (p.Name() == "unix2dos" && !flags.Has("u")) {
		lineEnd = "\r\n"
	}
	convert := func(in *textio.Input) {
		for chunk := range in.Chunks() {
			p.WorkOn(len(chunk), 4*textio.ByteCost)
			p.Print(strings.ReplaceAll(strings.ReplaceAll(string(chunk), "\r", ""), "\n", lineEnd))
		}
	}
	if len(flags.Operands) == 0 {
		convert(mustOpen(p, "-", cannotOpen))
	}
	for _, name := range flags.Operands {
		in := mustOpen(p, name, cannotOpen)
		target, err := p.RealPath(name)
		if err != nil {
			return p.Fail(1, cannotOpen, name, err)
		}
		p.ReplaceFile(target, "", func() { convert(in) })
		in.Close()
	}
	return 0
}

// envsubst, from GNU gettext, replaces $NAME and ${NAME} by the values of environment variables. If there is an operand,
// it replaces only the variables that the operand mentions.
func envsubst(p *textio.Process) int {
	operands := getopt.Parse(p.Process, "").Operands
	if len(operands) > 1 {
		return p.Fail(1, "too many arguments")
	}
	var mentioned []string
	for rest := strings.Join(operands, ""); rest != ""; {
		var name string
		_, name, rest = cutVariable(rest)
		p.Keep("")
		mentioned = append(mentioned, name)
	}
	for line := range mustOpen(p, "-", nameAndError).RawLines() {
		for line != "" {
			p.WorkOn(20+len(p.Env)+len(mentioned), 4*textio.ByteCost)
			before, name, rest := cutVariable(line)
			if name != "" && (len(operands) == 0 || slices.Contains(mentioned, name)) {
				p.Print(before)
				p.Print(p.Getenv(name))
			} else {
				p.Print(line[:len(line)-len(rest)])
			}
			line = rest
		}
	}
	return 0
}

// cutVariable splits a text around its first $. The name is "" if no valid one follows.
func cutVariable(text string) (before, name, rest string) {
	before, after, _ := strings.Cut(text, "$")
	rest, hasBrace := strings.CutPrefix(after, "{")
	length := textio.Span(rest, textio.IsWord)
	name, rest = rest[:length], rest[length:]
	isClosed := true
	if hasBrace {
		rest, isClosed = strings.CutPrefix(rest, "}")
	}
	if name == "" || textio.IsDigit(name[0]) || !isClosed {
		return before, "", after
	}
	return before, name, rest
}
