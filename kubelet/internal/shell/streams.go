package shell

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// An input is what a process reads: a pipe, a file or a terminal. Only one process reads it at a time.
type input struct {
	chunks chan []byte // an empty one ends the input; nil once that has happened
	rest   []byte

	interrupts chan struct{} // Ctrl-C; nil unless it is a terminal
}

func inputOf(content []byte) *input { return &input{rest: content} }

// A pipe is the other end of an input.
type pipe struct {
	chunks chan<- []byte
	broken <-chan struct{}
}

func newPipe(broken <-chan struct{}) (*input, pipe) {
	chunks := make(chan []byte, 16)
	return &input{chunks: chunks}, pipe{chunks, broken}
}

func (p pipe) Write(data []byte) (int, error) {
	if len(data) > 0 && !p.send(slices.Clone(data)) {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}

func (p pipe) send(chunk []byte) bool {
	select {
	case p.chunks <- chunk:
		return true
	case <-p.broken:
		return false
	}
}

// connect gives a new process its streams.
func (s *shell) connect(stdio Stdio, done <-chan struct{}) {
	s.in, s.out, s.err = inputOf(nil), stdio.Out, stdio.Err
	if stdio.Terminal {
		s.out, s.err = screen{stdio.Out}, screen{stdio.Out}
	}
	if stdio.In == nil {
		return
	}
	in, into := newPipe(done)
	var typed io.Writer = into
	s.in = in
	if stdio.Terminal {
		in.interrupts = make(chan struct{})
		typed = &keyboard{pipe: into, screen: s.out, interrupts: in.interrupts}
	}
	go func() {
		_, _ = io.Copy(typed, stdio.In)
		for into.send(nil) && stdio.Terminal { // each reader of a terminal has to be told
			continue
		}
	}()
}

// read returns the next bytes of the input, or none at its end.
func (s *shell) read() (data []byte) {
	data, s.in.rest = s.in.rest, nil
	if len(data) > 0 || s.in.chunks == nil {
		return data
	}
	select {
	case data = <-s.in.chunks:
		if len(data) == 0 && s.in.interrupts == nil {
			s.in.chunks = nil
		}
	case <-s.alive.Done():
	}
	return data
}

// readLine returns the next line with its end, if it has one.
func (s *shell) readLine() (line string) {
	for !strings.HasSuffix(line, "\n") && len(line) < maxText {
		data := s.read()
		if len(data) == 0 {
			break
		}
		end := len(data)
		if i := slices.Index(data, '\n'); i >= 0 {
			end = i + 1
		}
		line, s.in.rest = line+string(data[:end]), data[end:]
	}
	return line
}

func (s *shell) print(text string) int { return s.write(s.out, text) }

func (s *shell) fail(status int, format string, args ...any) int {
	s.write(s.err, fmt.Sprintf(format+"\n", args...))
	return status
}

// write ends a process whose reader has gone, as SIGPIPE would.
func (s *shell) write(to io.Writer, text string) int {
	s.pace(len(text) / 64)
	if s.alive.Err() != nil {
		return killed
	}
	if _, err := io.WriteString(to, text); err != nil {
		s.jump = "exit"
		return 141
	}
	return 0
}

// redirect applies one of a statement's redirections, and reports whether it could.
func (s *shell) redirect(r *syntax.Redirect) bool {
	stream := &s.out
	if r.N != nil && r.N.Value != "1" {
		stream = &s.err
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		text, err := expand.Document(s.expansion(), r.Hdoc)
		s.check(err)
		s.in = inputOf([]byte(text))
	case syntax.RdrIn:
		content, ok := s.readFile("sh", s.word(r.Word))
		s.in = inputOf(content)
		return ok
	case syntax.DplOut:
		*stream = cmp.Or(map[string]io.Writer{"1": s.out, "2": s.err}[s.word(r.Word)], io.Discard)
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob:
		file := s.create("sh", s.word(r.Word), r.Op == syntax.AppOut)
		*stream = cmp.Or(file, *stream)
		return file != nil
	}
	return true
}
