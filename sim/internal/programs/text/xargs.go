package text

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// maxCommandLine is how many bytes of arguments xargs passes to one command.
const maxCommandLine = 30 << 10

// A launcher runs the commands of xargs.
type launcher struct {
	*textio.Process
	isVerbose bool
	parallel  int
	running   int
	finished  chan finishedCommand
	code      int
}

type finishedCommand struct {
	name    string
	process *kernel.Process
}

func xargs(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "+0 r,no-run-if-empty t a= n= I= P=")
	command := flags.Operands
	if len(command) == 0 {
		command = []string{"echo"}
	}
	l := launcher{Process: p, isVerbose: flags.Has("t"), finished: make(chan finishedCommand, kernel.MaxProcesses)}
	l.parallel = parseNumber(p, flags.Value("P", "1"))
	if l.parallel == 0 || l.parallel > kernel.MaxProcesses/4 {
		l.parallel = kernel.MaxProcesses / 4 // which leaves room for the children of the commands
	}
	in := mustOpen(p, flags.Value("a", "-"), cannotOpen)

	if flags.Has("I") {
		l.runForEachLine(command, in, flags.Value("I", ""), flags.Has("0"))
	} else {
		next := func() (string, bool) { return readWord(p, in) }
		if flags.Has("0") {
			next = func() (string, bool) { return readItem(in, "\x00") }
		}
		maxItems := parseNumberIn(p, flags.Value("n", "2147483647"), 1, math.MaxInt32)
		l.runInBatches(command, next, maxItems, !flags.Has("r"))
	}
	for l.running > 0 {
		l.waitForOne()
	}
	return l.code
}

func readItem(in *textio.Input, terminator string) (string, bool) {
	item := in.ReadThrough(terminator[0])
	return strings.TrimSuffix(item, terminator), item != ""
}

// readWord reads a word, in which quotes and backslashes protect spaces. It skips empty words.
func readWord(p *textio.Process, in *textio.Input) (string, bool) {
	var word []byte
	var quote byte
	for c, ok := in.Byte(); ok && len(word) <= maxCommandLine; c, ok = in.Byte() {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			quote = c
		case c == '\\':
			if escaped, ok := in.Byte(); ok {
				word = append(word, escaped)
			}
		case !textio.IsSpace(c):
			word = append(word, c)
		case len(word) > 0:
			return string(word), true
		}
	}
	if quote != 0 && len(word) <= maxCommandLine {
		p.Fatal(1, "unmatched %s quote", map[byte]string{'\'': "single", '"': "double"}[quote])
	}
	return string(word), len(word) > 0
}

func (l *launcher) runInBatches(command []string, next func() (string, bool), maxItems int, runsIfEmpty bool) {
	room := maxCommandLine - len(strings.Join(command, " ")) - 1
	var batch []string
	size := 0
	runBatch := func() {
		l.run(slices.Concat(command, batch))
		batch, size, runsIfEmpty = nil, 0, false
	}
	for item, ok := next(); ok; item, ok = next() {
		if len(item) >= room {
			l.Fatal(1, "argument line too long")
		}
		if size+len(item) >= room {
			runBatch()
		}
		batch, size = append(batch, item), size+len(item)+1
		if len(batch) == maxItems {
			runBatch()
		}
	}
	if len(batch) > 0 || runsIfEmpty {
		runBatch()
	}
}

// runForEachLine runs a command for each line, which takes the place of a placeholder such as {}.
func (l *launcher) runForEachLine(command []string, in *textio.Input, placeholder string, endsWithZero bool) {
	terminator := "\n"
	if endsWithZero {
		terminator = "\x00"
	}
	var memory textio.Reservation
	for line, ok := readItem(in, terminator); ok; line, ok = readItem(in, terminator) {
		if line = strings.TrimLeft(line, textio.Spaces); line == "" {
			continue
		}
		if len(line) >= maxCommandLine {
			l.Fatal(1, "argument line too long")
		}
		size := strings.Count(strings.Join(command, " "), placeholder) * len(line)
		memory.Resize(l.Process, size*l.parallel)
		l.WorkOn(size, textio.CopyCost)
		var args []string
		for _, arg := range command {
			args = append(args, strings.ReplaceAll(arg, placeholder, line))
		}
		l.run(args)
	}
}

// run starts a command, and waits until there is room for the next one.
func (l *launcher) run(args []string) {
	if l.isVerbose {
		l.Eprintf("%s\n", strings.Join(args, " "))
	}
	child, err := l.Start(kernel.Command{Args: args, Background: l.parallel > 1})
	if errors.Is(err, memfs.ErrNotExist) {
		l.Fatal(127, nameAndError, args[0], err)
	}
	if err != nil {
		l.Fatal(126, nameAndError, args[0], err)
	}
	l.running++
	l.Go(func() {
		l.Wait(child)
		l.finished <- finishedCommand{args[0], child}
	})
	if l.running == l.parallel {
		l.waitForOne()
	}
}

func (l *launcher) waitForOne() {
	var command finishedCommand
	select {
	case command = <-l.finished:
	case <-l.Context().Done():
		l.WaitUntilKilled()
	}
	l.running--
	switch child := command.process; {
	case child.MetNotSimulated():
		l.Exit(kernel.ExitNotSimulated)
	case child.KilledBy() != 0:
		l.Fatal(125, "'%s' terminated by signal %d", command.name, child.KilledBy())
	case child.ExitCode() == 255:
		l.Fatal(124, "%s: exited with status 255; aborting", command.name)
	case child.ExitCode() != 0:
		l.code = 123
	}
}
