package text

import (
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// compareFiles is the program cmp.
func compareFiles(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "l s")
	if len(flags.Operands) == 0 {
		p.Usage(2, "[-ls] FILE1 [FILE2]")
	}
	if len(flags.Operands) > 2 {
		p.Decline("with bytes to skip")
	}
	var inputs [2]*textio.Input
	for i, name := range append(flags.Operands, "-")[:2] {
		in, err := p.OpenInput(name)
		if err != nil && flags.Has("s") {
			return 2
		}
		if err != nil {
			return p.Fail(2, nameAndError, name, err)
		}
		inputs[i] = in
	}
	if inputs[0] == inputs[1] {
		return 0
	}
	return compareBytes(p, inputs[0], inputs[1], flags.Has("s"), flags.Has("l"))
}

func compareBytes(p *textio.Process, a, b *textio.Input, isSilent, listsAll bool) int {
	code := 0
	for position, line := 1, 1; ; position++ {
		x, hasX := a.Byte()
		y, hasY := b.Byte()
		shorter := a
		if hasX {
			shorter = b
		}
		switch {
		case shorter.Err != nil:
			return p.Fail(2, "%s: I/O error", shorter.Name)
		case !hasX && !hasY:
			return code
		case hasX && hasY && x == y:
			if x == '\n' {
				line++
			}
		case isSilent:
			return 1
		case !hasX || !hasY:
			return p.Fail(1, "EOF on %s", shorter.Name)
		case listsAll:
			p.Printf("%d %3o %3o\n", position, x, y)
			code = 1
		default:
			p.Printf("%s %s differ: char %d, line %d\n", a.Name, b.Name, position, line)
			return 1
		}
	}
}

// comm prints three columns: the lines that only the first sorted file has, those of the second, and those of both.
func comm(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "1 2 3")
	if len(flags.Operands) != 2 {
		p.Usage(1, "[-123] FILE1 FILE2")
	}
	isShown := [3]bool{!flags.Has("1"), !flags.Has("2"), !flags.Has("3")}
	printIn := func(column int, line string) {
		if !isShown[column] {
			return
		}
		for _, before := range isShown[:column] {
			if before {
				p.Print("\t")
			}
		}
		p.Println(line)
	}

	a, b := mustOpen(p, flags.Operands[0], nameAndError), mustOpen(p, flags.Operands[1], nameAndError)
	x, hasX := a.Line()
	y, hasY := b.Line()
	for hasX || hasY {
		order := strings.Compare(x, y)
		switch {
		case !hasY || (hasX && order < 0):
			printIn(0, x)
			x, hasX = a.Line()
		case !hasX || order > 0:
			printIn(1, y)
			y, hasY = b.Line()
		default:
			printIn(2, x)
			x, hasX = a.Line()
			y, hasY = b.Line()
		}
	}
	return 0
}
