package shell

import (
	"slices"
	"strconv"
	"strings"
)

// A builtin is a command that runs inside the shell, most often because it changes the shell's state. args[0] is its name.
type builtin func(s *shell, args []string) int

// findBuiltin returns the builtin with a name, or nil.
func (s *shell) findBuiltin(name string) builtin {
	switch name {
	case ":", "true":
		return func(*shell, []string) int { return 0 }
	case "false":
		return func(*shell, []string) int { return 1 }
	case ".":
		return (*shell).dot
	case "[", "test":
		return (*shell).test
	case "alias":
		return (*shell).alias
	case "break", "continue":
		return (*shell).leaveLoop
	case "cd":
		return (*shell).cd
	case "command":
		return (*shell).command
	case "echo":
		return (*shell).echo
	case "eval":
		return func(s *shell, args []string) int { return s.eval(strings.Join(args[1:], " ")) }
	case "exec":
		return (*shell).exec
	case "exit", "return":
		return (*shell).exit
	case "export", "local", "readonly":
		return (*shell).declare
	case "getopts":
		return (*shell).getopts
	case "hash":
		return (*shell).hash
	case "jobs":
		return (*shell).listJobs
	case "kill":
		return (*shell).kill
	case "printf":
		return (*shell).printf
	case "pwd":
		return (*shell).pwd
	case "read":
		return (*shell).read
	case "set":
		return (*shell).set
	case "shift":
		return (*shell).shift
	case "trap":
		return (*shell).trap
	case "type":
		return (*shell).describeCommands
	case "ulimit":
		return (*shell).ulimit
	case "umask":
		return (*shell).umask
	case "unalias":
		return (*shell).unalias
	case "unset":
		return (*shell).unset
	case "wait":
		return (*shell).wait
	case "bg", "fg", "times":
		return (*shell).missingBuiltin
	}
	return s.findExtraBuiltin(name)
}

// findExtraBuiltin has the builtins that dash lacks.
func (s *shell) findExtraBuiltin(name string) builtin {
	if s.dialect == dash {
		return nil
	}
	switch name {
	case "source":
		return (*shell).dot
	case "let":
		return (*shell).let
	case "history":
		return (*shell).history
	case "help":
		return (*shell).missingBuiltin
	}
	if s.dialect == ash {
		if name == "[[" {
			return (*shell).test
		}
		return nil
	}
	switch name {
	case "declare", "typeset":
		return (*shell).declare
	case "mapfile", "readarray":
		return (*shell).mapfile
	case "shopt":
		return (*shell).shopt
	case "builtin":
		return (*shell).command
	case "bind", "caller", "compgen", "complete", "dirs", "disown", "enable", "fc", "logout", "popd", "pushd", "suspend":
		return (*shell).missingBuiltin
	}
	return nil
}

func (s *shell) missingBuiltin(args []string) int { return s.notSimulated("%s", args[0]) }

// isSpecialBuiltin reports whether an error of a builtin ends a script, as POSIX says. bash does not follow that.
func (s *shell) isSpecialBuiltin(name string) bool {
	switch name {
	case ":", ".", "break", "continue", "eval", "exec", "exit", "export", "local", "readonly", "return", "set", "shift",
		"source", "times", "trap", "unset":
		return s.dialect != bash && s.findBuiltin(name) != nil
	}
	return false
}

func (s *shell) runBuiltin(run builtin, args []string) int {
	outer := s.builtinName
	s.builtinName = args[0]
	if args[0] == "eval" && s.dialect == bash {
		s.builtinName = ""
	}
	s.enter()
	status := run(s, args)
	s.leave()
	if err := s.p.TakeWriteError(); err != nil {
		status = s.complainAsProgram(1, "write error: %v", err)
	}
	s.builtinName = outer

	runsCommands := slices.Contains([]string{"eval", ".", "source", "command", "builtin"}, args[0])
	if s.jump == jumpError && !s.isSpecialBuiltin(args[0]) && !runsCommands {
		s.jump = noJump
		return s.status
	}
	return status
}

// complainAsProgram is for echo, printf, test and kill. In busybox they are programs that ash calls, and know no line.
func (s *shell) complainAsProgram(code int, format string, args ...any) int {
	if s.dialect == ash {
		return s.p.Fail(code, format, args...)
	}
	return s.complain(code, format, args...)
}

// flags has the value of each flag that a builtin was given.
type flags map[byte]string

func (f flags) has(letter byte) bool {
	_, found := f[letter]
	return found
}

