// Package textio gives the text programs buffered input and output, as stdio does for a C program.
//
// Output is written when the buffer is full, before the program waits for input or prints an error, and when it exits.
// So a program makes few system calls, but "tail -f log | grep error" still shows each line at once.
package textio

import (
	"fmt"
	"io"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// The costs of work, in addition to what the kernel charges for reading and writing.
const (
	LineCost = 2 * time.Microsecond // of handling one line, word or field
	ByteCost = 50 * time.Nanosecond // of looking at one byte in a loop
	CopyCost = 4 * time.Nanosecond  // of copying or comparing one byte of a string
)

// StringOverhead is the memory that a string in a slice takes, in addition to its bytes.
const StringOverhead = 24

const bufferSize = 8 << 10

// A Process is a process whose standard input and output have buffers.
type Process struct {
	*kernel.Process
	output    []byte
	stdin     *Input
	temporary string // the file that ReplaceFile is writing
}

// Program returns a program that runs main with buffers.
func Program(main func(p *Process) int) kernel.Program {
	return func(process *kernel.Process) int {
		p := &Process{Process: process}
		code := main(p)
		p.finish()
		return code
	}
}

// Exit ends the process, after it has written the remaining output.
func (p *Process) Exit(code int) {
	p.finish()
	p.Process.Exit(code)
}

func (p *Process) finish() {
	p.Flush()
	if p.temporary != "" {
		_ = p.Unlink(p.temporary)
	}
	if p.stdin != nil && len(p.stdin.unread) > 0 { // in "{ head -n 1; cat; } <file", cat starts at the second line
		_, _ = p.Stdin.Seek(-int64(len(p.stdin.unread)), io.SeekCurrent)
	}
}

// Print adds text to the standard output.
func (p *Process) Print(text string) {
	for len(p.output)+len(text) >= bufferSize {
		room := bufferSize - len(p.output)
		p.output = append(p.output, text[:room]...)
		text = text[room:]
		p.Flush()
	}
	p.output = append(p.output, text...)
}

// Println prints a line.
func (p *Process) Println(text string) {
	p.Print(text)
	p.Print("\n")
}

// Printf is Print with a format.
func (p *Process) Printf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.Work(2*LineCost + time.Duration(len(text))*ByteCost)
	p.Print(text)
}

// Write is Print for an io.Writer. It never returns an error, because a failed write ends the process.
func (p *Process) Write(data []byte) (int, error) {
	p.Print(string(data))
	return len(data), nil
}

// Flush writes what has been printed. It ends the process if that fails.
func (p *Process) Flush() {
	if len(p.output) == 0 {
		return
	}
	_, err := p.Stdout.Write(p.output)
	p.output = p.output[:0]
	if err != nil {
		p.Fatal(1, "write error: %v", err)
	}
}

// Fail prints an error message after the output so far, and returns the exit code that it was given.
func (p *Process) Fail(code int, format string, args ...any) int {
	p.Flush()
	return p.Process.Fail(code, format, args...)
}

// Fatal prints an error message, and ends the process.
func (p *Process) Fatal(code int, format string, args ...any) { p.Exit(p.Fail(code, format, args...)) }

// Decline says that a feature of the program is not simulated, and ends the process.
func (p *Process) Decline(format string, args ...any) {
	p.Flush()
	p.Exit(p.NotSimulated("%s %s", p.Name(), fmt.Sprintf(format, args...)))
}

// Usage prints the first line of the program's help, and ends the process.
func (p *Process) Usage(code int, arguments string) {
	p.FailUsage(arguments)
	p.Exit(code)
}

// WorkOn pays the same cost for each of several things.
func (p *Process) WorkOn(count int, cost time.Duration) { p.Work(time.Duration(count) * cost) }

// Keep announces that the program will keep a string.
func (p *Process) Keep(text string) { p.Hold(int64(len(text)) + StringOverhead) }

// Release undoes Keep.
func (p *Process) Release(text string) { p.Hold(-int64(len(text)) - StringOverhead) }

// A Reservation is the memory that a process holds for data whose size changes. The zero value holds none.
type Reservation struct{ size int }

// Resize must be called before the data grows. Memory is held in steps, so that most calls cost nothing.
func (r *Reservation) Resize(p *Process, size int) {
	const step = 1 << 10
	if size > r.size || size == 0 || size < r.size-16*step {
		size = (size + step - 1) / step * step
		p.Hold(int64(size - r.size))
		r.size = size
	}
}
