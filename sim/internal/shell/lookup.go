package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file has the builtins that ask or change what the name of a command stands for.

// command runs a builtin or a program even if a function has its name. With -v, it says what would run.
func (s *shell) command(args []string) int {
	flags, operands := s.parseFlags(args, "pvV")
	switch {
	case len(operands) == 0 || s.jump != noJump:
		return 0
	case flags.has('V'):
		return s.describeCommands(append([]string{"type"}, operands...))
	case flags.has('v'):
		status := byDialect(s, 127, 127, 1)
		for _, name := range operands[:byDialect(s, 1, 1, len(operands))] {
			if found := s.identify(name); found.kind != "" {
				s.p.Printf("%s\n", found.short)
				status = 0
			}
		}
		return status
	}
	s.builtinName = ""
	return s.runBuiltinOrProgram(operands, false)
}

// A meaning is what a name stands for, in the words of "type -t", "command -v" and "type".
type meaning struct{ kind, short, long string }

func (s *shell) identify(name string) meaning {
	if value, isAlias := s.aliases[name]; isAlias {
		return meaning{"alias", "alias " + name + "=" + quote(value), "an alias for " + value}
	}
	if syntax.IsKeyword(name) && (s.dialect == bash || !slices.Contains([]string{"time", "select", "coproc"}, name)) {
		return meaning{"keyword", name, "a shell keyword"}
	}
	if _, isFunction := s.functions[name]; isFunction {
		return meaning{"function", name, byDialect(s, "a function", "a shell function", "a function")}
	}
	if s.isSpecialBuiltin(name) {
		return meaning{"builtin", name, "a special shell builtin"}
	}
	if s.findBuiltin(name) != nil {
		return meaning{"builtin", name, "a shell builtin"}
	}
	if file, err := s.p.LookPath(name, s.get("PATH")); err == nil {
		return meaning{"file", file, file}
	}
	return meaning{}
}

// describeCommands is the builtin type.
func (s *shell) describeCommands(args []string) int {
	flags, names := s.parseFlags(args, byDialect(s, "tpPa", "", "tpP"))
	status := 0
	for _, name := range names {
		found := s.identify(name)
		switch {
		case found.kind == "":
			status = byDialect(s, 127, 127, 1)
			if len(flags) == 0 && s.dialect == bash {
				s.complain(1, "%s: not found", name)
			} else if len(flags) == 0 {
				s.p.Printf("%s: not found\n", name)
			}
		case flags.has('t') && s.dialect == bash:
			s.p.Printf("%s\n", found.kind)
		case len(flags) == 0:
			s.p.Printf("%s is %s\n", name, found.long)
		case found.kind == "file" || s.dialect == ash:
			s.p.Printf("%s\n", found.short)
		}
	}
	return status
}

// hash checks that commands exist. The simulated shell has no table of their paths.
func (s *shell) hash(args []string) int {
	if len(args) == 1 {
		return s.notSimulated("hash without a name")
	}
	_, names := s.parseFlags(args, "r")
	status := 0
	for _, name := range names {
		if s.identify(name).kind == "" {
			status = s.complain(1, "%s: not found", name)
		}
	}
	return status
}

func (s *shell) alias(args []string) int {
	args = args[1:]
	if len(args) == 0 {
		args = slices.Sorted(maps.Keys(s.aliases))
	}
	status := 0
	for _, arg := range args {
		name, value, isDefinition := strings.Cut(arg, "=")
		old, exists := s.aliases[name]
		switch {
		case isDefinition:
			s.removeAlias(name)
			s.keep(bytesPerEntry + len(name) + len(value))
			s.aliases[name] = value
		case exists:
			s.p.Printf("%s%s=%s\n", byDialect(s, "", "", "alias "), name, quote(old))
		default:
			s.p.Eprintf("alias: %s not found\n", name)
			status = 1
		}
	}
	return status
}

func (s *shell) unalias(args []string) int {
	flags, names := s.parseFlags(args, "a")
	if flags.has('a') {
		names = slices.Collect(maps.Keys(s.aliases))
	}
	status := 0
	for _, name := range names {
		if !s.removeAlias(name) {
			s.p.Eprintf("unalias: %s not found\n", name)
			status = 1
		}
	}
	return status
}

func (s *shell) removeAlias(name string) bool {
	value, exists := s.aliases[name]
	if exists {
		s.keep(-bytesPerEntry - len(name) - len(value))
		delete(s.aliases, name)
	}
	return exists
}
