package text

import (
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// A grepper is one run of grep.
type grepper struct {
	*textio.Process
	flags         getopt.CommandLine
	patterns      patternList
	maxMatches    int
	before, after int // lines of context

	isInverted, showsNames, showsNumbers, showsOnlyMatches bool

	hasPrinted, hasMatched, hasFailed bool
}

func grep(p *textio.Process) int {
	// Busybox accepts --color, but never prints colors.
	args := slices.DeleteFunc(slices.Clone(p.Args[1:]), func(arg string) bool {
		return arg == "--color" || arg == "--color=auto" || arg == "--color=never"
	})
	flags := getopt.ParseArgs(p.Process, args, "E F i v c n o q s w x l L h H r R a e= f= m= A= B= C=")
	patterns, names := compilePatterns(p, flags)
	g := grepper{
		Process:          p,
		flags:            flags,
		patterns:         patterns,
		maxMatches:       math.MaxInt,
		before:           parseNumber(p, flags.Value("B", flags.Value("C", "0"))),
		after:            parseNumber(p, flags.Value("A", flags.Value("C", "0"))),
		isInverted:       flags.Has("v"),
		showsNames:       (len(names) > 1 || flags.Has("H")) && !flags.Has("h"),
		showsNumbers:     flags.Has("n"),
		showsOnlyMatches: flags.Has("o"),
	}
	if flags.Has("m") {
		g.maxMatches = parseNumber(p, flags.Value("m", ""))
	}
	for _, name := range orStdin(names) {
		if (flags.Has("r") || flags.Has("R")) && g.isDirectory(name) {
			g.showsNames = !flags.Has("h")
			g.searchDirectory(name)
		} else {
			g.searchFile(name)
		}
	}
	switch {
	case g.hasFailed:
		return 2
	case g.hasMatched:
		return 0
	}
	return 1
}

func (g *grepper) reportFailure(name string, err error) {
	g.hasFailed = true
	if !g.flags.Has("s") {
		g.Fail(2, nameAndError, name, err)
	}
}

// isDirectory reports whether an operand names a directory. "-" is the standard input, and not a file's name.
func (g *grepper) isDirectory(name string) bool {
	if name == "-" {
		return false
	}
	info, err := g.Stat(name)
	return err == nil && info.IsDir()
}

// searchDirectory searches the files below a directory. Only -R follows symbolic links to directories. The limits on
// the length of a path and on the links in it end a cycle.
func (g *grepper) searchDirectory(dir string) {
	entries, err := g.ReadDir(dir)
	if err != nil {
		g.reportFailure(dir, err)
		return
	}
	for _, entry := range entries {
		name := strings.TrimSuffix(dir, "/") + "/" + entry
		g.WorkOn(10+len(name), textio.LineCost)
		if info, err := g.Stat(name); err != nil || !info.IsDir() {
			g.searchFile(name)
		} else if link, err := g.Lstat(name); err == nil && (link.Mode&fs.ModeSymlink == 0 || g.flags.Has("R")) {
			g.searchDirectory(name)
		}
	}
}

func (g *grepper) searchFile(name string) {
	in, err := g.OpenInput(name)
	if err != nil {
		g.reportFailure(name, err)
		return
	}
	defer in.Close()
	if name == "-" {
		name = "(standard input)"
	}
	switch {
	case g.flags.Has("q"):
		if g.countLines(in, 1) > 0 {
			g.Exit(0)
		}
	case g.flags.Has("l") || g.flags.Has("L"):
		if (g.countLines(in, 1) > 0) != g.flags.Has("L") {
			g.hasMatched = true
			g.Println(name)
		}
	case g.flags.Has("c"):
		count := g.countLines(in, g.maxMatches)
		g.hasMatched = g.hasMatched || count > 0
		if g.showsNames {
			g.Print(name + ":")
		}
		g.Printf("%d\n", count)
	default:
		g.printLines(in, name)
	}
}

func (g *grepper) selects(line string) bool { return g.patterns.matches(line) != g.isInverted }

func (g *grepper) countLines(in *textio.Input, limit int) int {
	count := 0
	for count < limit {
		line, ok := in.Line()
		if !ok {
			break
		}
		if g.selects(line) {
			count++
		}
	}
	return count
}

// printLines prints the selected lines of a file, with their context.
func (g *grepper) printLines(in *textio.Input, name string) {
	var previous []string // the lines that -B would print
	matches, afterLeft, lastPrinted := 0, 0, 0
	for number := 1; matches < g.maxMatches || afterLeft > 0; number++ {
		line, ok := in.Line()
		if !ok {
			break
		}
		switch {
		case matches < g.maxMatches && g.selects(line):
			if g.before+g.after > 0 && g.hasPrinted && (lastPrinted == 0 || number-len(previous) > lastPrinted+1) {
				g.Println("--")
			}
			for i, context := range previous {
				g.printLine(name, number-len(previous)+i, "-", context)
				g.Release(context)
			}
			g.printMatch(name, number, line)
			matches++
			previous, afterLeft, lastPrinted = nil, g.after, number
		case afterLeft > 0:
			g.printLine(name, number, "-", line)
			afterLeft, lastPrinted = afterLeft-1, number
		case g.before > 0:
			g.Keep(line)
			if previous = append(previous, line); len(previous) > g.before {
				g.Release(previous[0])
				previous = previous[1:]
			}
		}
	}
	for _, line := range previous {
		g.Release(line)
	}
}

func (g *grepper) printMatch(name string, number int, line string) {
	g.hasMatched = true
	if !g.showsOnlyMatches {
		g.printLine(name, number, ":", line)
		return
	}
	for offset := 0; offset < len(line) && !g.isInverted; {
		start, end, found := g.patterns.find(line, offset)
		if !found {
			return
		}
		if end > start {
			g.printLine(name, number, ":", line[start:end])
		}
		offset = max(end, start+1)
	}
}

// printLine prints a line after its file's name and its number. The separator tells a match from its context.
func (g *grepper) printLine(name string, number int, separator, line string) {
	g.hasPrinted = true
	if g.showsNames {
		g.Print(name + separator)
	}
	if g.showsNumbers {
		g.Printf("%d%s", number, separator)
	}
	g.Println(line)
}
