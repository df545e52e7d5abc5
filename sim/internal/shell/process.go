package shell

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// This file has the builtins that change attributes of the shell's process.

// workingDirectory returns $PWD, which may contain symbolic links, if it still names the working directory.
func (s *shell) workingDirectory() string {
	logical := s.get("PWD")
	if physical, err := s.p.RealPath(logical); err == nil && physical == s.p.Dir && path.IsAbs(logical) {
		return logical
	}
	return s.p.Dir
}

func (s *shell) pwd(args []string) int {
	if flags, _ := s.parseFlags(args, "LP"); flags.has('P') {
		s.p.Printf("%s\n", s.p.Dir)
	} else if s.jump == noJump {
		s.p.Printf("%s\n", s.workingDirectory())
	}
	return 0
}

func (s *shell) cd(args []string) int {
	flags, operands := s.parseFlags(args, "LP")
	name := s.get("HOME")
	if len(operands) > 0 {
		name = operands[0]
	}
	goesBack := name == "-"
	if goesBack {
		name = s.get("OLDPWD")
	}
	old, dir := s.workingDirectory(), name
	if !path.IsAbs(dir) {
		dir = old + "/" + dir
	}
	if !flags.has('P') {
		dir = path.Clean(dir)
	}
	if s.jump != noJump {
		return s.status
	}
	if err := s.p.Chdir(dir); err != nil {
		return s.complain(byDialect(s, 2, 2, 1), byDialect(s, "can't cd to %s: %v", "can't cd to %[1]s", "%s: %v"), name, err)
	}
	if flags.has('P') {
		dir = s.p.Dir
	}
	s.export("OLDPWD", old)
	s.export("PWD", dir)
	if goesBack {
		s.p.Printf("%s\n", dir)
	}
	return 0
}

func (s *shell) umask(args []string) int {
	if len(args) == 1 {
		s.p.Printf("%04o\n", uint32(s.p.Umask))
		return 0
	}
	if !isNumber(args[1]) {
		return s.notSimulated("umask %s", args[1])
	}
	mask, err := strconv.ParseUint(args[1], 8, 9)
	if err != nil {
		return s.complain(2, "illegal mode: %s", args[1])
	}
	s.p.Umask = fs.FileMode(mask)
	return 0
}

// ulimit prints the limits that are the same in nearly all containers. It cannot change any.
func (s *shell) ulimit(args []string) int {
	switch strings.NewReplacer("S", "", "H", "").Replace(strings.Join(args[1:], " ")) {
	case "", "-f", "-t", "-v", "-m", "-d":
		s.p.Print("unlimited\n")
	case "-n":
		s.p.Print("1048576\n")
	default:
		return s.notSimulated("%s", strings.Join(args, " "))
	}
	return 0
}
