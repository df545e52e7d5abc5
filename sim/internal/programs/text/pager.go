package text

import (
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// pager is more and less. Without a terminal they really are the same as cat. On one, the terminal's own scrolling has
// to take the place of theirs.
func pager(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "E F")
	terminal := p.Stdout.Terminal()
	if terminal == nil {
		return copyFiles(p, flags.Operands)
	}
	if len(flags.Operands) == 0 && p.Stdin.Terminal() != nil {
		p.Usage(1, "[FILE]...")
	}
	lines := 0
	code := forEachInput(p, flags.Operands, cannotOpen, func(in *textio.Input) {
		for line := range in.Lines() {
			p.Println(line)
			lines++
		}
	})
	if _, rows := terminal.Size(); lines >= rows {
		p.Flush()
		p.Notice("%s: paging is not simulated, so all lines were printed at once", p.Name())
	}
	return code
}

// clearScreen is the program clear. It moves the cursor to the top, and erases everything after it.
func clearScreen(p *textio.Process) int {
	p.Print("\x1b[H\x1b[J")
	return 0
}
