// Package posixregexp gives grep, sed, expr and awk the regular expressions of POSIX, with the GNU C library's
// extensions such as \+ and \w. It translates them for Go's package regexp, which has no back-references.
//
// As POSIX requires, the match that starts first wins, and of those the longest. Every byte is one character.
package posixregexp

import (
	"errors"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// Flags say how a pattern is read.
type Flags int

// The flags can be combined.
const (
	Basic    Flags = 0      // ( ) { } | + and ? are special only after a backslash
	Extended Flags = 1 << 0 // they are special without one
	Literal  Flags = 1 << 1 // nothing is special
	FoldCase Flags = 1 << 2
	Lenient  Flags = 1 << 3 // as in grep, a misplaced * or { is no error
)

// A NotSimulatedError names a valid construct that has no translation.
type NotSimulatedError string

func (e NotSimulatedError) Error() string { return string(e) + " in a regular expression" }

const errTooLarge = NotSimulatedError("so many characters or repetitions")

// maxSize limits the instructions of a compiled expression. One step of matching can take time for each of them.
const maxSize = 10_000

// The costs of work.
const (
	compileCost = 20 * time.Microsecond // for each instruction
	searchCost  = 3 * time.Microsecond
	stepCost    = 80 * time.Nanosecond // for each instruction and byte
	skipCost    = 10 * time.Nanosecond // for each byte that is only compared with a literal prefix
)

// A Regexp is a compiled expression. It belongs to one process, which pays for its memory and its work.
type Regexp struct {
	process *kernel.Process
	size    int
	groups  int

	prefix    string // every match starts with it
	isLiteral bool   // whether the prefix is the whole expression
	atStart   *regexp.Regexp
	// afterByte matches any byte and then the expression. A search in the middle of a text starts one byte early with it,
	// so that ^ and \b see what comes before.
	afterByte *regexp.Regexp
	reader    byteReader
}

// Compile compiles a pattern. The error is a [NotSimulatedError], or has the wording of the GNU C library.
func Compile(p *kernel.Process, pattern string, flags Flags) (*Regexp, error) {
	if len(pattern) > maxSize {
		return nil, errTooLarge
	}
	p.Work(time.Duration(1+len(pattern)) * compileCost)
	translated, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(translated, syntax.Perl)
	if err != nil {
		return nil, errTooLarge // the translation is valid, so it has exceeded one of Go's limits
	}
	re := &Regexp{process: p, size: sizeOf(tree), groups: tree.MaxCap()}
	if re.size > maxSize {
		return nil, errTooLarge
	}
	p.Work(time.Duration(re.size) * compileCost)
	p.Hold(re.memory())
	re.prefix, re.isLiteral = literalPrefix(tree)
	if re.isLiteral {
		return re, nil
	}
	re.atStart, err = regexp.Compile(translated)
	if err != nil {
		return nil, errTooLarge
	}
	re.afterByte, err = regexp.Compile("(?s:.)(?:" + translated + ")")
	if err != nil {
		return nil, errTooLarge
	}
	re.atStart.Longest()
	re.afterByte.Longest()
	return re, nil
}

// IsNotSimulated reports whether an error of Compile is about a valid pattern.
func IsNotSimulated(err error) bool { return errors.As(err, new(NotSimulatedError)) }

// sizeOf estimates the number of instructions, in which a{3} counts as aaa.
func sizeOf(tree *syntax.Regexp) int {
	size := 1 + len(tree.Rune)/8
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += sizeOf(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return min(size, maxSize+1)
}

// literalPrefix returns the text that every match starts with, and whether that is the whole match.
func literalPrefix(tree *syntax.Regexp) (prefix string, isComplete bool) {
	first := tree
	if tree.Op == syntax.OpConcat {
		first = tree.Sub[0]
	}
	if first.Op != syntax.OpLiteral || first.Flags&syntax.FoldCase != 0 {
		return "", false
	}
	var text strings.Builder
	for _, r := range first.Rune {
		text.WriteByte(byte(r))
	}
	return text.String(), first == tree
}

func (re *Regexp) memory() int64 { return 1024 + 256*int64(re.size) }

// Free gives back the memory of an expression that will not be used again.
func (re *Regexp) Free() { re.process.Hold(-re.memory()) }

// Groups returns the number of groups whose text Find reports. Those are the first nine.
func (re *Regexp) Groups() int { return re.groups }

// Matches reports whether a text contains a match.
func (re *Regexp) Matches(text string) bool { return re.Find(text, 0) != nil }

// Find returns the first match that starts at or after an offset, or nil. The result has the start and the end of the
// match, and then those of each group. They are -1 for a group that has taken no part.
func (re *Regexp) Find(text string, offset int) []int {
	skipped := strings.Index(text[offset:], re.prefix)
	if skipped < 0 {
		re.process.Work(searchCost/4 + time.Duration(len(text)-offset)*skipCost)
		return nil
	}
	re.process.Work(searchCost + time.Duration(skipped+len(re.prefix))*skipCost)
	offset += skipped
	if re.isLiteral {
		return []int{offset, offset + len(re.prefix)}
	}
	if offset == 0 {
		return re.search(re.atStart, text)
	}
	match := re.search(re.afterByte, text[offset-1:])
	for i, position := range match {
		if position >= 0 {
			match[i] += offset - 1
		}
	}
	if match != nil {
		match[0]++
	}
	return match
}

func (re *Regexp) search(compiled *regexp.Regexp, text string) []int {
	re.reader = byteReader{process: re.process, text: text, cost: time.Duration(4+re.size) * stepCost}
	match := compiled.FindReaderSubmatchIndex(&re.reader)
	re.reader.text = ""
	return match
}

// A byteReader gives package regexp one character for each byte. It pays for each, so a long search can be killed.
type byteReader struct {
	process *kernel.Process
	text    string
	cost    time.Duration
}

func (r *byteReader) ReadRune() (rune, int, error) {
	if r.text == "" {
		return 0, 0, io.EOF
	}
	r.process.Work(r.cost)
	next := r.text[0]
	r.text = r.text[1:]
	return runeFor(next), 1, nil
}

// runeFor maps the bytes above ASCII to Unicode's private use area, where no character is a letter or has a case.
func runeFor(c byte) rune {
	if c >= 0x80 {
		return 0xe000 + rune(c)
	}
	return rune(c)
}
