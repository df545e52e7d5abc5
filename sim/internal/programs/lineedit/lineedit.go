// Package lineedit reads a line from a terminal, with the editing keys, the history and the completion that users know
// from a shell's prompt.
//
// The line editor of golang.org/x/term cannot be used here. It releases its mutex while it reads, and again in a deferred
// call. So a process that is killed at its prompt would crash the kubelet.
package lineedit

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// ErrInterrupted says that the user has pressed Ctrl-C.
var ErrInterrupted = errors.New("interrupted")

const (
	maxLine    = 256 << 10 // in characters
	maxHistory = 255
)

// An Editor reads lines from the standard input of a process, which must be a terminal.
type Editor struct {
	Process *kernel.Process
	History []string // the earlier lines, with the oldest first

	// Complete may be nil. It gets the line up to the cursor. It returns the word at the end of that, and all that the
	// word can become.
	Complete func(line string) (word string, completions []string)
}

// An edit is the state of one call of ReadLine.
type edit struct {
	*Editor
	terminal *kernel.Terminal
	prompt   string // its last line
	line     []rune
	cursor   int
	row      int    // of the cursor on the screen, counted from the prompt's
	recalled int    // the index in History of what is shown
	draft    string // what was typed before the user went back in the history
	lastKey  string
}

// ReadLine prints a prompt, and returns a line without its newline. Its error is io.EOF for Ctrl-D, or ErrInterrupted. It
// reads nothing beyond the line, so what the user has typed ahead is left for the next reader.
func (e *Editor) ReadLine(prompt string) (string, error) {
	terminal := e.Process.Stdin.Terminal()
	if terminal == nil {
		return "", io.EOF
	}
	terminal.SetMode(kernel.TerminalMode{Raw: true})
	defer terminal.SetMode(kernel.TerminalMode{})

	d := &edit{Editor: e, terminal: terminal, prompt: prompt[strings.LastIndexByte(prompt, '\n')+1:], recalled: len(e.History)}
	d.print(prompt)
	d.row, _ = d.positionOf(0)
	for {
		key, err := d.readKey()
		switch {
		case err != nil && len(d.line) == 0, key == "\x04" && len(d.line) == 0:
			return "", io.EOF
		case key == "\x03":
			d.moveTo(len(d.line))
			d.print("^C\n")
			return "", ErrInterrupted
		case err != nil, key == "\r", key == "\n":
			d.moveTo(len(d.line))
			d.print("\n")
			e.remember(string(d.line))
			return string(d.line), nil
		}
		d.handle(key)
		d.lastKey = key
	}
}

func (e *Editor) remember(line string) {
	if strings.TrimSpace(line) == "" || (len(e.History) > 0 && e.History[len(e.History)-1] == line) {
		return
	}
	e.Process.Hold(int64(len(line)))
	e.History = append(e.History, line)
	if len(e.History) > maxHistory {
		e.Process.Hold(-int64(len(e.History[0])))
		e.History = slices.Delete(e.History, 0, 1)
	}
}

// readKey returns a character, or the escape sequence of a key such as an arrow.
func (d *edit) readKey() (string, error) {
	const longestSequence = 16
	var key []byte
	for len(key) < longestSequence {
		next := make([]byte, 1)
		if _, err := d.Process.Stdin.Read(next); err != nil {
			return "", err
		}
		if next[0] < ' ' {
			key = nil // a control key is never part of another key
		}
		key = append(key, next[0])
		isComplete := utf8.FullRune(key)
		if key[0] == '\x1b' {
			isComplete = (len(key) == 2 && key[1] != '[' && key[1] != 'O') || (len(key) > 2 && next[0] >= '@')
		}
		if isComplete {
			break
		}
	}
	return string(key), nil
}

