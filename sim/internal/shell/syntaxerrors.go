package shell

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (s *shell) reportSyntaxError(err error) {
	var parseError syntax.ParseError
	if !errors.As(err, &parseError) {
		s.notSimulated("this shell syntax (%v)", err)
		return
	}
	s.abort(2, "syntax error: %s", strings.TrimSpace(parseError.Text))
}

func (s *shell) rejectBashSyntax(node syntax.Node) {}