// parseFlags parses the flags of a builtin. In spec, a colon follows each letter that takes a value.
func (s *shell) parseFlags(args []string, spec string) (flags, []string) {
	found, name := flags{}, args[0]
	args = args[1:]
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		letters := args[0][1:]
		args = args[1:]
		for letters != "" && letters != "-" {
			letter := letters[:1]
			letters = letters[1:]
			switch {
			case !strings.Contains(spec, letter) && s.dialect == bash:
				s.notSimulated("%s -%s", name, letter)
			case !strings.Contains(spec, letter):
				s.abort(2, byDialect(s, "illegal option -%s", "Illegal option -%s", ""), letter)
			case !strings.Contains(spec, letter+":"):
				found[letter[0]] = ""
			case letters != "":
				found[letter[0]], letters = letters, ""
			case len(args) > 0:
				found[letter[0]], args = args[0], args[1:]
			default:
				s.abort(2, "no arg for -%s option", letter)
			}
		}
		if letters == "-" {
			break
		}
	}
	return found, args
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// numberArgument returns the only argument of a builtin, or fallback if there is none.
func (s *shell) numberArgument(args []string, fallback int) int {
	if len(args) < 2 {
		return fallback
	}
	number, err := strconv.Atoi(args[1])
	if err != nil || (number < 0 && s.dialect != bash) {
		return s.abort(2, byDialect(s, "Illegal number: %s", "Illegal number: %s", "%s: numeric argument required"), args[1])
	}
	return number
}

// exit is exit and return.
func (s *shell) exit(args []string) int {
	fallback := s.status
	if s.inTrap && args[0] == "exit" {
		fallback = s.statusBeforeTrap
	}
	status := s.numberArgument(args, fallback)
	if s.jump == noJump {
		s.status, s.jump = status&0xff, jumpExit
		if args[0] == "return" {
			s.jump = jumpReturn
		}
	}
	return s.status
}

// leaveLoop is break and continue.
func (s *shell) leaveLoop(args []string) int {
	count := s.numberArgument(args, 1)
	if count < 1 {
		return s.abort(2, "Illegal number: %s", args[1])
	}
	if s.loops > 0 && s.jump == noJump {
		s.loopsToLeave, s.jump = min(count, s.loops), jumpBreak
		if args[0] == "continue" {
			s.jump = jumpContinue
		}
	}
	return 0
}

func (s *shell) shift(args []string) int {
	count := s.numberArgument(args, 1)
	if count > len(s.params) && s.dialect == dash {
		return s.abort(2, "can't shift that many")
	}
	if count < 0 || count > len(s.params) {
		return 1
	}
	s.keep(-sizeOf(s.params[:count]))
	s.params = s.params[count:]
	return 0
}

func (s *shell) exec(args []string) int {
	if len(args) > 1 && args[1] == "--" && s.dialect != dash {
		args = args[1:]
	}
	if len(args) < 2 {
		return 0
	}
	if strings.HasPrefix(args[1], "-") && s.dialect != dash {
		return s.notSimulated("exec %s", args[1])
	}
	s.status, s.jump = s.replaceProcess(args[1:]), jumpExit
	return s.status
}

// dot is "." and source. It runs a file in the current shell.
func (s *shell) dot(args []string) int {
	if len(args) < 2 {
		return 2
	}
	name := s.findSourcedFile(args[1])
	content, err := s.p.ReadFile(name)
	switch {
	case s.dialect != bash && !strings.Contains(name, "/"):
		s.p.Hold(-int64(len(content)))
		return s.abort(2, "%s: not found", name)
	case err != nil && s.dialect == bash:
		s.builtinName = ""
		return s.complain(1, "%s: %v", name, err)
	case err != nil:
		return s.abort(2, byDialect(s, "can't open '%s': %v", "cannot open %s: %v", ""), name, err)
	}
	params, scriptName := s.params, s.scriptName
	if len(args) > 2 && s.dialect != dash {
		s.setParams(args[2:])
	}
	s.scriptName, s.builtinName, s.status = name, "", 0
	s.runInput(textInput(string(content), 1))
	if s.jump == jumpReturn {
		s.jump = noJump
	}
	if len(args) > 2 {
		s.setParams(params)
	}
	s.scriptName = scriptName
	s.p.Hold(-int64(len(content)))
	return s.status
}

func (s *shell) findSourcedFile(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for dir := range strings.SplitSeq(s.get("PATH"), ":") {
		s.work(1000)
		if info, err := s.p.Stat(dir + "/" + name); err == nil && info.Mode.IsRegular() {
			return dir + "/" + name
		}
	}
	return name
}

func (s *shell) let(args []string) int {
	if len(args) < 2 {
		return s.abort(2, "expression expected")
	}
	var value int64
	for _, expression := range args[1:] {
		value = s.evaluateText(expression)
	}
	return exitCodeFor(value != 0)
}
