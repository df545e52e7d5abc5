package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// This file simulates the ways in which a real container's first process fails to start.

// maxArgumentBytes is the length at which Linux rejects an argument or an environment variable.
const maxArgumentBytes = 128 << 10

// startError returns the error that runc would report before there is a process, or nil. The container then has the
// reason StartError, and an empty log.
func startError(command []string, env map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.Contains(env[name], "\x00") {
			return status.Errorf(codes.Unknown, `environment variable value can't contain null(\x00): %q (simulated)`, name)
		}
	}
	return nil
}

// execError returns the error that the execve system call would report, or nil. The container then writes the error to
// its log, and exits with 1.
func execError(command []string, env map[string]string) error {
	texts := slices.Clone(command)
	for name, value := range env {
		texts = append(texts, name+"="+value)
	}
	for _, text := range texts {
		if strings.Contains(text, "\x00") {
			return fmt.Errorf("exec %s: invalid argument", command[0])
		}
		if len(text) >= maxArgumentBytes {
			return fmt.Errorf("exec %s: argument list too long", command[0])
		}
	}
	return nil
}
