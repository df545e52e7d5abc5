package shell

import (
	"strconv"
	"strings"
)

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

// A getoptsPosition is where getopts continues inside a group of flags such as -abc.
type getoptsPosition struct{ letter int }

// getopts puts the next flag of a script into a variable, and its value into $OPTARG.
func (s *shell) getopts(args []string) int {
	if len(args) < 3 {
		return s.abort(2, "usage: getopts optstring var [arg]")
	}
	spec, isSilent := strings.CutPrefix(args[1], ":")
	variableName, words := args[2], args[3:]
	if len(words) == 0 {
		words = s.params
	}
	index, position := int(max(s.evaluateText(s.get("OPTIND")), 1)), s.getoptsAt.letter
	finish := func(result string, status int) int {
		s.assign("OPTIND", strconv.Itoa(index))
		s.getoptsAt.letter = position
		s.assign(variableName, result)
		return status
	}
	s.store("OPTARG", variable{})

	// ash and dash count a group of flags as done as soon as they have begun with it.
	if position > 0 && s.dialect != bash {
		index--
	}
	if index < 1 || index > len(words) || len(words[index-1]) < position+2 || words[index-1][0] != '-' {
		position = 0
		return finish("?", 1)
	}
	word := words[index-1]
	if word == "--" {
		index++
		return finish("?", 1)
	}
	position++
	letter, rest := word[position:position+1], word[position+1:]
	takesValue := letter != ":" && strings.Contains(spec, letter+":")
	if rest == "" || takesValue {
		position = 0
	}
	if position == 0 || s.dialect != bash {
		index++
	}

	switch {
	case letter == ":" || !strings.Contains(spec, letter):
		s.rejectFlag(isSilent, letter, byDialect(s, "Illegal option -", "Illegal option -", s.name+": illegal option -- ")+letter)
		return finish("?", 0)
	case !takesValue:
		s.store("OPTARG", variable{isSet: s.dialect != bash})
	case rest != "":
		s.assign("OPTARG", rest)
	case index <= len(words):
		s.assign("OPTARG", words[index-1])
		index++
	default:
		message := "No arg for -" + letter + " option"
		s.rejectFlag(isSilent, letter, byDialect(s, message, message, s.name+": option requires an argument -- "+letter))
		letter = "?"
		if isSilent {
			letter = ":"
		}
	}
	return finish(letter, 0)
}

func (s *shell) rejectFlag(isSilent bool, letter, message string) {
	if isSilent {
		s.assign("OPTARG", letter)
	} else {
		s.p.Eprintf("%s\n", message)
	}
}
