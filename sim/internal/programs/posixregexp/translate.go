package posixregexp

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// These errors have the wording of the GNU C library, because the programs print them.
var (
	errPattern       = errors.New("Invalid regular expression")
	errBackslash     = errors.New("Trailing backslash")
	errOpenGroup     = errors.New(`Unmatched ( or \(`)
	errCloseGroup    = errors.New(`Unmatched ) or \)`)
	errBracket       = errors.New("Unmatched [, [^, [:, [., or [=")
	errBrace         = errors.New(`Unmatched \{`)
	errInterval      = errors.New(`Invalid content of \{\}`)
	errRepetition    = errors.New("Invalid preceding regular expression")
	errRange         = errors.New("Invalid range end")
	errClass         = errors.New("Invalid character class name")
	errBackReference = errors.New("Invalid back reference")
)

// A translator rewrites a pattern from left to right.
type translator struct {
	rest       string
	isExtended bool
	isLenient  bool

	result     []byte
	atom       int   // where the part of result starts that a * would repeat, or -1 if there is none
	isRepeated bool  // whether that part ends with a repetition already
	atBranch   bool  // whether nothing has been read since the start of the pattern, a group or an alternative
	open       []int // where each open group starts in result
	groups     int
}

// translate returns a pattern in the syntax of Go.
func translate(pattern string, flags Flags) (string, error) {
	t := translator{rest: pattern, isExtended: flags&Extended != 0, result: []byte("(?s)"), atom: -1, atBranch: true}
	t.isLenient = flags&Lenient != 0
	if flags&FoldCase != 0 {
		t.result = []byte("(?is)")
	}
	for t.rest != "" {
		if flags&Literal != 0 {
			t.addAtom(quote(t.next()))
		} else if err := t.translateNext(); err != nil {
			return "", err
		}
	}
	if len(t.open) > 0 {
		return "", errOpenGroup
	}
	return string(t.result), nil
}

func (t *translator) next() byte {
	c := t.rest[0]
	t.rest = t.rest[1:]
	return c
}

func (t *translator) skip(prefix string) bool {
	rest, found := strings.CutPrefix(t.rest, prefix)
	t.rest = rest
	return found
}

func quote(c byte) string { return fmt.Sprintf(`\x{%x}`, runeFor(c)) }

func (t *translator) addAtom(text string) {
	t.atom, t.isRepeated, t.atBranch = len(t.result), false, false
	t.result = append(t.result, text...)
}

// addAssertion adds something that matches no character, and so cannot be repeated.
func (t *translator) addAssertion(text string) {
	t.addAtom(text)
	t.atom = -1
}

func (t *translator) translateNext() error {
	isEscaped := t.skip(`\`)
	if t.rest == "" {
		return errBackslash
	}
	c := t.next()
	switch {
	case strings.IndexByte("(){|+?", c) >= 0 && isEscaped != t.isExtended:
		return t.translateOperator(c)
	case isEscaped:
		return t.translateEscape(c)
	case c == '*':
		return t.translateOperator(c)
	case c == '[':
		return t.translateBrackets()
	case c == '.':
		t.addAtom(".")
	case c == '^' && (t.isExtended || t.atBranch):
		t.addAssertion("^")
	case c == '$' && (t.isExtended || t.rest == "" || strings.HasPrefix(t.rest, `\)`) || strings.HasPrefix(t.rest, `\|`)):
		t.addAssertion("$")
	default:
		t.addAtom(quote(c))
	}
	return nil
}

func (t *translator) translateOperator(c byte) error {
	switch c {
	case '(':
		t.openGroup()
		return nil
	case ')':
		return t.closeGroup()
	case '|':
		t.addAssertion("|")
		t.atBranch = true
		return nil
	}
	switch {
	case t.atom >= 0 && c == '{':
		return t.translateInterval()
	case t.atom >= 0:
		t.repeat(string(c))
	case !t.isLenient && (t.isExtended || c == '{'):
		return errRepetition
	case !t.isExtended:
		t.addAtom(quote(c))
	}
	return nil
}

func (t *translator) openGroup() {
	t.open = append(t.open, len(t.result))
	t.groups++
	if t.groups <= 9 {
		t.addAssertion("(")
	} else {
		t.addAssertion("(?:")
	}
	t.atBranch = true
}

func (t *translator) closeGroup() error {
	if len(t.open) == 0 {
		if !t.isExtended {
			return errCloseGroup
		}
		t.addAtom(quote(')'))
		return nil
	}
	t.addAtom(")")
	t.atom = t.open[len(t.open)-1]
	t.open = t.open[:len(t.open)-1]
	return nil
}

// repeat adds a repetition. A second one needs a group, because in Go "a+?" asks for the shortest match.
func (t *translator) repeat(operator string) {
	if t.isRepeated {
		t.result = slices.Insert(t.result, t.atom, []byte("(?:")...)
		t.result = append(t.result, ')')
	}
	t.result = append(t.result, operator...)
	t.isRepeated = true
}

// translateInterval translates the rest of {2}, {2,}, {,5} or {2,5}.
func (t *translator) translateInterval() error {
	end := `\}`
	if t.isExtended {
		end = "}"
	}
	content, rest, found := strings.Cut(t.rest, end)
	if t.isLenient && t.isExtended && (!found || strings.Trim(content, "0123456789,") != "") {
		t.addAtom(quote('{'))
		return nil
	}
	if !found {
		return errBrace
	}
	t.rest = rest
	lowText, highText, hasComma := strings.Cut(content, ",")
	low, lowErr := strconv.ParseUint("0"+lowText, 10, 31)
	high, highErr := strconv.ParseUint("0"+highText, 10, 31)
	switch {
	case content == "" || lowErr != nil || highErr != nil || (highText != "" && high < low):
		return errInterval
	case !hasComma:
		t.repeat(fmt.Sprintf("{%d}", low))
	case highText == "":
		t.repeat(fmt.Sprintf("{%d,}", low))
	default:
		t.repeat(fmt.Sprintf("{%d,%d}", low, high))
	}
	return nil
}

func (t *translator) translateEscape(c byte) error {
	switch c {
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		if int(c-'0') > t.groups {
			return errBackReference
		}
		return NotSimulatedError("a back-reference")
	case 'w', 'W':
		t.addAtom(`\` + string(c))
	case 's':
		t.addAtom("[[:space:]]")
	case 'S':
		t.addAtom("[^[:space:]]")
	case 'b', 'B':
		t.addAssertion(`\` + string(c))
	case '<', '>':
		// Go has only \b, which matches at both ends of a word. What comes next to it must rule out the other end.
		if (c == '<' && !t.beforeWord()) || (c == '>' && !t.afterWord()) {
			return NotSimulatedError(`\< or \> without a word beside it`)
		}
		t.addAssertion(`\b`)
	case '`':
		t.addAssertion("^")
	case '\'':
		t.addAssertion("$")
	default:
		t.addAtom(quote(c))
	}
	return nil
}

