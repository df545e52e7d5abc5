package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// A shell pattern such as *.txt is translated into a regular expression, because Go matches those in linear time.

// A matcher is a regular expression whose work is paid for.
type matcher struct {
	shell  *shell
	regexp *regexp.Regexp
}

// compile translates a pattern, and puts regular expressions before and after it. The pattern is the first group.
func (s *shell) compile(before, glob, after string, mode pattern.Mode) matcher {
	if len(glob) > maxPatternBytes {
		s.p.KillForLimit(maxPatternBytes, "bytes in a pattern")
	}
	s.work(5000 + 500*len(glob))
	expression, err := pattern.Regexp(glob, mode)
	if err != nil { // a bracket that is not closed stands for itself
		expression, _ = pattern.Regexp(strings.ReplaceAll(glob, "[", `\[`), mode)
	}
	compiled, err := regexp.Compile("(?s)" + before + "(" + expression + ")" + after)
	if err != nil || (expression == "" && glob != "") {
		s.notSimulated("the pattern %q", glob)
		compiled = regexp.MustCompile("()")
	}
	return matcher{s, compiled}
}

// find returns where the match and each of its groups begin and end, or nil.
func (m matcher) find(text string) []int {
	m.payFor(text)
	return m.regexp.FindStringSubmatchIndex(text)
}

// payFor is called before a search, which cannot be interrupted.
func (m matcher) payFor(text string) {
	steps := (len(text) + 1) * len(m.regexp.String())
	if steps > maxMatchSteps {
		m.shell.p.KillForLimit(maxMatchSteps, "steps to match a pattern")
	}
	m.shell.work(5 * steps)
}

// matches reports whether a pattern matches all of a text.
func (s *shell) matches(glob, text string) bool {
	if !strings.ContainsAny(glob, `*?[\`) {
		return glob == text
	}
	return s.compile("^", glob, "$", 0).find(text) != nil
}

// trimmer returns the function for ${x#pattern}, ${x##pattern}, ${x%pattern} or ${x%%pattern}.
func (s *shell) trimmer(operator syntax.ParExpOperator, glob string) func(string) string {
	var m matcher
	switch operator {
	case syntax.RemSmallPrefix:
		m = s.compile("^", glob, "", pattern.Shortest)
	case syntax.RemLargePrefix:
		m = s.compile("^", glob, "", 0)
	case syntax.RemSmallSuffix:
		m = s.compile("^.*", glob, "$", 0)
	default:
		m = s.compile("", glob, "$", 0)
	}
	return func(text string) string {
		if match := m.find(text); match != nil {
			return text[:match[2]] + text[match[3]:]
		}
		return text
	}
}

// replacer returns the function for ${x/pattern/new} or ${x//pattern/new}.
func (s *shell) replacer(replace *syntax.Replace) func(string) string {
	pieces, with := s.expandWord(replace.Orig, unquoted), s.expandWord(replace.With, unquoted)
	replacement := textOf(with)
	if s.dialect == bash && slices.ContainsFunc(with, func(p piece) bool { return p.kind != quoted && strings.Contains(p.text, "&") }) {
		s.notSimulated("& in the replacement of ${name/pattern/replacement}")
	}
	glob, before, after := patternOf(pieces), "", ""
	if glob == "" {
		return strings.Clone
	}
	if s.dialect == bash && !replace.All && pieces[0].kind != quoted {
		switch glob[0] {
		case '#':
			glob, before = glob[1:], "^"
		case '%':
			glob, after = glob[1:], "$"
		}
	}
	m := s.compile(before, glob, after, 0)
	return func(text string) string {
		m.payFor(text)
		count := 0
		return m.regexp.ReplaceAllStringFunc(text, func(match string) string {
			if count++; count > 1 && !replace.All {
				return match
			}
			s.hold(len(replacement))
			return replacement
		})
	}
}

// expandPathnames returns the files that a field matches, or the field itself if there are none.
func (s *shell) expandPathnames(field []piece) []string {
	mayBePattern := slices.ContainsFunc(field, func(p piece) bool { return p.kind != quoted && strings.ContainsAny(p.text, "*?[") })
	if !mayBePattern || s.options[optionNoGlob] || len(textOf(field)) > maxPatternBytes || !pattern.HasMeta(patternOf(field), 0) {
		return []string{textOf(field)}
	}
	paths := []string{""}
	for i, component := range strings.Split(patternOf(field), "/") {
		if i > 0 {
			for j := range paths {
				paths[j] += "/"
			}
		}
		paths = s.matchIn(paths, component)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		_, err := s.p.Lstat(path)
		return err != nil
	})
	if len(paths) == 0 && !s.options[optionNullGlob] {
		return []string{textOf(field)}
	}
	slices.Sort(paths)
	return paths
}

// matchIn returns the entries of some directories that match one component of a pattern.
func (s *shell) matchIn(dirs []string, component string) []string {
	var paths []string
	add := func(path string) {
		s.hold(bytesPerEntry + len(path))
		paths = append(paths, path)
	}
	if !pattern.HasMeta(component, 0) {
		for _, dir := range dirs {
			add(dir + textOf(removeBackslashes(component, unquoted)))
		}
		return paths
	}
	m := s.compile("^", component, "$", 0)
	showsHidden := strings.HasPrefix(component, ".") || s.options[optionDotGlob]
	for _, dir := range dirs {
		names, err := s.p.ReadDir(dir + ".")
		s.work(1000 + sizeOf(names))
		if err == nil && s.dialect != bash {
			names = append(names, ".", "..")
		}
		for _, name := range names {
			if (showsHidden || name[0] != '.') && m.find(name) != nil {
				add(dir + name)
			}
		}
	}
	return paths
}
