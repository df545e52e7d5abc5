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

// quiet programs succeed at once and do nothing.
var quiet = strings.Fields(`: true cd mkdir cp mv ln ls chmod chown sync grep sed awk cut tr wc head tee sort ps id
	wget curl nslookup ping kill umask unset`)

// exec replaces the shell with a program, which takes over as PID 1.
func (s *shell) exec(args []string) int {
	defer func() { s.jump = "exit" }()
	s.onTerm = ""
	return s.program(args, s.pid1)
}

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
		s.errexit = s.errexit || len(operands) > 0 && hasFlag(operands[0], "e")
	case "export":
		for _, assignment := range operands {
			if name, value, ok := strings.Cut(assignment, "="); ok {
				s.store(s.vars, name, value)
			}
		}
	case "trap":
		if len(operands) > 1 &&
			slices.ContainsFunc(operands[1:], func(s string) bool { return s == "TERM" || s == "SIGTERM" || s == "15" }) {
			s.onTerm = strings.TrimPrefix(operands[0], "-")
		}
	case "wait":
		return s.wait()
	default:
		return s.program(args, false)
	}
	return 0
}

func (s *shell) program(args []string, pid1 bool) int {
	name, operands := path.Base(args[0]), args[1:]
	switch name {
	case "sh", "ash", "bash":
		return s.sh(operands, pid1)
	case "false":
		return 1
	case "echo":
		if len(operands) > 0 && operands[0] == "-n" {
			return s.print(strings.Join(operands[1:], " "))
		}
		return s.print(strings.Join(operands, " ") + "\n")
	case "printf":
		return s.printf(operands)
	case "hostname":
		return s.print(s.env["HOSTNAME"] + "\n")
	case "date":
		return s.print(time.Now().UTC().Format(time.UnixDate) + "\n")
	case "env", "printenv":
		return s.printenv(operands)
	case "seq":
		return s.seq(operands)
	case "sleep":
		return s.sleepFor(operands)
	case "test", "[":
		return statusOf(s.test(slices.DeleteFunc(slices.Clone(operands), func(s string) bool { return s == "]" })))
	case "touch", "rm", "cat":
		return s.onFiles(name, operands)
	case "tail": // as in "tail -f /dev/null"
		s.sleep(math.MaxInt64)
		return 0
	}
	switch {
	case slices.Contains(quiet, name):
		return 0
	case SoundsMissing(args[0]):
		return s.fail(127, "sh: %s: not found", args[0])
	}
	return s.serve(pid1)
}

// serve is what every unknown program does: it runs until it is told to stop.
func (s *shell) serve(pid1 bool) int {
	term := s.term
	if !pid1 {
		term = nil // a shell does not pass signals on
	}
	select {
	case <-term:
	case <-s.alive.Done():
	}
	return 0
}

func (s *shell) sh(operands []string, pid1 bool) int {
	child := s.fork()
	child.pid1, child.errexit, child.testing = pid1, false, false
	for i, operand := range operands {
		child.errexit = child.errexit || hasFlag(operand, "e")
		if hasFlag(operand, "c") && i+1 < len(operands) {
			for n, parameter := range operands[i+2:] {
				s.store(child.vars, strconv.Itoa(n), parameter)
			}
			return child.script(operands[i+1])
		}
	}
	if len(operands) > 0 { // a script in the image, of which nothing is known
		return s.serve(pid1)
	}
	if s.stdin {
		s.sleep(math.MaxInt64)
	}
	return 0
}

func hasFlag(arg, letter string) bool {
	return strings.HasPrefix(arg, "-") && strings.Contains(arg, letter)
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

func (s *shell) print(text string) int {
	_, _ = s.out.Write([]byte(text)) // no writer here fails
	return 0
}

func (s *shell) printf(operands []string) int {
	if len(operands) == 0 {
		return 1
	}
	text := strings.NewReplacer(`\n`, "\n", `\t`, "\t", "%d", "%s").Replace(operands[0])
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
	for n := first; n <= last && n-first < 10_000; n++ {
		s.print(fmt.Sprintln(n))
	}
	return 0
}

func (s *shell) onFiles(program string, operands []string) (status int) {
	force := slices.ContainsFunc(operands, func(arg string) bool { return hasFlag(arg, "f") })
	for _, operand := range operands {
		name := path.Join("/", operand)
		switch content, exists := s.readFile(name); {
		case strings.HasPrefix(operand, "-"):
		case program == "touch":
			s.writeFile(name, content)
		case !exists && !force:
			status = s.fail(1, "%s: %s: No such file or directory", program, operand)
		case program == "rm":
			s.removeFile(name)
		default:
			s.print(content)
		}
	}
	return status
}

func (s *shell) test(operands []string) bool {
	switch {
	case len(operands) > 1 && operands[0] == "!":
		return !s.test(operands[1:])
	case len(operands) == 1:
		return operands[0] != ""
	case len(operands) == 2:
		content, exists := s.readFile(path.Join("/", operands[1]))
		return map[string]bool{"-e": exists, "-f": exists, "-s": content != "", "-n": operands[1] != "", "-z": operands[1] == ""}[operands[0]]
	case len(operands) == 3:
		a, _ := strconv.Atoi(operands[0])
		b, _ := strconv.Atoi(operands[2])
		same, order := operands[0] == operands[2], cmp.Compare(a, b)
		return map[string]bool{
			"=": same, "==": same, "!=": !same,
			"-eq": order == 0, "-ne": order != 0, "-lt": order < 0, "-le": order <= 0, "-gt": order > 0, "-ge": order >= 0,
		}[operands[1]]
	}
	return false
}
