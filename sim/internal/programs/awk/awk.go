// Package awk simulates awk with a small interpreter.
//
// A library's interpreter could not be used, because this one must pay for every step, and announce every string before it
// builds it. Otherwise an endless loop, or a string that doubles, would take the host's CPU or memory.
//
//	awk.go           the command line, and the loop over the records
//	lexer.go         splitting a program into tokens
//	syntax.go        the syntax tree; parser.go and parseexpressions.go build it
//	statements.go    running statements; expressions.go evaluates expressions
//	values.go        numbers, strings, variables and arrays, and the memory that they take
//	records.go       reading records, and splitting them into fields
//	functions.go     the built-in functions; printf.go has the formats
//	streams.go       redirections to files and commands
package awk

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// An interpreter is one run of awk.
type interpreter struct {
	*textio.Process
	program *program
	origin  string // of the program, for error messages
	line    int
	depth   int // of the recursion in the interpreter
	steps   int

	globals     map[string]*variable
	locals      []*variable
	returnValue value

	record string
	fields []value

	input        *recordReader // the file of the command line that is being read
	nextArgument int
	hasReadFile  bool
	streams      []*stream

	patterns map[patternKey]*posixregexp.Regexp
	random   *rand.Rand
	seed     float64

	// The bytes in variables, in the record, and in the results of the statements that are running.
	stored, inRecord, temporary int
	memory                      textio.Reservation

	isEnding bool
	exitCode int
}

// Main is the program awk.
func Main(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "+F= v= f= e=")
	source, operands := readProgram(p, flags)
	a := &interpreter{Process: p, globals: map[string]*variable{}, patterns: map[patternKey]*posixregexp.Regexp{}}
	a.origin = flags.Value("f", "cmd. line")
	a.setUp(operands)
	a.program = parse(a, source)
	if flags.Has("F") {
		a.setGlobal("FS", text(textio.Unescape(flags.Value("F", ""))))
	}
	for _, assignment := range flags.Values("v") {
		if !a.assignArgument(assignment) {
			p.Usage(1, usage)
		}
	}

	a.execute(a.program.begin)
	if len(a.program.rules) > 0 || len(a.program.end) > 0 {
		for record, ok := a.nextRecord(); ok; record, ok = a.nextRecord() {
			a.setRecord(record)
			a.applyRules()
			a.temporary = 0
		}
	}
	a.exit()
	return a.exitCode
}

const usage = "[OPTIONS] [AWK_PROGRAM] [FILE]..."

// readProgram returns the program of -f and -e, or else the first operand. It also returns the other operands.
func readProgram(p *textio.Process, flags getopt.CommandLine) (source string, operands []string) {
	var parts []string
	for _, name := range flags.Values("f") {
		in, err := p.OpenInput(name)
		if err != nil {
			p.Fatal(1, "can't open '%s': %v", name, err)
		}
		parts = append(parts, p.Collect(in.Lines())...)
		in.Close()
	}
	if flags.Has("f") || flags.Has("e") {
		return strings.Join(append(parts, flags.Values("e")...), "\n"), flags.Operands
	}
	if len(flags.Operands) == 0 {
		p.Usage(1, usage)
	}
	return flags.Operands[0], flags.Operands[1:]
}

// setUp gives the built-in variables their first values.
func (a *interpreter) setUp(operands []string) {
	defaults := map[string]string{"FS": " ", "OFS": " ", "RS": "\n", "ORS": "\n", "SUBSEP": "\x1c", "CONVFMT": "%.6g", "OFMT": "%.6g"}
	for name, initial := range defaults {
		a.setGlobal(name, text(initial))
	}
	for _, name := range []string{"NR", "FNR"} {
		a.setGlobal(name, number(0))
	}
	a.setRecord("")
	a.setGlobal("ARGC", number(1+len(operands)))
	for i, argument := range append([]string{"awk"}, operands...) {
		a.store(a.element(a.global("ARGV"), strconv.Itoa(i)), input(argument))
	}
	for _, assignment := range a.Env {
		name, content, _ := strings.Cut(assignment, "=")
		a.store(a.element(a.global("ENVIRON"), name), input(content))
	}
	a.nextArgument = 1
	a.setSeed(1)
}

// assignArgument carries out an argument of the form NAME=value. It returns false for any other.
func (a *interpreter) assignArgument(argument string) bool {
	name, content, found := strings.Cut(argument, "=")
	if !found || name == "" || textio.IsDigit(name[0]) || textio.Span(name, textio.IsWord) < len(name) {
		return false
	}
	a.setGlobal(name, input(unescape(content)))
	return true
}

func (a *interpreter) applyRules() {
	for _, rule := range a.program.rules {
		if !a.selects(rule) {
			continue
		}
		switch a.execute(rule.action) {
		case jumpNextFile:
			a.closeInput()
			return
		case jumpNext:
			return
		}
	}
}

func (a *interpreter) selects(r *rule) bool {
	a.line = r.line
	if r.pattern != nil && !r.isInRange && !a.test(r.pattern) {
		return false
	}
	if r.rangeEnd != nil {
		r.isInRange = !a.test(r.rangeEnd)
	}
	return true
}

// exit runs the END actions, unless it is called from one. Then it waits for the commands that awk has started, and ends
// the process.
func (a *interpreter) exit() {
	if !a.isEnding {
		a.isEnding = true
		a.execute(a.program.end)
	}
	for len(a.streams) > 0 {
		a.closeStream(a.streams[0].name)
	}
	a.Exit(a.exitCode)
}

// fail reports an error in the program, and ends the process.
func (a *interpreter) fail(message string) { a.Fatal(1, "%s:%d: %s", a.origin, a.line, message) }

// maxDepth limits the recursion of the parser and of the interpreter.
const maxDepth = 5000

// enter must be called before each recursive step, and leave after it.
func (a *interpreter) enter() {
	a.Work(textio.LineCost)
	if a.depth++; a.depth > maxDepth {
		a.Flush()
		a.KillForLimit(maxDepth, "levels of nesting")
	}
	a.reserve()
	if a.steps++; a.steps%10_000 == 0 {
		a.Flush() // a program that calculates for long still shows what it has printed
	}
}

func (a *interpreter) leave() { a.depth-- }
