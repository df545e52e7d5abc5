package text

import (
	"bytes"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

func head(p *textio.Process) int {
	flags := getopt.ParseArgs(p.Process, withCountFlag(p, "-n", "-"), "n= c= q v")
	text, allButLast := strings.CutPrefix(flags.Value("c", flags.Value("n", "10")), "-")
	amount := amount{count: parseSize(p, text), inBytes: flags.Has("c")}
	hasHeaders := flags.Has("v") || (len(flags.Operands) > 1 && !flags.Has("q"))

	code, separator := 0, ""
	for _, name := range orStdin(flags.Operands) {
		in, err := p.OpenInput(name)
		if err != nil {
			code, separator = p.Fail(1, nameAndError, name, err), "\n"
			continue
		}
		if hasHeaders {
			p.Printf("%s==> %s <==\n", separator, displayName(name))
			separator = "\n"
		}
		if allButLast {
			keepLast(p, in, amount, p.Print)
		} else {
			printFirst(p, in, amount)
		}
		if in.Err != nil {
			code = p.Fail(1, "%s: Input/output error", name)
		}
		in.Close()
	}
	return code
}

// An amount is a number of lines or of bytes.
type amount struct {
	count   int64
	inBytes bool
}

// take returns how many bytes at the start of a chunk are within the amount, and subtracts them from it.
func (a *amount) take(p *textio.Process, chunk []byte) int {
	if a.inBytes {
		length := min(a.count, int64(len(chunk)))
		a.count -= length
		return int(length)
	}
	length := 0
	for ; a.count > 0; a.count-- {
		p.Work(textio.LineCost / 2)
		end := bytes.IndexByte(chunk[length:], '\n')
		if end < 0 {
			return len(chunk)
		}
		length += end + 1
	}
	return length
}

// displayName returns the name of an input in a header.
func displayName(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

func printFirst(p *textio.Process, in *textio.Input, left amount) {
	if left.count == 0 {
		return
	}
	for chunk := range in.Chunks() {
		length := left.take(p, chunk)
		p.Print(string(chunk[:length]))
		if left.count == 0 {
			in.Unread(chunk[length:])
			return
		}
	}
}

// keepLast reads an input to its end, and returns its last lines or bytes. It passes what comes before them to drop.
func keepLast(p *textio.Process, in *textio.Input, wanted amount, drop func(string)) []byte {
	var kept []byte
	var memory textio.Reservation
	defer memory.Resize(p, 0)
	var newlines int64 // in kept
	for chunk := range in.Chunks() {
		memory.Resize(p, len(kept)+len(chunk))
		kept = append(kept, chunk...)
		excess := amount{count: int64(len(kept)) - wanted.count, inBytes: wanted.inBytes}
		if !wanted.inBytes {
			newlines += int64(bytes.Count(chunk, []byte("\n")))
			excess.count = newlines - wanted.count
			if !bytes.HasSuffix(kept, []byte("\n")) {
				excess.count++
			}
		}
		if excess.count > 0 {
			dropped := string(kept[:excess.take(p, kept)])
			kept = kept[len(dropped):]
			newlines -= int64(strings.Count(dropped, "\n"))
			drop(dropped)
		}
	}
	return kept
}
