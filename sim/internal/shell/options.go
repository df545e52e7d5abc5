package shell

import (
	"maps"
	"slices"
	"strings"
)

// An option is named as in "set -o NAME".
type option string

const (
	optionErrExit     option = "errexit"
	optionNoGlob      option = "noglob"
	optionInteractive option = "interactive"
	optionMonitor     option = "monitor"
	optionNoExec      option = "noexec"
	optionStdin       option = "stdin"
	optionCommand     option = "command"
	optionTrace       option = "xtrace"
	optionVerbose     option = "verbose"
	optionNoClobber   option = "noclobber"
	optionAllExport   option = "allexport"
	optionNoUnset     option = "nounset"
	optionErrTrace    option = "errtrace"
	optionPipeFail    option = "pipefail"
	optionLogin       option = "login"
	optionNoRC        option = "norc"

	// These are bash's, and are set with shopt.
	optionNullGlob       option = "nullglob"
	optionDotGlob        option = "dotglob"
	optionExpandAliases  option = "expand_aliases"
	optionInheritErrExit option = "inherit_errexit"
)

type optionLetter struct {
	letter rune
	option option
}

// optionLetters is in the order of $-.
var optionLetters = []optionLetter{
	{'E', optionErrTrace}, {'u', optionNoUnset}, {'a', optionAllExport}, {'C', optionNoClobber}, {'v', optionVerbose},
	{'x', optionTrace}, {'c', optionCommand}, {'s', optionStdin}, {'n', optionNoExec}, {'m', optionMonitor},
	{'i', optionInteractive}, {'f', optionNoGlob}, {'e', optionErrExit},
}

// parseOptions applies the options of sh or of set. It returns the operands, and whether "--" came before them.
func (s *shell) parseOptions(args []string, atStart bool) (operands []string, sawDashes bool) {
	for len(args) > 0 && s.jump == noJump {
		arg := args[0]
		if !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+") {
			break
		}
		args = args[1:]
		if arg == "--" || arg == "-" {
			return args, arg == "--"
		}
		if name, isLong := strings.CutPrefix(arg, "--"); isLong && atStart {
			s.setLongOption(name)
			continue
		}
		for _, letter := range arg[1:] {
			switch {
			case letter == 'o' && len(args) == 0:
				s.notSimulated("set %s without a name", arg)
			case letter == 'o':
				s.setOptionByName(option(args[0]), arg[0])
				args = args[1:]
			case letter == 'l' && atStart:
				s.options[optionLogin] = true
			default:
				s.setOptionByLetter(letter, arg[0])
			}
		}
	}
	return args, false
}

func (s *shell) setLongOption(name string) {
	switch name {
	case "login", "norc":
		s.options[option(name)] = true
	case "noprofile":
		s.options[optionLogin] = false
	default:
		s.notSimulated("%s --%s", s.p.Name(), name)
	}
}

func (s *shell) setOptionByLetter(letter rune, sign byte) {
	i := slices.IndexFunc(optionLetters, func(o optionLetter) bool { return o.letter == letter })
	switch {
	case i >= 0 && (letter != 'E' || s.dialect != dash):
		s.options[optionLetters[i].option] = sign == '-'
	case strings.ContainsRune(byDialect(s, "Ib", "IbEVp", "bhkprtBHPTO"), letter):
		s.notSimulated("the shell option %c%c", sign, letter)
	default:
		s.abort(2, byDialect(s, "illegal option %c%c", "Illegal option %c%c", "%c%c: invalid option"), sign, letter)
	}
}

func (s *shell) setOptionByName(name option, sign byte) {
	hasLetter := slices.ContainsFunc(optionLetters, func(o optionLetter) bool { return o.option == name })
	others := strings.Fields(`ignoreeof notify vi emacs nolog braceexpand functrace hashall histexpand history keyword
		onecmd physical posix privileged`)
	switch {
	case hasLetter || (name == optionPipeFail && s.dialect != dash):
		s.options[name] = sign == '-'
	case slices.Contains(others, string(name)):
		s.notSimulated("the shell option %s", name)
	case s.dialect == ash:
		s.status = s.complain(1, "illegal option %co %s", sign, name)
	case s.dialect == dash:
		s.abort(2, "Illegal option %co %s", sign, name)
	default:
		s.status = s.complain(2, "%s: invalid option name", name)
	}
}

// optionFlags returns $-.
func (s *shell) optionFlags() string {
	flags := ""
	for _, o := range optionLetters {
		if s.options[o.option] && (o.option != optionCommand || s.dialect != dash) {
			flags += string(o.letter)
		}
	}
	if s.dialect != bash {
		return flags
	}
	flags += "hB" // which are always on
	return strings.Map(func(letter rune) rune {
		if strings.ContainsRune(flags, letter) {
			return letter
		}
		return -1
	}, "aefhimnuvxBCEcs")
}

// set changes options and positional parameters, or lists the variables.
func (s *shell) set(args []string) int {
	if len(args) == 1 {
		for _, name := range slices.Sorted(maps.Keys(s.variables)) {
			if value, isSet := s.lookup(name); isSet {
				s.p.Printf("%s=%s\n", name, byDialect(s, quote, quote, s.quoteIfNeeded)(value))
			}
		}
		return 0
	}
	s.status = 0
	operands, sawDashes := s.parseOptions(args[1:], false)
	if s.status == 0 && (sawDashes || len(operands) > 0) {
		s.setParams(operands)
	}
	return s.status
}

// shopt sets the options that only bash has.
func (s *shell) shopt(args []string) int {
	known := []option{optionNullGlob, optionDotGlob, optionExpandAliases, optionInheritErrExit}
	if len(args) < 3 || (args[1] != "-s" && args[1] != "-u") {
		return s.notSimulated("%s", strings.Join(args, " "))
	}
	for _, name := range args[2:] {
		if !slices.Contains(known, option(name)) {
			return s.notSimulated("shopt %s", name)
		}
		s.options[option(name)] = args[1] == "-s"
	}
	return 0
}
