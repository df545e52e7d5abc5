package text

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// followPeriod is how often "tail -f" looks for new data.
const followPeriod = 250 * time.Millisecond

// A tailer is one run of tail.
type tailer struct {
	*textio.Process
	hasHeaders bool
	files      []*tailedFile
	last       *tailedFile // the one whose header was printed last
}

type tailedFile struct {
	name  string
	input *textio.Input // nil while "tail -F" waits for the file to appear
}

func tail(p *textio.Process) int {
	flags := getopt.ParseArgs(p.Process, withCountFlag(p, "-n", "-+"), "n= c= q v f F s=")
	text, fromStart := strings.CutPrefix(flags.Value("c", flags.Value("n", "10")), "+")
	amount := amount{count: parseSize(p, strings.TrimPrefix(text, "-")), inBytes: flags.Has("c")}
	period := max(time.Duration(parseNumber(p, flags.Value("s", "0")))*time.Second, followPeriod)

	t := tailer{Process: p}
	code := 0
	for _, name := range orStdin(flags.Operands) {
		in, err := p.OpenInput(name)
		if err != nil {
			code = p.Fail(1, cannotOpen, name, err)
		}
		if err == nil || flags.Has("F") {
			t.files = append(t.files, &tailedFile{name, in})
		}
	}
	if len(t.files) == 0 {
		return p.Fail(1, "no files")
	}
	t.hasHeaders = flags.Has("v") || (len(t.files) > 1 && !flags.Has("q"))

	for _, file := range t.files {
		if file.input == nil {
			continue
		}
		t.printHeader(file)
		if fromStart {
			printFrom(p, file.input, amount)
		} else {
			printLast(p, file.input, amount)
		}
		if file.input.Err != nil {
			code = p.Fail(1, "read error: %v", file.input.Err)
		}
	}
	if flags.Has("F") || flags.Has("f") {
		if len(flags.Operands) == 0 && modeOf(t.files[0].input)&fs.ModeNamedPipe != 0 {
			return code
		}
		t.follow(flags.Has("F"), period)
	}
	return code
}

func modeOf(in *textio.Input) fs.FileMode {
	info, _ := in.File.Stat() // a closed descriptor fails when it is read
	return info.Mode
}

func (t *tailer) printHeader(file *tailedFile) {
	if !t.hasHeaders || file == t.last {
		return
	}
	if t.last != nil {
		t.Print("\n")
	}
	t.Printf("==> %s <==\n", file.name)
	t.last = file
}

// printFrom prints an input from a line or byte on. The first has the number 1.
func printFrom(p *textio.Process, in *textio.Input, start amount) {
	start.count = max(start.count-1, 0)
	for chunk := range in.Chunks() {
		p.Print(string(chunk[start.take(p, chunk):]))
	}
}

func printLast(p *textio.Process, in *textio.Input, wanted amount) {
	if path.Clean(in.Name) == "/dev/zero" && !wanted.inBytes {
		keepEndlessLine(p)
	}
	if modeOf(in).IsRegular() && seekToLast(p, in, wanted) {
		copyRest(p, in)
		return
	}
	p.Print(string(keepLast(p, in, wanted, func(string) {})))
}

// keepEndlessLine does what a real tail does with /dev/zero, which has no newline: it takes more and more memory, until
// the container or the node has none left. The memory is only simulated.
func keepEndlessLine(p *textio.Process) {
	const step = 32 << 20
	for {
		p.Allocate(step)
		p.Compute(10 * time.Millisecond)
	}
}

// seekToLast reads a file backward to where its last lines or bytes start. So a large file takes no memory.
func seekToLast(p *textio.Process, in *textio.Input, wanted amount) bool {
	first, err := in.File.Seek(0, io.SeekCurrent)
	if err != nil {
		return false
	}
	size, err := in.File.Seek(0, io.SeekEnd)
	if err != nil {
		return false
	}
	start := max(first, size-wanted.count)
	if !wanted.inBytes && wanted.count > 0 {
		start = findNewlineBackward(p, in, first, size-1, wanted.count)
	}
	_, err = in.File.Seek(start, io.SeekStart)
	return err == nil
}

// findNewlineBackward returns the position after the nth newline before end, or first if there are too few.
func findNewlineBackward(p *textio.Process, in *textio.Input, first, end, n int64) int64 {
	buffer := make([]byte, 4<<10)
	for end > first {
		start := max(first, end-int64(len(buffer)))
		if _, err := in.File.Seek(start, io.SeekStart); err != nil {
			break
		}
		length, _ := in.File.Read(buffer[:end-start]) // an error comes again when the file is printed
		p.WorkOn(length, textio.ByteCost)
		for i, c := range slices.Backward(buffer[:length]) {
			if c != '\n' {
				continue
			}
			if n--; n == 0 {
				return start + int64(i) + 1
			}
		}
		end = start
	}
	return first
}

// follow prints what is appended to the files, and does not return. With byName, it switches to a new file that has taken
// the name of an old one, as happens when a log is rotated.
func (t *tailer) follow(byName bool, period time.Duration) {
	t.Flush()
	if !slices.ContainsFunc(t.files, func(file *tailedFile) bool { return file.name != "/dev/null" }) {
		t.WaitUntilKilled() // a common way to keep a container running
	}
	for {
		t.Sleep(period)
		for _, file := range t.files {
			t.printAppended(file)
			if byName && file.name != "-" {
				t.reopen(file)
				t.printAppended(file)
			}
		}
	}
}

func (t *tailer) printAppended(file *tailedFile) {
	if file.input == nil {
		return
	}
	info, _ := file.input.File.Stat()
	if position, err := file.input.File.Seek(0, io.SeekCurrent); err == nil && position > info.Size {
		_, _ = file.input.File.Seek(0, io.SeekStart) // the file has been emptied
	}
	for chunk := range file.input.Chunks() {
		t.printHeader(file)
		t.Print(string(chunk))
	}
}

// reopen opens the file that has the name, if it is not the one that is open.
func (t *tailer) reopen(file *tailedFile) {
	current, err := t.OpenInput(file.name)
	old := file.input
	switch {
	case err != nil && old == nil:
		return
	case err != nil:
		t.Fail(1, "%s has become inaccessible: %v", file.name, err)
	case old == nil:
		t.Fail(1, "%s has appeared; following end of new file", file.name)
	case isSameFile(old, current):
		current.Close()
		return
	default:
		t.Fail(1, "%s has been replaced; following end of new file", file.name)
	}
	if old != nil {
		old.Close()
	}
	file.input = current
}

func isSameFile(a, b *textio.Input) bool {
	first, _ := a.File.Stat()
	second, _ := b.File.Stat()
	return first.Device == second.Device && first.Inode == second.Inode
}
