package shell

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// SoundsMissing reports whether the name of a program or an image asks not to be found.
func SoundsMissing(name string) bool {
	return slices.ContainsFunc([]string{"missing", "nonexistent", "does-not-exist", "no-such"},
		func(word string) bool { return strings.Contains(name, word) })
}

// These succeed at once and do nothing. The second lot say so, since someone may be waiting for their output.
var (
	quiet       = strings.Fields(": true chmod chown sync umask")
	unsimulated = strings.Fields("ln sed awk cut tr sort ps stat df mount find")
)

func (s *shell) program(args []string, pid1 bool) int {
	name, operands := path.Base(args[0]), args[1:]
	if file := s.find(args[0]); file != nil && strings.Contains(args[0], "/") { // a script, as from a ConfigMap
		return s.sh(args, pid1)
	}
	if tool, ok := tools[name]; ok {
		return tool.run(s, parseCall(name, operands, tool.valued))
	}
	switch name {
	case "busybox":
		if len(operands) > 0 {
			return s.program(operands, pid1)
		}
	case "false":
		return 1
	case "echo":
		return s.echo(operands)
	case "printf":
		return s.printf(operands)
	case "env", "printenv":
		return s.printenv(operands)
	case "seq":
		return s.seq(operands)
	case "sleep":
		return s.sleepFor(operands)
	case "test", "[":
		return statusOf(s.test(slices.DeleteFunc(slices.Clone(operands), func(s string) bool { return s == "]" })))
	case "stress":
		return s.stress(operands)
	case "tar", "nslookup", "ping", "nc":
		return s.fail(1, "%s: not simulated; it needs real containers", name)
	}
	switch {
	case isShell(name):
		return s.sh(operands, pid1)
	case slices.Contains(quiet, name):
		return 0
	case slices.Contains(unsimulated, name):
		return s.fail(0, "%s: not simulated", name)
	case SoundsMissing(args[0]):
		return s.fail(127, "sh: %s: not found", args[0])
	}
	return s.serve(name, pid1)
}

func isShell(name string) bool {
	return slices.Contains([]string{"sh", "ash", "bash"}, path.Base(name))
}

// sh runs the script that follows -c, or the one in a file, or else what it reads.
func (s *shell) sh(operands []string, pid1 bool) int {
	child := s.fork()
	child.pid1, child.errexit, child.testing = pid1, false, false
	inline := false
	for ; len(operands) > 0 && strings.HasPrefix(operands[0], "-"); operands = operands[1:] {
		child.errexit, inline = child.errexit || hasFlag(operands[0], "e"), inline || hasFlag(operands[0], "c")
	}
	if len(operands) == 0 {
		return child.converse()
	}
	script, parameters := operands[0], operands[1:]
	if file := s.find(script); !inline && file == nil { // a script in the image, of which nothing is known
		return s.serve(script, pid1)
	} else if !inline {
		script, parameters = string(file.Bytes()), operands
	}
	for n, parameter := range parameters {
		child.store(strconv.Itoa(n), parameter)
	}
	return child.script(script)
}

func hasFlag(arg, letter string) bool {
	return strings.HasPrefix(arg, "-") && strings.Contains(arg, letter)
}

func (s *shell) sleepFor(operands []string) int {
	text := strings.Join(operands, " ")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil { // also reads "infinity"
		s.sleep(time.Duration(min(seconds, 1e9) * 1e9))
	} else if length, err := time.ParseDuration(strings.Replace(text, "d", "h", 1)); err != nil {
		return s.fail(1, "sleep: invalid number '%s'", text)
	} else if strings.HasSuffix(text, "d") {
		s.sleep(24 * length)
	} else {
		s.sleep(length)
	}
	return 0
}

func (s *shell) sleep(length time.Duration) {
	select {
	case <-time.After(length):
	case <-s.alive.Done():
	}
}

var escapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t")

func (s *shell) echo(operands []string) int {
	switch text := strings.Join(operands[min(len(operands), 1):], " "); append(operands, "")[0] {
	case "-n":
		return s.print(text)
	case "-e":
		return s.print(escapes.Replace(text) + "\n")
	}
	return s.print(strings.Join(operands, " ") + "\n")
}

func (s *shell) printf(operands []string) int {
	if len(operands) == 0 {
		return 1
	}
	text := strings.ReplaceAll(escapes.Replace(operands[0]), "%d", "%s")
	for _, operand := range operands[1:] {
		text = strings.Replace(text, "%s", operand, 1)
	}
	return s.print(text)
}

func (s *shell) printenv(names []string) (status int) {
	if len(names) == 0 {
		for _, name := range slices.Sorted(maps.Keys(s.vars)) {
			s.print(name + "=" + s.vars[name] + "\n")
		}
	}
	for _, name := range names {
		if value, set := s.vars[name]; set {
			s.print(value + "\n")
		} else {
			status = 1
		}
	}
	return status
}

func (s *shell) seq(operands []string) int {
	bounds := append([]string{"1", "0"}, operands...)
	first, _ := strconv.Atoi(bounds[min(len(operands)/2*2, 2)])
	last, _ := strconv.Atoi(bounds[len(bounds)-1])
	step := 1
	if len(operands) == 3 {
		step, _ = strconv.Atoi(operands[1])
	}
	for i, n := 0, first; i < 10_000 && cmp.Compare(n, last) != cmp.Compare(step, 0) && !s.over(); i, n = i+1, n+step {
		s.print(fmt.Sprintln(n))
	}
	return 0
}

// stress is the program that lessons use to fill memory, as in "stress --vm 1 --vm-bytes 250M".
func (s *shell) stress(args []string) int {
	var bytes float64
	if i := slices.Index(args, "--vm-bytes"); i >= 0 && i+1 < len(args) {
		size := strings.ToUpper(args[i+1])
		digits := strings.TrimRight(size, "BKMG")
		bytes, _ = strconv.ParseFloat(digits, 64)
		bytes *= math.Pow(1024, float64(strings.IndexAny("KMG", size[len(digits):])+1))
	}
	return s.allocate(int64(min(bytes, 1<<62)))
}

// allocate holds on to memory, unless that is more than the container may have.
func (s *shell) allocate(bytes int64) int {
	if s.MemoryLimit > 0 && bytes >= s.MemoryLimit {
		s.outOfMemory.Store(true)
		s.Kill()
	}
	s.sleep(math.MaxInt64)
	return killed
}
