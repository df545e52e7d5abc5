package kernel

import (
	"bytes"
	"context"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// With "kubectl exec -t", the user's own terminal sends each key as it is typed, and shows exactly what it receives.
// Everything else is done at the other end, by a part of the kernel called the line discipline. It echoes the keys,
// handles Backspace, turns Ctrl-C into a signal, and passes complete lines to the program that reads.

// The bytes that a terminal sends for special keys.
const (
	KeyCtrlC         = 'C' - '@'
	KeyCtrlD         = 'D' - '@'
	KeyCtrlU         = 'U' - '@'
	KeyCtrlW         = 'W' - '@'
	KeyCtrlZ         = 'Z' - '@'
	KeyCtrlBackslash = '\\' - '@'
	KeyBackspace     = 0x7f
)

// maxTypedLine is the length at which a line is passed on without waiting for its end.
const maxTypedLine = 4096

// A TerminalMode switches off parts of the line discipline. The zero value is the normal mode.
type TerminalMode struct {
	NoEcho  bool
	NoLines bool // whether each key can be read at once
	Raw     bool // whether the program gets all keys unchanged, even Ctrl-C, and none is echoed
}

// A Terminal is what "kubectl exec -t" connects a process to.
type Terminal struct {
	source    io.Reader
	container *Container
	isLog     bool

	screenMu sync.Mutex
	screen   io.Writer

	// keys has those that the line discipline has not seen yet. Its mutex also guards the fields below.
	keys          *pipe
	mode          TerminalMode
	line          []byte   // typed, and still open to Backspace
	ready         [][]byte // lines for the program; an empty one is the end of the input
	readyBytes    int
	foreground    int // the process group that gets Ctrl-C
	columns, rows int
}

// NewTerminal returns a terminal that reads a user's keys, and writes to the user's screen. keys may be nil.
func NewTerminal(keys io.Reader, screen io.Writer) *Terminal {
	if screen == nil {
		screen = io.Discard
	}
	return &Terminal{source: keys, screen: screen, keys: newPipe(), columns: 80, rows: 24}
}

// attach makes the terminal that of a process that the runtime has started. When that process ends, the terminal hangs
// up: what still runs in the foreground gets SIGHUP.
func (t *Terminal) attach(p *Process) {
	t.container, t.isLog = p.Container, p.inMainCommand
	t.SetForeground(p.PID)
	if t.source != nil {
		go t.receiveKeys(p.ctx)
	}
	context.AfterFunc(p.ctx, func() {
		t.keys.change(func() { t.keys.writerClosed = true })
		t.container.signalGroup(t.foregroundGroup(), SIGHUP)
	})
}

// Resize records the size of the user's window.
func (t *Terminal) Resize(columns, rows int) {
	if columns > 0 && rows > 0 {
		t.keys.change(func() { t.columns, t.rows = columns, rows })
	}
}

// Size returns the size of the user's window.
func (t *Terminal) Size() (columns, rows int) {
	t.keys.change(func() { columns, rows = t.columns, t.rows })
	return columns, rows
}

// SetForeground chooses the process group that gets Ctrl-C, and returns the one that did before.
func (t *Terminal) SetForeground(group int) (previous int) {
	t.keys.change(func() { previous, t.foreground = t.foreground, group })
	return previous
}

func (t *Terminal) foregroundGroup() (group int) {
	t.keys.change(func() { group = t.foreground })
	return group
}

// SetMode changes the mode, and returns the previous one. No key is lost by that.
func (t *Terminal) SetMode(mode TerminalMode) (previous TerminalMode) {
	t.keys.change(func() { previous, t.mode = t.mode, mode })
	t.raiseSignals()
	return previous
}

// receiveKeys runs until the user's input ends.
func (t *Terminal) receiveKeys(ctx context.Context) {
	defer t.keys.change(func() { t.keys.writerClosed = true })
	buffer := make([]byte, maxTypedLine)
	hasRoom := func() bool { return len(t.keys.data)+t.readyBytes < pipeCapacity }
	for ctx.Err() == nil {
		n, err := t.source.Read(buffer)
		_ = t.keys.when(ctx, hasRoom, func() {
			// Keys that are left from the raw mode wait for a reader, who decides how they are handled. So must these.
			isNext := len(t.keys.data) == 0
			t.keys.data = append(t.keys.data, buffer[:n]...)
			for isNext && t.handleNextKey() {
			}
		})
		t.raiseSignals()
		if err != nil {
			return
		}
	}
}

// signalKeys are Ctrl-C, Ctrl-Z and Ctrl-\.
const signalKeys = "\x03\x1a\x1c"

// raiseSignals acts on the keys that stand for signals. As in Linux, what was typed before them is discarded.
func (t *Terminal) raiseSignals() {
	for {
		var key byte
		t.keys.change(func() {
			if i := bytes.IndexAny(t.keys.data, signalKeys); i >= 0 && !t.mode.Raw {
				key, t.keys.data = t.keys.data[i], t.keys.data[i+1:]
				t.line, t.ready, t.readyBytes = nil, nil, 0
				t.echo(shownAs(key))
			}
		})
		switch key {
		case KeyCtrlC:
			t.container.signalGroup(t.foregroundGroup(), SIGINT)
		case KeyCtrlBackslash:
			t.container.signalGroup(t.foregroundGroup(), SIGQUIT)
		case KeyCtrlZ:
			_, _ = t.write(context.Background(), []byte("\nCtrl-Z: not simulated; it needs real containers\n"))
		default:
			return
		}
	}
}

// handleNextKey passes one key through the line discipline, and reports whether it could. The caller holds the mutex.
func (t *Terminal) handleNextKey() bool {
	if t.mode.Raw || len(t.keys.data) == 0 || bytes.ContainsAny(t.keys.data[:1], signalKeys) {
		return false
	}
	key := t.keys.data[0]
	t.keys.data = t.keys.data[1:]
	if key == '\r' {
		key = '\n'
	}
	switch {
	case key == KeyCtrlD && !t.mode.NoLines:
		t.endLine()
	case (key == KeyBackspace || key == '\b') && !t.mode.NoLines:
		_, size := utf8.DecodeLastRune(t.line)
		t.erase(len(t.line) - size)
	case key == KeyCtrlU && !t.mode.NoLines:
		t.erase(0)
	case key == KeyCtrlW && !t.mode.NoLines:
		t.erase(bytes.LastIndexByte(bytes.TrimRight(t.line, " "), ' ') + 1)
	default:
		t.echo(shownAs(key))
		t.line = append(t.line, key)
		if key == '\n' || t.mode.NoLines || len(t.line) >= maxTypedLine {
			t.endLine()
		}
	}
	return true
}

func (t *Terminal) endLine() {
	t.ready = append(t.ready, t.line)
	t.readyBytes += len(t.line) + 1
	t.line = nil
}

// erase shortens the line, and also removes its end from the screen.
func (t *Terminal) erase(length int) {
	columns := 0
	for _, key := range t.line[length:] {
		if utf8.RuneStart(key) {
			columns += len(shownAs(key))
		}
	}
	t.echo(bytes.Repeat([]byte("\b \b"), columns))
	t.line = t.line[:length]
}

// shownAs returns the echo of a key. That of a control key is, for example, ^C.
func shownAs(key byte) []byte {
	if key < ' ' && key != '\n' && key != '\t' {
		return []byte{'^', key + '@'}
	}
	return []byte{key}
}

func (t *Terminal) echo(text []byte) {
	if !t.mode.NoEcho && len(text) > 0 {
		_, _ = t.write(context.Background(), text)
	}
}

// hasInput reports whether a read can return. It handles waiting keys up to the end of one line, and no further, because
// the next line may be meant for another program.
func (t *Terminal) hasInput() bool {
	if (t.mode.Raw || t.mode.NoLines) && len(t.line) > 0 {
		t.endLine()
	}
	for len(t.ready) == 0 && t.handleNextKey() {
	}
	if len(t.ready) == 0 && len(t.keys.data) == 0 && t.keys.writerClosed {
		t.endLine()
	}
	return len(t.ready) > 0 || (t.mode.Raw && len(t.keys.data) > 0)
}

func (t *Terminal) read(ctx context.Context, buffer []byte) (int, error) {
	n := 0
	err := t.keys.when(ctx, t.hasInput, func() {
		if len(t.ready) == 0 {
			n = copy(buffer, t.keys.data)
			t.keys.data = t.keys.data[n:]
			return
		}
		n = copy(buffer, t.ready[0])
		t.readyBytes -= n
		if t.ready[0] = t.ready[0][n:]; len(t.ready[0]) == 0 {
			t.ready = t.ready[1:]
			t.readyBytes--
		}
	})
	if err == nil && n == 0 && len(buffer) > 0 {
		return 0, io.EOF
	}
	return n, err
}

// write adds a carriage return to each newline. Without it, the next line would not begin at the left edge.
func (t *Terminal) write(_ context.Context, data []byte) (int, error) {
	t.screenMu.Lock()
	defer t.screenMu.Unlock()
	if _, err := t.screen.Write(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (t *Terminal) stat() memfs.Info { return device("").stat() }
func (t *Terminal) close()           {}