// beforeWord reports whether the rest of the pattern starts with a letter, a digit, or a class of characters.
func (t *translator) beforeWord() bool {
	rest := strings.TrimLeft(t.rest, `\(`)
	return rest != "" && (textio.IsWord(rest[0]) || (rest[0] == '[' && !strings.HasPrefix(rest, "[^")))
}

// afterWord is like beforeWord, for the last part of the pattern that has been translated.
func (t *translator) afterWord() bool {
	if t.atom < 0 {
		return false
	}
	atom := strings.TrimLeft(string(t.result[t.atom:]), "(")
	var literal rune
	if _, err := fmt.Sscanf(atom, `\x{%x}`, &literal); err == nil {
		return textio.IsWord(byte(literal))
	}
	return strings.HasPrefix(atom, `\w`) || (strings.HasPrefix(atom, "[") && !strings.HasPrefix(atom, "[^"))
}

// translateBrackets translates the rest of a list such as [^a-z_[:digit:]]. A backslash is not special there, and
// neither is a ] that comes first.
func (t *translator) translateBrackets() error {
	var list strings.Builder
	list.WriteString("[")
	if t.skip("^") {
		list.WriteString("^")
	}
	if t.rest == "" {
		return errPattern
	}
	for isFirst := true; isFirst || !t.skip("]"); isFirst = false {
		item, err := t.translateBracketItem()
		if err != nil {
			return err
		}
		list.WriteString(item)
	}
	t.addAtom(list.String() + "]")
	return nil
}

func (t *translator) translateBracketItem() (string, error) {
	switch {
	case t.rest == "":
		return "", errBracket
	case t.skip("[.") || t.skip("[="):
		return "", NotSimulatedError("a collating element")
	case t.skip("[:"):
		name, rest, found := strings.Cut(t.rest, ":]")
		if !found {
			return "", errBracket
		}
		t.rest = rest
		if !slices.Contains(strings.Fields("alnum alpha blank cntrl digit graph lower print punct space upper xdigit"), name) {
			return "", errClass
		}
		return "[:" + name + ":]", t.checkNoRange()
	}
	low := t.next()
	if !t.atRange() {
		return quote(low), nil
	}
	t.next()
	high := t.next()
	if high < low {
		return "", errRange
	}
	return quote(low) + "-" + quote(high), t.checkNoRange()
}

// atRange reports whether a - comes next that is not the last character of its list.
func (t *translator) atRange() bool { return len(t.rest) >= 2 && t.rest[0] == '-' && t.rest[1] != ']' }

func (t *translator) checkNoRange() error {
	if t.atRange() {
		return errRange
	}
	return nil
}
