// Package getopt parses the command line of a simulated program, as the C function getopt_long does.
package getopt

import (
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// An Option is one flag on a command line.
type Option struct {
	Name  string // the first of its names, without dashes
	Value string
}

// A CommandLine is a program's flags and operands, each in the order in which they were given.
type CommandLine struct {
	Options  []Option
	Operands []string
}

// Parse parses the arguments of a process. Each word of spec is a flag that the program implements: its names, separated
// by commas, and followed by "=" if it takes a value. An example is "q,quiet O,output-document= spider". If spec begins
// with "+", the first operand ends the flags.
//
// For any other flag, Parse says that it is not simulated, and ends the process.
func Parse(p *kernel.Process, spec string) CommandLine { return ParseArgs(p, p.Args[1:], spec) }

// ParseArgs is like Parse, for other arguments than the process's own.
func ParseArgs(p *kernel.Process, args []string, spec string) CommandLine {
	spec, stopsAtOperand := strings.CutPrefix(spec, "+")
	parser := parser{process: p, flags: strings.Fields(spec), args: args}
	for len(parser.args) > 0 {
		arg := parser.next()
		switch {
		case arg == "--":
			parser.takeRestAsOperands()
		case strings.HasPrefix(arg, "--"):
			parser.parseLongFlag(arg[2:])
		case strings.HasPrefix(arg, "-") && arg != "-":
			parser.parseShortFlags(arg[1:])
		default:
			parser.result.Operands = append(parser.result.Operands, arg)
			if stopsAtOperand {
				parser.takeRestAsOperands()
			}
		}
	}
	return parser.result
}

type parser struct {
	process *kernel.Process
	flags   []string
	args    []string // those that are left
	result  CommandLine
}

func (p *parser) next() string {
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

// maxFlags keeps it cheap to look up a flag, which programs do for each file.
const maxFlags = 200

func (p *parser) add(option Option) {
	if len(p.result.Options) == maxFlags {
		p.process.KillForLimit(maxFlags, "flags")
	}
	p.result.Options = append(p.result.Options, option)
}

func (p *parser) takeRestAsOperands() {
	p.result.Operands = append(p.result.Operands, p.args...)
	p.args = nil
}

func (p *parser) parseLongFlag(text string) {
	given, value, hasValue := strings.Cut(text, "=")
	name, takesValue := p.find("--", given)
	if hasValue && !takesValue {
		p.process.Exit(p.process.NotSimulated("%s --%s", p.process.Name(), text))
	}
	if takesValue && !hasValue {
		value = p.nextValue(given)
	}
	p.add(Option{name, value})
}

// parseShortFlags parses a group such as "qO-", in which only the last flag can have a value.
func (p *parser) parseShortFlags(group string) {
	for i := range len(group) {
		given := group[i : i+1]
		name, takesValue := p.find("-", given)
		if !takesValue {
			p.add(Option{Name: name})
			continue
		}
		value := group[i+1:]
		if value == "" {
			value = p.nextValue(given)
		}
		p.add(Option{name, value})
		return
	}
}

func (p *parser) nextValue(flag string) string {
	if len(p.args) == 0 {
		p.process.Exit(p.process.Fail(1, "option requires an argument -- '%s'", flag))
	}
	return p.next()
}

// find returns the first name of the flag that has a given name.
func (p *parser) find(dashes, given string) (name string, takesValue bool) {
	for _, flag := range p.flags {
		flag, takesValue := strings.CutSuffix(flag, "=")
		if names := strings.Split(flag, ","); slices.Contains(names, given) && (dashes == "-" || len(given) > 1) {
			return names[0], takesValue
		}
	}
	p.process.Exit(p.process.NotSimulated("%s %s%s", p.process.Name(), dashes, given))
	return "", false
}

// Has reports whether a flag was given.
func (c CommandLine) Has(name string) bool {
	return slices.ContainsFunc(c.Options, func(option Option) bool { return option.Name == name })
}

// Value returns the last value of a flag, or fallback if it was not given.
func (c CommandLine) Value(name, fallback string) string {
	values := c.Values(name)
	if len(values) == 0 {
		return fallback
	}
	return values[len(values)-1]
}

// Values returns the value of each use of a flag.
func (c CommandLine) Values(name string) []string {
	var values []string
	for _, option := range c.Options {
		if option.Name == name {
			values = append(values, option.Value)
		}
	}
	return values
}
