package text

import (
	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func cat(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "n b v t e A u")
	showsTabs, showsEnds := flags.Has("t") || flags.Has("A"), flags.Has("e") || flags.Has("A")
	isNumbered := flags.Has("n") || flags.Has("b")
	switch {
	case flags.Has("v") || showsTabs || showsEnds:
		if isNumbered {
			p.Decline("-n or -b together with -v, -t, -e or -A")
		}
		return forEachInput(p, flags.Operands, nameAndError, func(in *textio.Input) { printVisibly(p, in, showsTabs, showsEnds) })
	case isNumbered:
		numbering := numbering{next: 1, step: 1, width: 6, separator: "\t", style: "a"}
		if flags.Has("b") {
			numbering.style = "t"
		}
		return forEachInput(p, flags.Operands, nameAndError, func(in *textio.Input) { numbering.print(p, in) })
	}
	return copyFiles(p, flags.Operands)
}

// copyFiles prints files as they are.
func copyFiles(p *textio.Process, names []string) int {
	readCode := 0
	openCode := forEachInput(p, names, cannotOpen, func(in *textio.Input) {
		copyRest(p, in)
		if in.Err != nil {
			readCode = p.Fail(1, "read error: %v", in.Err)
		}
	})
	return max(openCode, readCode)
}

func copyRest(p *textio.Process, in *textio.Input) {
	for chunk := range in.Chunks() {
		p.Print(string(chunk))
	}
}

func printVisibly(p *textio.Process, in *textio.Input, showsTabs, showsEnds bool) {
	for c, ok := in.Byte(); ok; c, ok = in.Byte() {
		switch {
		case c == '\n' && showsEnds:
			p.Print("$\n")
		case c == '\n' || (c == '\t' && !showsTabs):
			p.Print(string(c))
		default:
			p.Print(caretNotation(c))
		}
	}
}

// caretNotation shows a control character as in "^C", and a byte above ASCII with "M-" before it.
func caretNotation(c byte) string {
	prefix := ""
	if c >= 0x80 {
		prefix, c = "M-", c-0x80
	}
	if !textio.IsPrintable(c) {
		return prefix + "^" + string(c^0x40)
	}
	return prefix + string(c)
}

// A numbering is how nl and "cat -n" number lines.
type numbering struct {
	next, step, width int
	separator         string
	style             string // "a" numbers all lines, "t" those that are not empty, and "n" none
	blank             string // stands before a line that gets no number
}

func (n *numbering) print(p *textio.Process, in *textio.Input) {
	for line := range in.Lines() {
		if n.style == "a" || (n.style == "t" && line != "") {
			p.Printf("%*d%s", n.width, n.next, n.separator)
			n.next += n.step
		} else {
			p.Print(n.blank)
		}
		p.Println(line)
	}
}

func tee(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "a i")
	mode := memfs.Truncate
	if flags.Has("a") {
		mode = memfs.Append
	}
	if flags.Has("i") {
		p.Notify(nil, kernel.SIGINT)
	}
	code := 0
	files, names := []*kernel.File{p.Stdout}, []string{"standard output"}
	for _, name := range flags.Operands {
		file := p.Stdout
		if name != "-" {
			var err error
			if file, err = p.OpenFile(name, memfs.WriteOnly|memfs.Create|mode, 0o666); err != nil {
				code = p.Fail(1, nameAndError, name, err)
				continue
			}
		}
		files, names = append(files, file), append(names, name)
	}

	// The other files still get everything after one has failed, even if that is a pipe without a reader.
	p.Notify(nil, kernel.SIGPIPE)
	failed := make([]bool, len(files))
	for chunk := range mustOpen(p, "-", nameAndError).Chunks() {
		for i, file := range files {
			if _, err := file.Write(chunk); err != nil {
				failed[i] = true
			}
		}
	}
	for i, name := range names {
		if failed[i] {
			return p.Fail(1, "%s: I/O error", name)
		}
	}
	return code
}
