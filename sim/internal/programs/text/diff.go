package text

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// diff prints the unified format, which is the only one that busybox has.
func diff(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "u a q,brief s N U,unified= L,label=")
	if len(flags.Operands) != 2 {
		p.Usage(2, "[-aNqsu] [-L LABEL] [-U LINES] FILE1 FILE2")
	}
	names := filesToCompare(p, flags.Operands)
	before := readForDiff(p, names[0], flags.Has("N"))
	after := before
	if names[0] != names[1] {
		after = readForDiff(p, names[1], flags.Has("N"))
	}

	if slices.Equal(before, after) {
		if flags.Has("s") {
			p.Printf("Files %s and %s are identical\n", names[0], names[1])
		}
		return 0
	}
	hasZero := func(line string) bool { return strings.Contains(line, "\x00") }
	isBinary := slices.ContainsFunc(before, hasZero) || slices.ContainsFunc(after, hasZero)
	if flags.Has("q") || (isBinary && !flags.Has("a")) {
		p.Printf("Files %s and %s differ\n", names[0], names[1])
		return 1
	}
	copy(names, flags.Values("L"))
	p.Printf("--- %s\n+++ %s\n", names[0], names[1])
	context := parseNumber(p, flags.Value("U", "3"))
	for changes := findChanges(p, before, after); len(changes) > 0; {
		count := 1
		for count < len(changes) && changes[count].start.before-changes[count-1].end.before <= 2*context {
			count++
		}
		printHunk(p, before, after, changes[:count], context)
		changes = changes[count:]
	}
	return 1
}

// filesToCompare replaces a directory by the file in it that has the name of the other operand.
func filesToCompare(p *textio.Process, operands []string) []string {
	isDir := func(name string) bool {
		info, err := p.Stat(name)
		return err == nil && info.IsDir()
	}
	names := slices.Clone(operands)
	for i, name := range operands {
		if isDir(name) {
			if isDir(operands[1-i]) {
				p.Decline("of two directories")
			}
			names[i] = strings.TrimSuffix(name, "/") + "/" + path.Base(operands[1-i])
		}
	}
	return names
}

func readForDiff(p *textio.Process, name string, mayBeAbsent bool) []string {
	in, err := p.OpenInput(name)
	if err == nil {
		return p.Collect(in.RawLines())
	}
	if _, statErr := p.Stat(name); statErr == nil {
		p.Fatal(2, cannotOpen, name, err)
	}
	if !mayBeAbsent {
		p.Fatal(2, "can't stat '%s': %v", name, err)
	}
	return nil
}

// A position is the index of a line in each of the two files.
type position struct{ before, after int }

// A change replaces the lines of the first file from start up to end by those of the second.
type change struct{ start, end position }

func findChanges(p *textio.Process, before, after []string) []change {
	prefix, suffix, shorter := 0, 0, min(len(before), len(after))
	for prefix < shorter && before[prefix] == after[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && before[len(before)-1-suffix] == after[len(after)-1-suffix] {
		suffix++
	}
	before, after = before[prefix:len(before)-suffix], after[prefix:len(after)-suffix]

	var changes []change
	start := position{prefix, prefix}
	for _, common := range append(commonLines(p, before, after), position{len(before), len(after)}) {
		end := position{prefix + common.before, prefix + common.after}
		if end != start {
			changes = append(changes, change{start, end})
		}
		start = position{end.before + 1, end.after + 1}
	}
	return changes
}

// commonLines returns a longest common subsequence, by the algorithm of Hunt and Szymanski.
func commonLines(p *textio.Process, before, after []string) []position {
	p.Hold(int64(len(after)) * 2 * textio.StringOverhead)
	p.WorkOn(len(before)+len(after), 2*textio.LineCost)
	occurrences := map[string][]int{}
	for j, line := range after {
		occurrences[line] = append(occurrences[line], j)
	}

	// best[k] is the last match of the subsequence of length k that ends earliest in the second file.
	type match struct {
		position
		previous *match
	}
	best := []*match{{position: position{-1, -1}}}
	for i, line := range before {
		for _, j := range slices.Backward(occurrences[line]) {
			p.Work(textio.LineCost)
			k, found := slices.BinarySearchFunc(best, j, func(m *match, j int) int { return m.after - j })
			if found {
				continue
			}
			p.Hold(textio.StringOverhead)
			if k == len(best) {
				best = append(best, nil)
			}
			best[k] = &match{position{i, j}, best[k-1]}
		}
	}

	var common []position
	for m := best[len(best)-1]; m.previous != nil; m = m.previous {
		common = append(common, m.position)
	}
	slices.Reverse(common)
	return common
}

// printHunk prints changes that are so close that their context touches.
func printHunk(p *textio.Process, before, after []string, changes []change, context int) {
	start, end := changes[0].start, changes[len(changes)-1].end
	leading, trailing := min(context, start.before), min(context, len(before)-end.before)
	p.Printf("@@ -%s +%s @@\n",
		lineRange(start.before-leading, end.before+trailing), lineRange(start.after-leading, end.after+trailing))
	next := start.before - leading
	for _, change := range changes {
		printMarked(p, " ", before[next:change.start.before])
		printMarked(p, "-", before[change.start.before:change.end.before])
		printMarked(p, "+", after[change.start.after:change.end.after])
		next = change.end.before
	}
	printMarked(p, " ", before[next:next+trailing])
}

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func printMarked(p *textio.Process, mark string, lines []string) {
	for _, line := range lines {
		p.Print(mark + line)
		if !strings.HasSuffix(line, "\n") {
			p.Print("\n\\ No newline at end of file\n")
		}
	}
}
