package kernel

import (
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// pipeCapacity is how much a writer may be ahead of the reader. Linux has the same.
const pipeCapacity = 64 << 10

var pipeInfo = memfs.Info{Mode: fs.ModeNamedPipe | 0o600, Links: 1}

// Pipe returns two descriptors. What is written to the second can be read from the first.
func (p *Process) Pipe() (reader, writer *File, err error) {
	shared := newPipe()
	if reader, err = p.newDescriptor(&openFile{stream: pipeReader{shared}}); err != nil {
		return nil, nil, err
	}
	if writer, err = p.newDescriptor(&openFile{stream: pipeWriter{shared}}); err != nil {
		_ = reader.Close()
		return nil, nil, err
	}
	return reader, writer, nil
}

// InputOf returns a descriptor from which a text can be read, as from a here-document.
func (p *Process) InputOf(text string) (*File, error) {
	filled := newPipe()
	filled.data = []byte(text)
	filled.writerClosed = true
	return p.newDescriptor(&openFile{stream: pipeReader{filled}})
}

// pipeFrom returns the reading end of a pipe that is filled from outside the container.
func pipeFrom(source io.Reader) stream {
	shared := newPipe()
	if source == nil {
		shared.writerClosed = true
		return pipeReader{shared}
	}
	go func() {
		_, _ = io.Copy(pipeWriter{shared}, source)
		pipeWriter{shared}.close()
	}()
	return pipeReader{shared}
}

// A pipe is a buffer between processes.
type pipe struct {
	mu                         sync.Mutex
	changed                    chan struct{} // closed and replaced at each change
	data                       []byte
	readerClosed, writerClosed bool
}

func newPipe() *pipe { return &pipe{changed: make(chan struct{})} }

// when waits until a condition holds, and then makes a change. Both functions are called with the mutex held.
func (p *pipe) when(ctx context.Context, condition func() bool, change func()) error {
	for {
		p.mu.Lock()
		changed := p.changed
		if condition() {
			change()
			close(changed)
			p.changed = make(chan struct{})
			p.mu.Unlock()
			return nil
		}
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *pipe) change(change func()) {
	_ = p.when(context.Background(), func() bool { return true }, change)
}

func (p *pipe) stat() memfs.Info { return pipeInfo }

type pipeReader struct{ *pipe }

func (r pipeReader) read(ctx context.Context, buffer []byte) (int, error) {
	n := 0
	err := r.when(ctx, func() bool { return len(r.data) > 0 || r.writerClosed }, func() {
		n = copy(buffer, r.data)
		r.data = r.data[n:]
	})
	if err == nil && n == 0 && len(buffer) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (r pipeReader) write(context.Context, []byte) (int, error) { return 0, memfs.ErrBadFile }
func (r pipeReader) close()                                     { r.change(func() { r.readerClosed, r.data = true, nil }) }

type pipeWriter struct{ *pipe }

func (w pipeWriter) write(ctx context.Context, data []byte) (int, error) {
	written := 0
	for written < len(data) {
		isBroken := false
		err := w.when(ctx, func() bool { return len(w.data) < pipeCapacity || w.readerClosed }, func() {
			if isBroken = w.readerClosed; !isBroken {
				fits := min(len(data)-written, pipeCapacity)
				w.data = append(w.data, data[written:written+fits]...)
				written += fits
			}
		})
		if err != nil {
			return written, err
		}
		if isBroken {
			return written, ErrBrokenPipe
		}
	}
	return written, nil
}

func (w pipeWriter) Write(data []byte) (int, error)            { return w.write(context.Background(), data) }
func (w pipeWriter) read(context.Context, []byte) (int, error) { return 0, memfs.ErrBadFile }
func (w pipeWriter) close()                                    { w.change(func() { w.writerClosed = true }) }
