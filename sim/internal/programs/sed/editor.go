package sed

import (
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// An editor runs a script.
type editor struct {
	*textio.Process
	commands []*command
	isQuiet  bool
	code     int

	names      []string // the files that have not been opened yet
	input      *textio.Input
	lineNumber int

	patternSpace, holdSpace string
	memory                  textio.Reservation
	lastPattern             *posixregexp.Regexp
	hasSubstituted          bool       // since the last line was read, or the last t
	appended                []*command // the a and r commands whose text comes after this line
	files                   map[string]*kernel.File

	// A last line without a newline is printed without one, unless more output follows.
	lineLacksNewline, outputLacksNewline bool
}

// An outcome is how a run of the script has ended.
type outcome int

const (
	finished  outcome = iota // the pattern space is printed
	deleted                  // it is not
	restarted                // the script runs again, without a new line
	quit
)

// edit runs the script on each line of some files.
func (e *editor) edit(names []string) {
	e.names, e.lineNumber, e.outputLacksNewline = names, 0, false
	e.createFiles()
	for _, c := range e.commands {
		c.isInRange, c.hasStarted = false, false
	}
	for result := finished; result != quit; {
		if result != restarted {
			if e.atLastLine() {
				break
			}
			e.patternSpace, e.hasSubstituted = e.readLine(), false
		}
		result = e.runScript()
		if (result == finished || result == quit) && !e.isQuiet {
			e.printPatternSpace()
		}
		e.printAppended()
	}
	if e.input != nil {
		e.input.Close()
		e.input = nil
	}
}

// atLastLine reports whether no line follows. It has to wait for the next line, so it is called only when necessary.
func (e *editor) atLastLine() bool {
	for e.input == nil || e.input.AtEnd() {
		if len(e.names) == 0 {
			return true
		}
		if e.input != nil {
			e.input.Close()
		}
		var err error
		if e.input, err = e.OpenInput(e.names[0]); err != nil {
			e.code = e.Fail(1, "%s: %v", e.names[0], err)
		}
		e.names = e.names[1:]
	}
	return false
}

func (e *editor) readLine() string {
	line, hasNewline := strings.CutSuffix(e.input.ReadThrough('\n'), "\n")
	e.lineNumber++
	e.lineLacksNewline = !hasNewline
	return line
}

// reserve holds memory for the two spaces, and for a text that is being built.
func (e *editor) reserve(extra int) {
	e.memory.Resize(e.Process, len(e.patternSpace)+len(e.holdSpace)+extra+8*len(e.appended))
}

func (e *editor) joinLines(first, second string) string {
	e.reserve(len(first) + len(second))
	e.WorkOn(len(first)+len(second), textio.CopyCost)
	return first + "\n" + second
}

func (e *editor) runScript() outcome {
	for next := 0; next < len(e.commands); {
		e.Work(textio.LineCost)
		c := e.commands[next]
		next++
		if e.selects(c) == c.isNegated {
			if c.name == '{' {
				next = c.target
			}
			continue
		}
		switch c.name {
		case 'b', 't', 'T':
			if e.jumps(c) {
				next = c.target
			}
		case 'n', 'N':
			if e.atLastLine() {
				return finished
			}
			e.readNext(c)
		case 'c':
			if !c.isInRange || c.isNegated { // a range is replaced as a whole, at its end
				e.printLine(c.text)
			}
			return deleted
		case 'd':
			return deleted
		case 'D':
			_, rest, found := strings.Cut(e.patternSpace, "\n")
			if !found {
				return deleted
			}
			e.patternSpace = rest
			return restarted
		case 'q':
			return quit
		default:
			e.apply(c)
		}
	}
	return finished
}

func (e *editor) jumps(c *command) bool {
	if c.name == 'b' {
		return true
	}
	hadSubstituted := e.hasSubstituted
	e.hasSubstituted = false
	return hadSubstituted == (c.name == 't')
}

// readNext reads a line in place of the pattern space for n, and appends it for N.
func (e *editor) readNext(c *command) {
	if c.name == 'N' {
		e.printAppended()
		e.patternSpace = e.joinLines(e.patternSpace, e.readLine())
		return
	}
	if !e.isQuiet {
		e.printPatternSpace()
	}
	e.printAppended()
	e.patternSpace, e.hasSubstituted = e.readLine(), false
}

// apply runs a command after which the script simply continues.
func (e *editor) apply(c *command) {
	switch c.name {
	case 'a', 'r':
		e.reserve(0)
		e.appended = append(e.appended, c)
	case 'i':
		e.printLine(c.text)
	case '=':
		e.printLine(strconv.Itoa(e.lineNumber))
	case 'p':
		e.printLine(e.patternSpace)
	case 'P':
		first, _, _ := strings.Cut(e.patternSpace, "\n")
		e.printLine(first)
	case 'w':
		e.writeTo(c.text)
	case 'g':
		e.patternSpace = e.holdSpace
	case 'G':
		e.patternSpace, e.lineLacksNewline = e.joinLines(e.patternSpace, e.holdSpace), false
	case 'h':
		e.holdSpace = e.patternSpace
	case 'H':
		e.holdSpace = e.joinLines(e.holdSpace, e.patternSpace)
	case 'x':
		e.patternSpace, e.holdSpace, e.lineLacksNewline = e.holdSpace, e.patternSpace, false
	case 'y':
		e.transliterate(c.from, c.to)
	case 's':
		if !e.substitute(c.substitution) {
			return
		}
		e.hasSubstituted = true
		if c.substitution.prints {
			e.printPatternSpace()
		}
		if c.substitution.file != "" {
			e.writeTo(c.substitution.file)
		}
	}
}

func (e *editor) transliterate(from, to string) {
	e.reserve(len(e.patternSpace))
	e.WorkOn(len(e.patternSpace)*(4+len(from)/32), textio.ByteCost)
	text := []byte(e.patternSpace)
	for i, c := range text {
		if j := strings.IndexByte(from, c); j >= 0 && j < len(to) {
			text[i] = to[j]
		}
	}
	e.patternSpace = string(text)
}