func (d *edit) handle(key string) {
	switch key {
	case "\x01", "\x1b[H", "\x1bOH", "\x1b[1~": // Ctrl-A, Home
		d.moveTo(0)
	case "\x05", "\x1b[F", "\x1bOF", "\x1b[4~": // Ctrl-E, End
		d.moveTo(len(d.line))
	case "\x02", "\x1b[D", "\x1bOD": // Ctrl-B, Left
		d.moveTo(max(d.cursor-1, 0))
	case "\x06", "\x1b[C", "\x1bOC": // Ctrl-F, Right
		d.moveTo(min(d.cursor+1, len(d.line)))
	case "\x1bb", "\x1b[1;5D", "\x1b[1;3D": // Alt-B, Ctrl-Left, Alt-Left
		d.moveTo(d.startOfWord())
	case "\x1bf", "\x1b[1;5C", "\x1b[1;3C": // Alt-F, Ctrl-Right, Alt-Right
		d.moveTo(d.endOfWord())
	case "\x10", "\x1b[A", "\x1bOA": // Ctrl-P, Up
		d.recall(d.recalled - 1)
	case "\x0e", "\x1b[B", "\x1bOB": // Ctrl-N, Down
		d.recall(d.recalled + 1)
	case "\x7f", "\b": // Backspace
		d.replace(max(d.cursor-1, 0), d.cursor, "")
	case "\x04", "\x1b[3~": // Ctrl-D, Delete
		d.replace(d.cursor, min(d.cursor+1, len(d.line)), "")
	case "\x15": // Ctrl-U
		d.replace(0, d.cursor, "")
	case "\x0b": // Ctrl-K
		d.replace(d.cursor, len(d.line), "")
	case "\x17": // Ctrl-W
		d.replace(d.startOfWord(), d.cursor, "")
	case "\x0c": // Ctrl-L
		d.print("\x1b[H\x1b[J")
		d.row = 0
		d.redraw()
	case "\t":
		d.complete()
	default:
		if key[0] >= ' ' {
			d.replace(d.cursor, d.cursor, key)
		}
	}
}

func (d *edit) startOfWord() int {
	i := d.cursor
	for i > 0 && d.line[i-1] == ' ' {
		i--
	}
	for i > 0 && d.line[i-1] != ' ' {
		i--
	}
	return i
}

func (d *edit) endOfWord() int {
	i := d.cursor
	for i < len(d.line) && d.line[i] == ' ' {
		i++
	}
	for i < len(d.line) && d.line[i] != ' ' {
		i++
	}
	return i
}

// recall shows a line of the history. The place after its end stands for the new line.
func (d *edit) recall(index int) {
	if index < 0 || index > len(d.History) {
		return
	}
	if d.recalled == len(d.History) {
		d.draft = string(d.line)
	}
	d.recalled = index
	text := d.draft
	if index < len(d.History) {
		text = d.History[index]
	}
	d.replace(0, len(d.line), text)
}

// complete extends a word as far as all its completions agree. A second Tab lists them.
func (d *edit) complete() {
	if d.Complete == nil {
		return
	}
	word, completions := d.Complete(string(d.line[:d.cursor]))
	if len(completions) == 0 {
		return
	}
	common := []rune(completions[0])
	for _, completion := range completions {
		for len(common) > 0 && !strings.HasPrefix(completion, string(common)) {
			common = common[:len(common)-1]
		}
	}
	if rest, _ := strings.CutPrefix(string(common), word); rest != "" && len(string(common)) > len(word) {
		d.replace(d.cursor, d.cursor, rest)
	} else if d.lastKey == "\t" {
		d.list(completions, strings.LastIndexByte(word, '/')+1)
	}
}

// list prints completions in columns, without the directory that they share.
func (d *edit) list(completions []string, sharedLength int) {
	cursor, width := d.cursor, 0
	for _, completion := range completions {
		width = max(width, len(completion)-sharedLength+2)
	}
	columns, _ := d.terminal.Size()
	d.moveTo(len(d.line))
	for row := range slices.Chunk(completions, max(columns/width, 1)) {
		text := ""
		for _, completion := range row {
			text += fmt.Sprintf("%-*s", width, completion[sharedLength:])
		}
		d.print("\n" + strings.TrimRight(text, " "))
	}
	d.print("\n")
	d.cursor, d.row = cursor, 0
	d.redraw()
}

// replace changes a part of the line, and puts the cursor after it.
func (d *edit) replace(from, to int, text string) {
	if from == to && text == "" {
		return
	}
	if len(d.line) >= maxLine {
		d.Process.KillForLimit(maxLine, "characters in a typed line")
	}
	d.Process.Work(time.Duration(len(d.line)-from) * 20 * time.Nanosecond)
	isAppended := from == len(d.line)
	d.line = slices.Replace(d.line, from, to, []rune(text)...)
	d.cursor = from + utf8.RuneCountInString(text)
	if isAppended {
		d.printEnd(text)
	} else {
		d.redraw()
	}
}
