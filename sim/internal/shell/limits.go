package shell

import (
	"runtime"
	"time"
)

// All simulated containers of a node run inside its kubelet. This file keeps a runaway script from taking the host's
// memory or CPU. The kernel limits the sum of what a container holds, and the number of its processes.

const (
	maxCommandBytes = 256 << 10 // of one command with all that is nested in it
	maxDepth        = 2000      // of statements, function calls and expressions inside each other
	maxParserFrames = 30000     // of the Go stack while a command is parsed
	maxPatternBytes = 16 << 10
	maxPromptBytes  = 1 << 10
	maxTextInPipe   = 64 << 10
	maxMatchSteps   = 1 << 25 // the length of a pattern times that of the text
	maxRepairs      = 100     // of one command; see repairs.go
	maxFinishedJobs = 256     // whose exit codes are kept for "wait"
)

// These are estimates of the host's memory.
const (
	bytesPerEntry      = 64      // for a variable or a field, without its text
	bytesPerSourceByte = 32      // for the syntax tree
	bytesPerLevel      = 2 << 10 // for the Go stack
)

// These are costs in CPU time.
const (
	byteCost = 20 * time.Nanosecond  // of each byte that the shell handles
	stepCost = 10 * time.Microsecond // of each part of a word, each field, and each entry of a list that is sorted
)

// hold announces memory that is needed until the current statement ends.
func (s *shell) hold(bytes int) {
	s.p.Hold(int64(bytes))
	s.p.Work(stepCost + time.Duration(bytes)*byteCost)
	s.heldBytes += bytes
}

// releaseTo gives back what has been held since heldBytes had an earlier value.
func (s *shell) releaseTo(heldBytes int) {
	s.p.Hold(int64(heldBytes - s.heldBytes))
	s.heldBytes = heldBytes
}

// keep announces a change in the memory of variables, functions and the like. A subshell has a copy of those.
func (s *shell) keep(bytes int) {
	s.p.Hold(int64(bytes))
	s.keptBytes += bytes
}

// enter must be called at each level of a recursion, because a Go stack overflow would end the kubelet.
func (s *shell) enter() {
	s.depth++
	if s.depth > maxDepth {
		s.p.KillForLimit(maxDepth, "levels of nested commands")
	}
	if s.depth > s.greatestDepth {
		s.greatestDepth = s.depth
		s.p.Hold(bytesPerLevel)
	}
}

// leave undoes enter.
func (s *shell) leave() { s.depth-- }

// checkParserDepth limits the recursion of the parser, which has no limit of its own. It is called whenever the parser
// asks for more text.
func (s *shell) checkParserDepth() {
	if runtime.Callers(maxParserFrames, make([]uintptr, 1)) > 0 {
		s.p.KillForLimit(maxDepth, "levels of nested commands")
	}
}

// sizeOf returns the memory that a list of strings takes.
func sizeOf(list []string) int {
	size := 0
	for _, text := range list {
		size += bytesPerEntry + len(text)
	}
	return size
}

// work pays for handling some bytes.
func (s *shell) work(bytes int) { s.p.Work(time.Duration(bytes) * byteCost) }
