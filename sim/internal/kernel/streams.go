package kernel

import (
	"context"
	"io"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// This file has two simple kinds of stream. The others are pipes, terminals, devices and the files in /proc.

// A regularFile is a file of package memfs. It never has to wait.
type regularFile struct {
	handle *memfs.Handle
	path   string // at which it was opened
}

func (f regularFile) read(_ context.Context, buffer []byte) (int, error) {
	return f.handle.Read(buffer)
}
func (f regularFile) write(_ context.Context, data []byte) (int, error) { return f.handle.Write(data) }
func (f regularFile) stat() memfs.Info                                  { return f.handle.Stat() }
func (f regularFile) close()                                            { _ = f.handle.Close() }

func isPersistent(s stream) bool {
	file, isRegular := s.(regularFile)
	return isRegular && file.handle.IsPersistent()
}

// An outsideWriter leads out of the container: to its log, or to the client of "kubectl exec".
type outsideWriter struct {
	io.Writer
	isLog bool
}

func (w outsideWriter) read(context.Context, []byte) (int, error) { return 0, memfs.ErrBadFile }
func (w outsideWriter) stat() memfs.Info                          { return pipeInfo }
func (w outsideWriter) close()                                    {}

func (w outsideWriter) write(_ context.Context, data []byte) (int, error) {
	if w.Writer == nil {
		return len(data), nil
	}
	n, err := w.Write(data)
	if err != nil && !w.isLog {
		return n, ErrBrokenPipe // the client has gone
	}
	return n, err
}

func isLog(s stream) bool {
	switch s := s.(type) {
	case outsideWriter:
		return s.isLog
	case *Terminal:
		return s.isLog
	}
	return false
}
