package shell

import (
	"strconv"
	"strings"
)

// An escapeStyle says which backslash escapes a text has.
type escapeStyle int

const (
	echoEscapes        escapeStyle = iota // an octal number may have a 0 in front, and \c ends the output
	formatEscapes                         // of printf's format
	dollarQuoteEscapes                    // of $'...'
)

// unescape replaces \n, \t, \101, \x41 and the like. It also reports whether \c has ended the text.
func (s *shell) unescape(text string, style escapeStyle) (result string, stopped bool) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			return out.String(), false
		}
		if strings.HasPrefix(after, "c") && (style == echoEscapes || (style == formatEscapes && s.dialect == ash)) {
			return out.String(), true
		}
		character, length := s.escapedCharacter(after, style)
		out.WriteString(character)
		text = after[length:]
	}
}

// escapedCharacter returns what the text after a backslash stands for, and how many of its bytes that takes.
func (s *shell) escapedCharacter(text string, style escapeStyle) (string, int) {
	if text == "" {
		return `\`, 0
	}
	if i := strings.IndexByte(`abefnrtv\`, text[0]); i >= 0 {
		return "\a\b\x1b\f\n\r\t\v\\"[i : i+1], 1
	}
	hasQuotes := style == dollarQuoteEscapes || (style == formatEscapes && s.dialect == bash)
	if hasQuotes && (text[0] == '\'' || text[0] == '"') {
		return text[:1], 1
	}
	start, base, maxDigits := 0, 8, 3
	switch {
	case text[0] == 'x' && s.dialect != dash:
		start, base, maxDigits = 1, 16, 2
	case text[0] == 'u' && s.dialect == bash:
		if code, err := strconv.ParseUint(text[1:min(5, len(text))], 16, 16); err == nil {
			return string(rune(code)), min(5, len(text))
		}
	case text[0] == '0' && style == echoEscapes:
		maxDigits = 4
	}
	for end := min(start+maxDigits, len(text)); end > start; end-- {
		if code, err := strconv.ParseUint(text[start:end], base, 8); err == nil {
			return string([]byte{byte(code)}), end
		}
	}
	return `\`, 0
}

// echo prints its arguments. In dash it always replaces escapes, and prints -e like any other word.
func (s *shell) echo(args []string) int {
	args = args[1:]
	ending, hasEscapes := "\n", s.dialect == dash
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], byDialect(s, "neE", "n", "neE")) == "" {
		for _, letter := range args[0][1:] {
			if letter == 'n' {
				ending = ""
			} else if letter == 'e' || s.dialect == bash {
				hasEscapes = letter == 'e'
			}
		}
		args = args[1:]
	}
	text := strings.Join(args, " ")
	if hasEscapes {
		var stopped bool
		if text, stopped = s.unescape(text, echoEscapes); stopped {
			ending = ""
		}
	}
	if text+ending != "" {
		s.p.Print(text + ending)
	}
	return 0
}
