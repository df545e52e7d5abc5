package shell

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// A lineReader reads one byte at a time, so that what follows a line is left for the next command.
type lineReader struct {
	file          *kernel.File
	delimiter     byte
	limit         int  // in bytes
	removesEscape bool // whether a backslash protects the next character
}

// readLine returns a line without its delimiter, and which of its bytes a backslash has protected.
func (s *shell) readLine(ctx context.Context, r lineReader) (line []byte, isEscaped []bool, err error) {
	buffer := make([]byte, 1)
	afterBackslash := false
	for len(line) < r.limit {
		if _, err := r.file.ReadContext(ctx, buffer); err != nil {
			return line, isEscaped, err
		}
		next := buffer[0]
		switch {
		case next == r.delimiter && !afterBackslash:
			return line, isEscaped, nil
		case next == '\\' && r.removesEscape && !afterBackslash:
			afterBackslash = true
			continue
		case next != 0 && (next != '\n' || !afterBackslash):
			if len(line)%bytesPerEntry == 0 {
				s.hold(2 * bytesPerEntry)
			}
			line, isEscaped = append(line, next), append(isEscaped, afterBackslash)
		}
		afterBackslash = false
	}
	return line, isEscaped, nil
}

// read reads a line, and splits it into variables. A signal that has a trap ends the waiting.
func (s *shell) read(args []string) int {
	flags, names := s.parseFlags(args, byDialect(s, "rsn:t:p:d:u:", "rp:", "rsen:t:p:d:u:a:"))
	for _, name := range names {
		if s.dialect == ash && s.jump == noJump && !syntax.ValidName(name) {
			return s.complainAsProgram(1, "read: '%s': bad variable name", name)
		}
		s.checkName(name)
	}
	if len(names) == 0 && s.dialect == dash {
		s.abort(2, "arg count")
	}
	reader, timeout := s.readerFor(flags)
	if s.jump != noJump {
		return s.status
	}
	ctx, stop := s.untilSignal()
	defer stop()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if terminal := reader.file.Terminal(); terminal != nil {
		previous := terminal.SetMode(kernel.TerminalMode{NoEcho: flags.has('s'), NoLines: flags.has('n') || flags.has('d')})
		defer terminal.SetMode(previous)
		s.p.Eprintf("%s", flags['p'])
	}

	line, isEscaped, err := s.readLine(ctx, reader)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return byDialect(s, 1, 1, 142)
	case errors.Is(err, context.Canceled):
		return 1
	case flags.has('a'):
		s.setArray(flags['a'], s.splitLine(string(line), isEscaped, math.MaxInt))
	case len(names) == 0:
		s.assign("REPLY", string(line))
	default:
		fields := append(s.splitLine(string(line), isEscaped, len(names)), make([]string, len(names))...)
		for i, name := range names {
			s.assign(name, fields[i])
		}
	}
	return exitCodeFor(err == nil)
}

func (s *shell) readerFor(flags flags) (reader lineReader, timeout time.Duration) {
	reader = lineReader{file: s.p.Stdin, delimiter: '\n', limit: math.MaxInt, removesEscape: !flags.has('r')}
	if flags.has('d') {
		reader.delimiter = (flags['d'] + "\x00")[0]
	}
	if flags.has('n') {
		count, err := strconv.Atoi(flags['n'])
		if err != nil || count < 0 {
			s.abort(2, "invalid count")
		} else if count > 0 {
			reader.limit = count
		}
	}
	if flags.has('u') {
		number, err := strconv.Atoi(flags['u'])
		if err != nil || number > highestDescriptor {
			s.abort(2, "invalid file descriptor")
		}
		reader.file = s.p.File(number)
	}
	if flags.has('t') {
		var err error
		if timeout, err = time.ParseDuration(flags['t'] + "s"); err != nil || timeout < 0 {
			s.abort(2, "invalid timeout")
		} else if timeout == 0 {
			s.notSimulated("read -t 0")
		}
	}
	return reader, timeout
}

// splitLine splits a line at the characters of $IFS into at most count fields. The last gets the rest of the line.
func (s *shell) splitLine(line string, isEscaped []bool, count int) []string {
	separators := s.fieldSeparators()
	s.work(len(line) * len(separators))
	isSeparator := func(i int) bool { return i < len(line) && !isEscaped[i] && strings.IndexByte(separators, line[i]) >= 0 }
	isSpace := func(i int) bool { return isSeparator(i) && strings.IndexByte(defaultIFS, line[i]) >= 0 }
	skipSpaces := func(i int) int {
		for isSpace(i) {
			i++
		}
		return i
	}
	for line != "" && isSpace(len(line)-1) {
		line = line[:len(line)-1]
	}
	var fields []string
	for start := skipSpaces(0); start < len(line); {
		end := start
		for end < len(line) && !isSeparator(end) {
			end++
		}
		next := skipSpaces(end)
		if isSeparator(next) {
			next = skipSpaces(next + 1)
		}
		if len(fields) == count-1 && next < len(line) {
			return append(fields, line[start:])
		}
		s.hold(bytesPerEntry)
		fields = append(fields, line[start:end])
		start = next
	}
	return fields
}

// mapfile is bash's builtin that reads all lines into an array.
func (s *shell) mapfile(args []string) int {
	flags, names := s.parseFlags(args, "t")
	if s.jump != noJump {
		return s.status
	}
	content, _ := s.p.Stdin.ReadAll()
	name := append(names, "MAPFILE")[0]
	s.setArray(name, nil)
	count := 0
	for line := range strings.Lines(string(content)) {
		if flags.has('t') {
			line = strings.TrimSuffix(line, "\n")
		}
		s.work(bytesPerEntry)
		s.setElement(name, strconv.Itoa(count), line)
		count++
	}
	s.p.Hold(-int64(len(content)))
	return 0
}
