package redis

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// Redis's protocol, RESP, has these values: a status, a failure, an int64, a string, nil, and an []any of values. A
// command is an array of strings.
type (
	status  string
	failure string
)

const (
	ok status = "OK"

	// notSimulatedPrefix begins the failure for what only the real server can do.
	notSimulatedPrefix = "NOTSIMULATED "
)

func notSimulated(what string) failure { return failure(notSimulatedPrefix + what) }

var errProtocol = errors.New("Protocol error")

func array(items []string) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = item
	}
	return values
}

// write sends a value. The caller finds any error when it flushes.
func write(w *bufio.Writer, value any) {
	switch value := value.(type) {
	case status:
		fmt.Fprintf(w, "+%s\r\n", value)
	case failure:
		fmt.Fprintf(w, "-%s\r\n", strings.NewReplacer("\r", " ", "\n", " ").Replace(string(value)))
	case int, int64:
		fmt.Fprintf(w, ":%d\r\n", value)
	case string:
		fmt.Fprintf(w, "$%d\r\n", len(value))
		_, _ = w.WriteString(value) // Fprintf would make a copy
		_, _ = w.WriteString("\r\n")
	case []any:
		fmt.Fprintf(w, "*%d\r\n", len(value))
		for _, item := range value {
			write(w, item)
		}
	default:
		fmt.Fprint(w, "$-1\r\n")
	}
}

// sizeOf returns about how many bytes a value has.
func sizeOf(value any) int64 {
	size := int64(16)
	switch value := value.(type) {
	case string:
		size += int64(len(value))
	case []any:
		for _, item := range value {
			size += sizeOf(item)
		}
	}
	return size
}

// A reader reads values. The last one counts as memory that the process holds.
type reader struct {
	*bufio.Reader
	process *kernel.Process
	held    int64
}

func newReader(p *kernel.Process, source io.Reader) *reader {
	return &reader{Reader: bufio.NewReader(source), process: p}
}

func (r *reader) release() {
	r.process.Hold(-r.held)
	r.held = 0
}

func (r *reader) hold(size int64) {
	r.process.Hold(size)
	r.held += size
}

// line reads a line of any length.
func (r *reader) line() (string, error) {
	var line []byte
	for {
		part, isPartial, err := r.ReadLine()
		r.hold(int64(32 + len(part)))
		r.process.Work(kernel.StatementCost / 20)
		if line = append(line, part...); err != nil || !isPartial {
			return string(line), err
		}
	}
}

func (r *reader) value(depth int) (any, error) {
	const maxDepth, maxLength = 4, 512 << 20
	line, err := r.line()
	if err != nil {
		return nil, err
	}
	if line == "" || depth > maxDepth {
		return nil, errProtocol
	}
	switch line[0] {
	case '+':
		return status(line[1:]), nil
	case '-':
		return failure(line[1:]), nil
	}
	number, err := strconv.ParseInt(line[1:], 10, 64)
	switch {
	case err == nil && line[0] == ':':
		return number, nil
	case err != nil || number > maxLength || (line[0] != '$' && line[0] != '*'):
		return nil, fmt.Errorf("%w, got %q as reply type byte", errProtocol, line[:1])
	case number < 0:
		return nil, nil
	case line[0] == '$':
		r.hold(number)
		text := make([]byte, number+int64(len("\r\n")))
		_, err := io.ReadFull(r, text)
		return string(text[:number]), err
	}
	values := []any{}
	for range number {
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		values = append(values, item)
	}
	return values, nil
}

// command reads an array of strings, or a line of words as a person would type it.
func (r *reader) command() ([]string, error) {
	r.release()
	first, err := r.Peek(1)
	if err != nil {
		return nil, err
	}
	if first[0] != '*' {
		line, err := r.line()
		r.hold(int64(8 * len(line)))
		if words, isValid := splitWords(line); isValid {
			return words, err
		}
		return nil, errProtocol
	}
	value, err := r.value(0)
	items, _ := value.([]any)
	var words []string
	for _, item := range items {
		word, isString := item.(string)
		if !isString {
			return nil, errProtocol
		}
		words = append(words, word)
	}
	return words, err
}

// splitWords splits a command, or a line of the configuration. A word may be in quotes.
func splitWords(line string) (words []string, isValid bool) {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		var word []byte
		var quote byte
		for line != "" && (quote != 0 || (line[0] != ' ' && line[0] != '\t')) {
			next := line[0]
			line = line[1:]
			switch {
			case quote == 0 && (next == '"' || next == '\''):
				quote = next
			case quote != 0 && next == quote:
				quote = 0
			case quote == '"' && next == '\\' && line != "":
				escaped, _, rest, err := strconv.UnquoteChar(`\`+line[:min(3, len(line))], '"')
				if err != nil {
					escaped, rest = rune(line[0]), line[1:min(3, len(line))]
				}
				word, line = append(word, byte(escaped)), line[min(3, len(line))-len(rest):]
			default:
				word = append(word, next)
			}
		}
		if quote != 0 {
			return nil, false
		}
		words = append(words, string(word))
	}
	return words, true
}
