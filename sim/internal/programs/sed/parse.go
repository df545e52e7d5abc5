package sed

import (
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// A command is a letter with its addresses and arguments.
type command struct {
	first, last *address // both nil for every line, and last nil for single lines
	isNegated   bool
	name        byte

	text         string // the text of a, i and c, a label, or the name of a file
	target       int    // the index of the command that a jump leads to; for {, the one after the block
	substitution *substitution
	from, to     string // the characters of y

	isInRange  bool
	hasStarted bool // whether a range that starts at a number has done so
	rangeEnd   int  // the line that ends the current range, if last is a number
}

// commandSize is about how much memory a command takes.
const commandSize = 256

type addressKind int

const (
	lineNumber   addressKind = iota // 3
	linesAfter                      // +3
	lastLine                        // $
	matchingLine                    // /pattern/
)

type address struct {
	kind    addressKind
	number  int
	pattern *posixregexp.Regexp // nil for the one that was used last
}

type parser struct {
	*textio.Process
	rest     string
	syntax   posixregexp.Flags
	commands []*command
	blocks   []*command // the { commands that are still open
	labels   map[string]int
}

// parse compiles a script. It ends the process if the script has an error.
func parse(process *textio.Process, script string, isExtended bool) []*command {
	p := parser{Process: process, rest: script, labels: map[string]int{}}
	if isExtended {
		p.syntax = posixregexp.Extended
	}
	p.WorkOn(len(script), 4*textio.ByteCost)
	for p.skipAll(textio.Spaces + ";"); p.rest != ""; p.skipAll(textio.Spaces + ";") {
		if p.skip("#") {
			p.takeUntil("\n")
		} else {
			p.parseCommand()
		}
	}
	if len(p.blocks) > 0 {
		p.Fatal(1, "unterminated {")
	}
	p.labels[""] = len(p.commands)
	for _, c := range p.commands {
		if strings.IndexByte("btT", c.name) >= 0 {
			var found bool
			if c.target, found = p.labels[c.text]; !found {
				p.Fatal(1, "can't find label for jump to '%s'", c.text)
			}
		}
	}
	return p.commands
}

func (p *parser) skip(prefix string) bool {
	rest, found := strings.CutPrefix(p.rest, prefix)
	p.rest = rest
	return found
}

func (p *parser) skipAll(characters string) { p.rest = strings.TrimLeft(p.rest, characters) }

func (p *parser) take(length int) string {
	text := p.rest[:length]
	p.rest = p.rest[length:]
	return text
}

func (p *parser) takeUntil(characters string) string {
	return p.take(textio.Span(p.rest, func(c byte) bool { return strings.IndexByte(characters, c) < 0 }))
}

func (p *parser) atDigit() bool { return p.rest != "" && textio.IsDigit(p.rest[0]) }

func (p *parser) takeNumber() int {
	number, _ := strconv.ParseInt(p.take(textio.Span(p.rest, textio.IsDigit)), 10, 32) // too large becomes the largest
	return int(number)
}

func (p *parser) parseCommand() {
	p.Work(10 * textio.LineCost)
	p.Hold(commandSize)
	c := &command{first: p.parseAddress()}
	if c.first != nil && p.skip(",") {
		p.skipAll(" ")
		if p.skip("+") {
			c.last = &address{kind: linesAfter, number: p.takeNumber()}
		} else if c.last = p.parseAddress(); c.last == nil {
			p.Fatal(1, "no address after comma")
		}
	}
	p.skipAll(" \t")
	c.isNegated = p.skip("!")
	p.skipAll(" \t")
	if p.rest == "" || p.rest[0] == '\n' {
		p.Fatal(1, "missing command")
	}
	c.name = p.take(1)[0]
	p.commands = append(p.commands, c)
	p.parseArguments(c)
}

func (p *parser) parseAddress() *address {
	switch {
	case p.atDigit():
		number := p.takeNumber()
		if number == 0 {
			p.Decline("with the address 0")
		}
		return &address{kind: lineNumber, number: number}
	case p.skip("$"):
		return &address{kind: lastLine}
	case strings.HasPrefix(p.rest, "/") || p.skip(`\`):
		return &address{kind: matchingLine, pattern: p.compile(p.takeDelimited(p.takeDelimiter(), true), 0)}
	}
	return nil
}

func (p *parser) parseArguments(c *command) {
	switch c.name {
	case 'd', 'D', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', '=':
	case 'q':
		if p.skipAll(" "); p.atDigit() {
			p.Decline("with an exit code after q")
		}
	case '{':
		p.blocks = append(p.blocks, c)
	case '}':
		if len(p.blocks) > 0 {
			p.blocks[len(p.blocks)-1].target = len(p.commands)
			p.blocks = p.blocks[:len(p.blocks)-1]
		}
	case ':', 'b', 't', 'T':
		p.skipAll(" \t")
		if c.text = p.takeUntil(textio.Spaces + ";"); c.name == ':' {
			p.labels[c.text] = len(p.commands)
		}
	case 'a', 'i', 'c':
		if c.last != nil && c.name != 'c' {
			p.Fatal(1, "command '%c' uses only one address", c.name)
		}
		c.text = p.takeText()
	case 'r', 'w':
		c.text = p.takeFileName()
	case 's':
		c.substitution = p.parseSubstitution()
	case 'y':
		delimiter := p.takeDelimiter()
		c.from = strings.ReplaceAll(p.takeDelimited(delimiter, false), `\\`, `\`)
		c.to = strings.ReplaceAll(p.takeDelimited(delimiter, false), `\\`, `\`)
	case 'l', 'e', 'F', 'Q', 'R', 'W', 'z', '~', 'I', 'M': // most of these exist only in GNU sed
		p.Decline("with %c in its script", c.name)
	default:
		p.Fatal(1, "unsupported command %c", c.name)
	}
}

func (p *parser) takeFileName() string {
	p.skipAll(" \t")
	name := p.takeUntil("\n")
	if name == "" {
		p.Fatal(1, "empty filename")
	}
	return name
}

// controlCharacter returns the byte for the letter of \n, \t or \r.
func controlCharacter(letter byte) (byte, bool) {
	if i := strings.IndexByte("ntr", letter); i >= 0 {
		return "\n\t\r"[i], true
	}
	return letter, false
}

// takeText reads the text of a, i or c. It ends with the first line that has no backslash at its end.
func (p *parser) takeText() string {
	p.skipAll(" \t")
	if !p.skip("\\\n") && len(p.rest) > 1 && p.rest[0] == '\\' {
		p.take(1) // this backslash only protects the spaces after it
	}
	var text strings.Builder
	for p.rest != "" && p.rest[0] != '\n' {
		c := p.take(1)[0]
		if c == '\\' && p.rest != "" {
			c, _ = controlCharacter(p.take(1)[0])
		}
		text.WriteByte(c)
	}
	return text.String()
}

func (p *parser) takeDelimiter() byte {
	if p.rest == "" {
		p.Fatal(1, "bad format in substitution expression")
	}
	return p.take(1)[0]
}

// takeDelimited reads up to a delimiter. It decodes an escaped delimiter, \n, \t and \r, and keeps other backslashes. In a
// pattern, a delimiter between brackets does not count.
func (p *parser) takeDelimited(delimiter byte, isPattern bool) string {
	var text strings.Builder
	listStart := -1 // where the characters after an open [ or [^ start in text
	for p.rest != "" && p.rest[0] != '\n' {
		c := p.take(1)[0]
		switch {
		case c == delimiter && listStart < 0:
			return text.String()
		case c == '\\' && p.rest != "" && (listStart < 0 || p.rest[0] != ']'):
			var isControl bool
			if c, isControl = controlCharacter(p.take(1)[0]); !isControl && c != delimiter && c != '\n' {
				p.declineGNUEscape(c, isPattern)
				text.WriteByte('\\')
			}
		case c == '[' && isPattern && listStart < 0:
			listStart = text.Len() + 1
		case c == '^' && text.Len() == listStart && strings.HasSuffix(text.String(), "["):
			listStart++
		case c == ']' && text.Len() > listStart:
			listStart = -1
		}
		text.WriteByte(c)
	}
	p.Fatal(1, "unmatched '%c'", delimiter)
	return ""
}

// declineGNUEscape declines the escape sequences that GNU sed knows, but that busybox takes for plain letters.
func (p *parser) declineGNUEscape(letter byte, isPattern bool) {
	if letter == 'x' || (!isPattern && strings.IndexByte("ULulE", letter) >= 0) {
		p.Decline(`with \%c in its script`, letter)
	}
}

// compile returns nil for an empty pattern, which stands for the one that was used last.
func (p *parser) compile(pattern string, flags posixregexp.Flags) *posixregexp.Regexp {
	if pattern == "" {
		return nil
	}
	compiled, err := posixregexp.Compile(p.Process.Process, pattern, p.syntax|flags)
	if posixregexp.IsNotSimulated(err) {
		p.Decline("with %v", err)
	}
	if err != nil {
		p.Fatal(1, "bad regex '%s': %v", pattern, err)
	}
	return compiled
}
