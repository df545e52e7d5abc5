package textio

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// An Input is a file that is read through a buffer.
type Input struct {
	Name string // as on the command line, where "-" is the standard input
	File *kernel.File
	Err  error // why reading has failed, if it has

	process *Process
	buffer  []byte
	unread  []byte // the part of buffer that has not been returned yet
	memory  Reservation
}

// NewInput returns an input that reads an open file.
func (p *Process) NewInput(name string, file *kernel.File) *Input {
	return &Input{Name: name, File: file, process: p}
}

// OpenInput opens a file, or for the name "-" returns the standard input.
func (p *Process) OpenInput(name string) (*Input, error) {
	if name == "-" {
		if p.stdin == nil {
			p.stdin = p.NewInput(name, p.Stdin)
		}
		return p.stdin, nil
	}
	file, err := p.Open(name)
	if err != nil {
		return nil, err
	}
	return p.NewInput(name, file), nil
}

// Close closes the file. The standard input stays open.
func (in *Input) Close() {
	if in != in.process.stdin {
		_ = in.File.Close()
		in.memory.Resize(in.process, 0)
	}
}

// fill reads into the empty buffer. It returns false at the end of the file, and after an error.
func (in *Input) fill() bool {
	in.process.Flush()
	if in.buffer == nil {
		in.memory.Resize(in.process, bufferSize)
		in.buffer = make([]byte, bufferSize)
	}
	n, err := in.File.Read(in.buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		in.Err = err
	}
	in.unread = in.buffer[:n]
	return n > 0
}

// AtEnd reports whether nothing is left to read. It may have to wait for input to find out.
func (in *Input) AtEnd() bool { return len(in.unread) == 0 && !in.fill() }

// Chunks returns the rest of the file, in the pieces in which it arrives. Each is valid until the next one is read.
func (in *Input) Chunks() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for !in.AtEnd() {
			chunk := in.unread
			in.unread = nil
			if !yield(chunk) {
				return
			}
		}
	}
}

// Unread gives back the end of the last chunk.
func (in *Input) Unread(rest []byte) { in.unread = rest }

// Read implements io.Reader. An error looks like the end of the file, and is in Err.
func (in *Input) Read(buffer []byte) (int, error) {
	if in.AtEnd() {
		return 0, io.EOF
	}
	n := copy(buffer, in.unread)
	in.unread = in.unread[n:]
	return n, nil
}

// Byte returns the next byte, or false at the end of the file.
func (in *Input) Byte() (byte, bool) {
	if in.AtEnd() {
		return 0, false
	}
	in.process.Work(12 * ByteCost)
	next := in.unread[0]
	in.unread = in.unread[1:]
	return next, true
}

// ReadThrough returns the text up to and including a delimiter. It returns "" at the end of the file. The text counts
// as memory that the process holds, until the next call.
func (in *Input) ReadThrough(delimiter byte) string {
	in.process.Work(LineCost)
	var text strings.Builder
	for found := false; !found && !in.AtEnd(); {
		length := bytes.IndexByte(in.unread, delimiter) + 1
		found = length > 0
		if !found {
			length = len(in.unread)
		}
		in.memory.Resize(in.process, bufferSize+text.Len()+length)
		text.Write(in.unread[:length])
		in.unread = in.unread[length:]
	}
	return text.String()
}

// Line returns the next line without its newline, or false at the end of the file.
func (in *Input) Line() (string, bool) {
	line := in.ReadThrough('\n')
	return strings.TrimSuffix(line, "\n"), line != ""
}

// Lines returns the remaining lines, without their newlines.
func (in *Input) Lines() iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			line, ok := in.Line()
			if !ok || !yield(line) {
				return
			}
		}
	}
}

// RawLines returns the remaining lines with their newlines. The last line may have none.
func (in *Input) RawLines() iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			line := in.ReadThrough('\n')
			if line == "" || !yield(line) {
				return
			}
		}
	}
}

// Collect keeps all the strings of a sequence in memory.
func (p *Process) Collect(texts iter.Seq[string]) []string {
	var all []string
	for text := range texts {
		p.Keep(text)
		all = append(all, text)
	}
	return all
}
