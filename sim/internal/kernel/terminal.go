package kernel

import (
	"context"
	"io"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A Terminal is what "kubectl exec -t" connects a process to.
type Terminal struct {
	keys   stream
	screen io.Writer
	isLog  bool
}

// NewTerminal returns a terminal that reads a user's keys, and writes to the user's screen. keys may be nil.
func NewTerminal(keys io.Reader, screen io.Writer) *Terminal {
	return &Terminal{keys: pipeFrom(keys), screen: screen}
}

// attach makes the terminal that of a process that the runtime has started.
func (t *Terminal) attach(p *Process) { t.isLog = p.inMainCommand }

// Resize records the size of the user's window.
func (t *Terminal) Resize(columns, rows int) {}

// Size returns the size of the user's window.
func (t *Terminal) Size() (columns, rows int) { return 80, 24 }

func (t *Terminal) read(ctx context.Context, buffer []byte) (int, error) {
	return t.keys.read(ctx, buffer)
}
func (t *Terminal) write(_ context.Context, data []byte) (int, error) { return t.screen.Write(data) }
func (t *Terminal) stat() memfs.Info                                  { return device("").stat() }
func (t *Terminal) close()                                            {}
