package shell

import (
	"slices"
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
	if (s.jump == jumpError || s.jump == jumpCommandError) && !s.isSpecialBuiltin(args[0]) && !runsCommands {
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
