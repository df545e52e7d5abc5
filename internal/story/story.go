// Package story writes a component's log: one plain line for each thing that it decided or did.
package story

import (
	"fmt"
	"io"
	"log"
	"strconv"
	"strings"
	"unicode"
)

// A Log is safe for concurrent use.
type Log struct{ out *log.Logger }

// New returns a log that writes to w. A nil w discards.
func New(w io.Writer) Log {
	if w == nil {
		w = io.Discard
	}
	return Log{log.New(w, "", log.Ltime|log.Lmicroseconds)}
}

// Tell writes one line: the time, who acted, and what happened.
func (l Log) Tell(actor, format string, args ...any) {
	l.out.Printf("%-21s %s", Plain(actor), Plain(fmt.Sprintf(format, args...)))
}

// Plain spells out the control characters in text, so that what a user wrote cannot steer a terminal or forge a line.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}

// ShellWord makes text one word for a POSIX shell, whatever is in it.
func ShellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Count returns "1 pod" or "3 pods".
func Count[N int | int32 | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Writer returns a writer that tells each write as one line, for libraries that want one.
func (l Log) Writer(actor string) io.Writer { return lineWriter{l, actor} }

type lineWriter struct {
	log   Log
	actor string
}

func (w lineWriter) Write(line []byte) (int, error) {
	w.log.Tell(w.actor, "%s", strings.TrimSpace(string(line)))
	return len(line), nil
}
