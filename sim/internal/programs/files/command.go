package files

import (
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// A command is a process with its parsed command line. It counts the errors that it has reported.
type command struct {
	*kernel.Process
	getopt.CommandLine
	failures int
}

// parse parses the arguments of a process. See [getopt.Parse] for spec.
func parse(p *kernel.Process, spec string) *command { return parseArgs(p, p.Args[1:], spec) }

// parseArgs is like parse, for other arguments than the process's own.
func parseArgs(p *kernel.Process, args []string, spec string) *command {
	return &command{Process: p, CommandLine: getopt.ParseArgs(p, args, spec)}
}

// report prints an error after which the program continues.
func (c *command) report(format string, args ...any) {
	c.failures++
	c.Fail(1, format, args...)
}

// fatal prints an error, and ends the process with exit code 1.
func (c *command) fatal(format string, args ...any) { c.Exit(c.Fail(1, format, args...)) }

// decline says that something is not simulated, and ends the process.
func (c *command) decline(format string, args ...any) { c.Exit(c.NotSimulated(format, args...)) }

// status returns the exit code for what has happened so far.
func (c *command) status() int { return min(c.failures, 1) }

// lastOf returns which of some flags that override each other was given last, or "".
func (c *command) lastOf(names ...string) string {
	for _, option := range slices.Backward(c.Options) {
		if slices.Contains(names, option.Name) {
			return option.Name
		}
	}
	return ""
}

// operandsOr returns the operands, or fallback if there are none.
func (c *command) operandsOr(fallback string) []string {
	if len(c.Operands) == 0 {
		return []string{fallback}
	}
	return c.Operands
}

// verbosef prints only if the flag -v was given.
func (c *command) verbosef(format string, args ...any) {
	if c.Has("v") {
		c.Printf(format, args...)
	}
}

// confirm asks a question about a file, and reports whether the answer begins with "y". It reads one byte at a time, so
// that the next line is left for the next question.
func (c *command) confirm(action, name string) bool {
	c.Eprintf("%s: %s '%s'? ", c.Name(), action, name)
	answer := ""
	buffer := make([]byte, 1)
	for {
		if _, err := c.Stdin.Read(buffer); err != nil || buffer[0] == '\n' {
			return strings.EqualFold(answer, "y")
		}
		if answer == "" {
			answer = strings.TrimSpace(string(buffer))
		}
	}
}
