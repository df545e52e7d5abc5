package shell

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// eachLine reads some files, or without any the standard input, for as long as do returns true.
func (s *shell) eachLine(program string, names []string, do func(line string) bool) (status int) {
	all := func() {
		for line := s.readLine(); line != "" && do(line) && !s.over(); {
			line = s.readLine()
		}
	}
	if len(names) == 0 {
		all()
	}
	defer func(in *input) { s.in = in }(s.in)
	return onEach(names, func(name string) bool {
		content, ok := s.readFile(program, name)
		s.in = inputOf(content)
		all()
		return ok
	})
}

func (s *shell) cat(c call) int {
	return s.eachLine("cat", c.operands, func(line string) bool { return s.print(line) == 0 })
}

func (s *shell) tee(c call) int {
	outputs := []io.Writer{s.out}
	for _, name := range c.operands {
		outputs = append(outputs, cmp.Or(s.create("tee", name, c.has('a')), io.Discard))
	}
	return s.eachLine("tee", nil, func(line string) bool { return s.write(io.MultiWriter(outputs...), line) == 0 })
}

func (s *shell) grep(c call) int {
	if len(c.operands) == 0 {
		return s.fail(2, "grep: needs a pattern")
	}
	expression := c.operands[0]
	if c.has('i') {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return s.fail(2, "grep: %v", err)
	}
	found := 0
	status := s.eachLine("grep", c.operands[1:], func(line string) bool {
		if pattern.MatchString(strings.TrimSuffix(line, "\n")) == c.has('v') {
			return true
		}
		found++
		return !c.has('q') && (c.has('c') || s.print(strings.TrimSuffix(line, "\n")+"\n") == 0)
	})
	if c.has('c') {
		s.print(fmt.Sprintln(found))
	}
	return max(2*status, statusOf(found > 0))
}

func (s *shell) wc(c call) int {
	counts := map[byte]int{}
	status := s.eachLine("wc", c.operands, func(line string) bool {
		counts['l'] += strings.Count(line, "\n")
		counts['w'] += len(strings.Fields(line))
		counts['c'] += len(line)
		return true
	})
	var columns []string
	for _, flag := range []byte("lwc") {
		if c.has(flag) || len(c.flags) == 0 {
			columns = append(columns, strconv.Itoa(counts[flag]))
		}
	}
	s.print(strings.Join(append(columns, c.operands...), " ") + "\n")
	return status
}

func (s *shell) head(c call) int {
	left := c.number('n', 10)
	return s.eachLine("head", c.operands, func(line string) bool {
		left--
		return left >= 0 && s.print(line) == 0 && left > 0
	})
}

func (s *shell) tail(c call) int {
	name, keep := append(c.operands, "")[0], c.number('n', 10)
	skip := 0
	if strings.HasPrefix(c.flags['n'], "+") { // from that line on
		keep, skip = maxText, keep-1
	}
	switch follow := c.has('f') || c.has('F'); {
	case name == "/dev/zero": // it looks for the end of the line, and keeps all that it has read
		return s.allocate(math.MaxInt64)
	case name == "/dev/null" && follow:
		s.sleep(math.MaxInt64)
		return 0
	case name != "" && follow:
		return s.follow(name, keep, c.has('F'))
	}
	var text string
	status := s.eachLine("tail", c.operands, func(line string) bool {
		skip--
		if skip < 0 {
			text = (text + line)[max(len(text)+len(line)-maxText, 0):]
		}
		return true
	})
	return max(status, s.print(lastLines(text, keep)))
}

func (s *shell) follow(name string, keep int, patient bool) int {
	for patient && s.find(name) == nil && !s.over() {
		s.sleep(200 * time.Millisecond)
	}
	file := s.find(name)
	if _, ok := s.readFile("tail", name); !ok || file == nil {
		return 1
	}
	text, read := file.Since(0)
	for s.print(lastLines(string(text), keep)); !s.over(); s.print(string(text)) {
		s.sleep(200 * time.Millisecond)
		text, read = file.Since(read)
	}
	return 0
}

func lastLines(text string, n int) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(len(lines)-max(n, 0), 0):], "")
}
