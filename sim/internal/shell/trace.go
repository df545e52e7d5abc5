package shell

import (
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// openTrace returns where "set -x" prints a command, or nil. The command's own redirections do not apply to that.
func (s *shell) openTrace() *kernel.File {
	if !s.options[optionTrace] {
		return nil
	}
	output, _ := s.p.Stderr.Dup()
	return output
}

func (s *shell) trace(output *kernel.File, assignments, args []string) {
	if output == nil || s.jump != noJump {
		return
	}
	var words []string
	for _, arg := range args {
		if s.dialect == bash || (s.dialect == ash && arg != "") {
			arg = s.quoteIfNeeded(arg)
		}
		words = append(words, arg)
	}
	parts := assignments
	if len(words) > 0 {
		parts = append(parts, strings.Join(words, " "))
	}
	s.options[optionTrace] = false
	prefix := s.expandText(s.get("PS4"))
	s.options[optionTrace] = true
	s.hold(len(parts) * len(prefix))
	_, _ = output.Write([]byte(prefix + strings.Join(parts, byDialect(s, " ", " ", "\n"+prefix)) + "\n"))
}

// quote returns a text in single quotes, so that a shell reads it back unchanged.
func quote(text string) string {
	var result strings.Builder
	for {
		plain := strings.IndexByte(text, '\'')
		if plain < 0 {
			return result.String() + "'" + text + "'"
		}
		rest := strings.TrimLeft(text[plain:], "'")
		result.WriteString("'" + text[:plain] + `'"` + text[plain:len(text)-len(rest)] + `"`)
		if text = rest; text == "" {
			return result.String()
		}
	}
}

func (s *shell) quoteIfNeeded(text string) string {
	switch {
	case text != "" && strings.Trim(text, nameCharacters+"%+,-./:@"+byDialect(s, "", "", "=")) == "":
		return text
	case s.dialect == bash:
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return quote(text)
}
