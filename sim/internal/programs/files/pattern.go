package files

import (
	"regexp"
	"strings"
	"time"

	"mvdan.cc/sh/v3/pattern"
)

const (
	patternByteSize = 256                   // the memory that a compiled pattern needs for each of its bytes
	matchCost       = 100 * time.Nanosecond // for each byte of a pattern and each byte of a name
)

// A glob is a shell pattern such as "*.txt". Unlike in the shell, "*" also matches "/" and a leading dot.
type glob struct {
	command    *command
	text       string
	expression *regexp.Regexp
}

func (c *command) compileGlob(text string, mode pattern.Mode) glob {
	c.Hold(int64(len(text)+1) * patternByteSize)
	c.pay(text)
	source, err := pattern.Regexp(text, mode|pattern.EntireString)
	if err != nil {
		c.decline("%s with the pattern %s", c.Name(), text)
	}
	expression, err := regexp.Compile(source)
	if err != nil {
		c.decline("%s with the pattern %s", c.Name(), text)
	}
	return glob{c, text, expression}
}

func (g glob) matches(name string) bool {
	g.command.Work(time.Duration((len(g.text)+1)*(len(name)+1)) * matchCost)
	return g.expression.MatchString(name)
}

// matchesStart reports whether the pattern matches a path, or one of the directories that lead to it.
func (g glob) matchesStart(name string) bool {
	parts := strings.Split(name, "/")
	count := strings.Count(g.text, "/") + 1
	return count <= len(parts) && g.matches(strings.Join(parts[:count], "/"))
}

// matchesAnywhere is like matchesStart, but the match may begin after any slash.
func (g glob) matchesAnywhere(name string) bool {
	for found := true; found; _, name, found = strings.Cut(name, "/") {
		if g.matchesStart(name) {
			return true
		}
	}
	return false
}
