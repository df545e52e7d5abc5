package kernel

import (
	"fmt"
	"strings"
)

// Print writes to the standard output. If that fails, the process will not exit with 0.
func (p *Process) Print(text string) {
	if _, err := p.Stdout.Write([]byte(text)); err != nil {
		p.writeError.CompareAndSwap(nil, &err)
	}
}

// Printf is Print with a format.
func (p *Process) Printf(format string, args ...any) { p.Print(fmt.Sprintf(format, args...)) }

// TakeWriteError returns the first error of Print since it was last called.
func (p *Process) TakeWriteError() error {
	if err := p.writeError.Swap(nil); err != nil {
		return *err
	}
	return nil
}

// Eprintf writes to the standard error.
func (p *Process) Eprintf(format string, args ...any) { _, _ = fmt.Fprintf(p.Stderr, format, args...) }

// Fail prints a line such as "cat: can't open 'x'" to the standard error, and returns the exit code that it was given.
func (p *Process) Fail(code int, format string, args ...any) int {
	p.Eprintf("%s: %s\n", p.Name(), fmt.Sprintf(format, args...))
	return code
}

// FailUsage prints how to call the program, and returns the exit code for a wrong command line.
func (p *Process) FailUsage(synopsis string) int {
	p.Eprintf("Usage: %s\n", strings.TrimSpace(p.Name()+" "+synopsis))
	return 1
}
