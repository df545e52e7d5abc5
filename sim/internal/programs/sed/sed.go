// Package sed simulates the stream editor, with the commands that busybox has.
//
// A script is compiled into a flat list of commands, in which a block or a label is a jump. For each line of the input,
// sed puts the line into the pattern space, runs the commands whose addresses select it, and prints the result.
//
//	sed.go         the command line, and editing files in place
//	parse.go       compiling a script
//	editor.go      running it; addresses.go selects the lines, and output.go prints them
//	substitute.go  the command s
package sed

import (
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// Main is the program sed.
func Main(p *textio.Process) int {
	args, suffix := cutBackupSuffix(p.Args[1:])
	flags := getopt.ParseArgs(p.Process, args, "n,quiet,silent E,r,regexp-extended i,in-place e,expression= f,file=")
	script, names := readScript(p, flags)
	e := &editor{
		Process:  p,
		commands: parse(p, script, flags.Has("E")),
		isQuiet:  flags.Has("n") || script == "#n" || strings.HasPrefix(script, "#n\n"),
	}
	if !flags.Has("i") {
		if len(names) == 0 {
			names = []string{"-"}
		}
		e.edit(names)
		return e.code
	}

	if len(names) == 0 {
		return p.Fail(1, "-i requires an argument")
	}
	for _, name := range names {
		in, err := p.Open(name)
		if err != nil {
			e.code = p.Fail(1, "%s: %v", name, err)
			continue
		}
		_ = in.Close()
		backup := ""
		if suffix != "" {
			backup = name + suffix
		}
		p.ReplaceFile(name, backup, func() { e.edit([]string{name}) })
	}
	return e.code
}

// cutBackupSuffix removes the suffix from an argument such as "-i.bak". Package getopt has no optional values.
func cutBackupSuffix(args []string) (result []string, suffix string) {
	for _, arg := range args {
		if value, found := strings.CutPrefix(arg, "--in-place="); found {
			arg, suffix = "-i", value
		} else if before, after, found := strings.Cut(arg, "i"); found && strings.TrimRight(before, "nrE") == "-" {
			arg, suffix = before+"i", after
		}
		result = append(result, arg)
	}
	return result, suffix
}

// readScript returns the script of -e and -f, or else the first operand. It also returns the other operands.
func readScript(p *textio.Process, flags getopt.CommandLine) (script string, names []string) {
	parts := flags.Values("e")
	for _, name := range flags.Values("f") {
		in, err := p.OpenInput(name)
		if err != nil {
			p.Fatal(1, "%s: %v", name, err)
		}
		parts = append(parts, p.Collect(in.Lines())...)
		in.Close()
	}
	if flags.Has("e") || flags.Has("f") {
		return strings.Join(parts, "\n"), flags.Operands
	}
	if len(flags.Operands) == 0 {
		p.Usage(1, "[-i[SFX]] [-nrE] [-f FILE]... [-e CMD]... [FILE]...")
	}
	return flags.Operands[0], flags.Operands[1:]
}
