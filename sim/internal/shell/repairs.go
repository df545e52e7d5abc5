package shell

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser rejects a few things that a shell accepts, or complains about only when it runs them. Such a command is
// rewritten, and parsed again.

// These characters are from Unicode's private use area, so no script has them.
const (
	// carriageReturn stands for "\r" while a command is parsed. The parser would take that for a space, but in a real
	// shell it is part of a word. That is why a script that was saved on Windows fails.
	carriageReturn = "\ue00d"
	// unparsedMark follows the opening quote around an arithmetic expression that the parser could not read.
	unparsedMark = "\ue00e"
	// badSubstitution is the name of a variable whose expansion is an error.
	badSubstitution = "__bad_substitution__"
)

// repair returns another text for a command that has an error, or "".
func (s *shell) repair(text string, err error) string {
	problem, offset := problemOf(err), min(int(positionOf(err).Offset()), len(text))
	var languageError syntax.LangError
	if errors.As(err, &languageError) {
		problem = languageError.Feature
	}
	before := text[:min(offset+len("$(("), len(text))]

	// The end of the script also ends a here-document.
	if delimiter, found := strings.CutPrefix(problem, "unclosed here-document `"); found {
		return strings.TrimSuffix(text, "\n") + "\n" + strings.TrimSuffix(delimiter, "`") + "\n"
	}
	// For dash, "command &>file" starts a background job, and then empties the file.
	if s.dialect == dash && strings.HasPrefix(text[offset:], "&>") {
		return text[:offset] + "& " + text[offset+1:]
	}
	// An expression such as $((1 $operator 2)) can be parsed only after it has been expanded.
	if start := strings.LastIndex(before, "$(("); start >= 0 {
		end := closingBracket(text, start+1, '(', ')')
		if end > offset && text[end-1] == ')' && !strings.Contains(text[start:end], `"`) {
			return text[:start] + `$(("` + unparsedMark + text[start+3:end-1] + `"` + text[end-1:]
		}
	}
	// A wrong ${...} is an error only if it is reached.
	if start := strings.LastIndex(text[:min(offset+len("${"), len(text))], "${"); start >= 0 {
		end := closingBracket(text, start+1, '{', '}')
		isWrong := strings.Contains(problem, "parameter") || (s.dialect == dash && languageError.Feature != "")
		if end >= offset && isWrong && !strings.HasPrefix(text[start+2:], badSubstitution+"}") {
			return text[:start] + "${" + badSubstitution + text[end:]
		}
	}
	return ""
}

// closingBracket returns the index of the bracket that closes the one at start, or -1.
func closingBracket(text string, start int, opening, closing byte) int {
	depth := 0
	for i := start; i < len(text); i++ {
		switch text[i] {
		case opening:
			depth++
		case closing:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// needsBashParser reports whether a text may have syntax of ash that a POSIX parser would accept with another meaning.
func needsBashParser(text string) bool {
	for _, rest := range strings.Split(text, "[[ ")[1:] {
		if condition, _, _ := strings.Cut(rest, " ]]"); strings.ContainsAny(condition, "&|") {
			return true
		}
	}
	return strings.Contains(text, "$'")
}
