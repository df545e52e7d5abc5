package shell

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/kubelet/internal/memfs"
)

// A builtin changes the shell itself, so it cannot be a program.

// run runs a builtin of the shell, or else a program.
func (s *shell) run(args []string) int {
	operands := args[1:]
	switch args[0] {
	case "exit":
		s.jump = "exit"
		if len(operands) == 0 {
			return s.status
		}
		code, _ := strconv.Atoi(operands[0])
		return code & 255
	case "break", "continue":
		s.jump = args[0]
	case "exec":
		if len(operands) > 0 {
			return s.exec(operands)
		}
	case "set":
		if len(operands) > 0 && strings.Contains(operands[0], "e") {
			s.errexit = hasFlag(operands[0], "e") || s.errexit && operands[0][0] != '+'
		}
	case "export":
		for _, assignment := range operands {
			if name, value, ok := strings.Cut(assignment, "="); ok {
				s.store(name, value)
			}
		}
	case "trap":
		if len(operands) > 1 &&
			slices.ContainsFunc(operands[1:], func(s string) bool { return s == "TERM" || s == "SIGTERM" || s == "15" }) {
			s.onTerm = strings.TrimPrefix(operands[0], "-")
		}
	case "unset":
		maps.DeleteFunc(s.vars, func(name, _ string) bool { return slices.Contains(operands, name) })
	case "cd":
		return s.cd(operands)
	case "read":
		line := s.readLine()
		s.store(args[len(args)-1], strings.TrimSpace(line))
		return statusOf(strings.HasSuffix(line, "\n"))
	case "wait":
		return s.wait()
	default:
		return s.program(args, false)
	}
	return 0
}

// exec replaces the shell with a program, which takes over as PID 1.
func (s *shell) exec(args []string) int {
	defer func() { s.jump = "exit" }()
	s.onTerm = ""
	return s.program(args, s.pid1)
}

func (s *shell) cd(operands []string) int {
	name := append(operands, "/")[0]
	if dir := s.find(name); dir == nil || !dir.IsDir() {
		return s.fail(2, "sh: cd: can't cd to %s: %v", name, memfs.ErrNotExist)
	}
	s.dir = s.path(name)
	return 0
}

func (s *shell) wait() int {
	done := make(chan struct{})
	go func() {
		s.background.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-s.alive.Done():
	case <-s.trapped():
		return 143 // 128 + SIGTERM
	}
	return 0
}
