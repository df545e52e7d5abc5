package shell

import (
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A condition is one run of test, [ or [[.
type condition struct {
	shell  *shell
	args   []string // those that are left
	failed bool     // whether there has been an error, which gives the exit code 2
}

func (s *shell) test(args []string) int {
	name, args := args[0], args[1:]
	if name != "test" {
		closing := strings.Repeat("]", len(name))
		if len(args) == 0 || args[len(args)-1] != closing {
			return s.complainAsProgram(2, byDialect(s, "missing %s", "missing %s", "missing `%s'"), closing)
		}
		args = args[:len(args)-1]
	}
	c := &condition{shell: s, args: args}
	return c.exitCode(c.evaluate())
}

func (c *condition) exitCode(result bool) int {
	if c.failed {
		return 2
	}
	return exitCodeFor(result)
}

func (c *condition) fail(forAsh, forDash, forBash string) bool {
	if !c.failed {
		c.shell.complainAsProgram(2, "%s", byDialect(c.shell, forAsh, forDash, forBash))
	}
	c.failed = true
	return false
}

// evaluate decides short conditions by the number of their arguments, so that an operand may look like an operator.
func (c *condition) evaluate() bool {
	switch args := c.args; {
	case len(args) == 0:
		return false
	case len(args) == 1:
		return args[0] != ""
	case len(args) == 3 && c.isBinary(args[1]):
		return c.binary(args[0], args[1], args[2])
	case len(args) <= 4 && args[0] == "!":
		c.next()
		return !c.evaluate()
	}
	first, count := c.args[0], len(c.args)
	result := c.or()
	if len(c.args) > 0 {
		forBash := "too many arguments"
		if count == 2 {
			forBash = first + ": unary operator expected"
		}
		return c.fail(c.args[0]+": unknown operand", first+": unexpected operator", forBash)
	}
	return result
}

func (c *condition) next() string {
	arg := c.args[0]
	c.args = c.args[1:]
	return arg
}

func (c *condition) accept(word string) bool {
	found := len(c.args) > 0 && c.args[0] == word
	if found {
		c.next()
	}
	return found
}

func (c *condition) or() bool {
	result := c.and()
	for c.accept("-o") {
		result = c.and() || result
	}
	return result
}

func (c *condition) and() bool {
	result := c.primary()
	for c.accept("-a") {
		result = c.primary() && result
	}
	return result
}

func (c *condition) primary() bool {
	c.shell.enter()
	defer c.shell.leave()
	switch {
	case len(c.args) == 0:
		return c.fail("argument expected", "argument expected", "argument expected")
	case len(c.args) > 2 && c.isBinary(c.args[1]):
		return c.binary(c.next(), c.next(), c.next())
	case len(c.args) > 1 && c.accept("!"):
		return !c.primary()
	case c.accept("("):
		result := c.or()
		if !c.accept(")") {
			return c.fail("closing paren expected", "closing paren expected", "`)' expected")
		}
		return result
	case len(c.args) > 1 && c.isUnary(c.args[0]):
		return c.unary(c.next(), c.next())
	case len(c.args) == 2 && c.isBinary(c.args[1]):
		message := c.args[1] + ": argument expected"
		return c.fail(message, message, c.args[0]+": unary operator expected")
	}
	return c.next() != ""
}

func (c *condition) isUnary(word string) bool {
	return len(word) == 2 && word[0] == '-' && strings.Contains("bcdefghknprstuwxzGLOS"+byDialect(c.shell, "", "", "v"), word[1:])
}

func (c *condition) isBinary(word string) bool {
	operators := []string{"=", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"}
	return slices.Contains(operators, word) || (word == "==" && c.shell.dialect != dash)
}

func (c *condition) unary(operator, operand string) bool {
	s := c.shell
	switch operator {
	case "-z":
		return operand == ""
	case "-n":
		return operand != ""
	case "-v":
		if name, subscript, isElement := cutSubscript(operand); isElement {
			return len(s.elementsOf(name, subscript).values) > 0
		}
		return len(s.parameterNamed(operand).values) > 0
	case "-t":
		number := c.integer(operand)
		return number <= highestDescriptor && s.p.File(int(number)).Terminal() != nil
	case "-r":
		return s.p.Access(operand, memfs.MayRead) == nil
	case "-w":
		return s.p.Access(operand, memfs.MayWrite) == nil
	case "-x":
		return s.p.Access(operand, memfs.MayExecute) == nil
	case "-h", "-L":
		info, err := s.p.Lstat(operand)
		return err == nil && info.Mode&fs.ModeSymlink != 0
	}
	info, err := s.p.Stat(operand)
	has := func(mode fs.FileMode) bool { return info.Mode&mode != 0 }
	results := map[string]bool{
		"-e": true, "-a": true, "-f": info.Mode.IsRegular(), "-d": info.IsDir(), "-s": info.Size > 0,
		"-c": has(fs.ModeCharDevice), "-b": has(fs.ModeDevice) && !has(fs.ModeCharDevice),
		"-p": has(fs.ModeNamedPipe), "-S": has(fs.ModeSocket),
		"-u": has(fs.ModeSetuid), "-g": has(fs.ModeSetgid), "-k": has(fs.ModeSticky),
		"-O": info.UID == s.p.User.UID, "-G": info.GID == s.p.User.GID,
	}
	result, isKnown := results[operator]
	if !isKnown {
		s.notSimulated("the test %s", operator)
	}
	return err == nil && result
}

func (c *condition) binary(left, operator, right string) bool {
	switch operator {
	case "=", "==":
		return left == right
	case "!=":
		return left != right
	case "<":
		return left < right
	case ">":
		return left > right
	case "-nt", "-ot", "-ef":
		return c.compareFiles(left, operator, right)
	}
	return compare(operator, c.integer(left), c.integer(right))
}

func (c *condition) compareFiles(left, operator, right string) bool {
	a, leftErr := c.shell.p.Stat(left)
	b, rightErr := c.shell.p.Stat(right)
	if (leftErr != nil || rightErr != nil) && (c.shell.dialect != bash || operator == "-ef") {
		return false
	}
	switch operator {
	case "-nt":
		return a.ModTime.After(b.ModTime)
	case "-ot":
		return a.ModTime.Before(b.ModTime)
	}
	return a.Device == b.Device && a.Inode == b.Inode
}

func (c *condition) integer(text string) int64 {
	number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err == nil {
		return number
	}
	forAsh := text + ": out of range"
	if digits := strings.TrimLeft(text, " +-"); digits != "" && isNumber(digits[:1]) && !isNumber(digits) {
		forAsh = text + ": bad number"
	}
	c.fail(strings.TrimPrefix(forAsh, ": "), "Illegal number: "+text, text+": integer expression expected")
	return 0
}

// runDoubleBrackets runs [[ ... ]]. Its words are not split, and the right side of == is a pattern.
func (s *shell) runDoubleBrackets(clause *syntax.TestClause) int {
	c := &condition{shell: s}
	return c.exitCode(c.holds(clause.X))
}

func (c *condition) holds(expression syntax.TestExpr) bool {
	s := c.shell
	word := func(operand syntax.TestExpr) *syntax.Word {
		word, _ := operand.(*syntax.Word)
		return word
	}
	switch e := expression.(type) {
	case *syntax.ParenTest:
		return c.holds(e.X)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return !c.holds(e.X)
		}
		return c.unary(e.Op.String(), s.expandString(word(e.X)))
	case *syntax.BinaryTest:
		switch e.Op {
		case syntax.AndTest:
			return c.holds(e.X) && c.holds(e.Y)
		case syntax.OrTest:
			return c.holds(e.X) || c.holds(e.Y)
		}
		return c.compareWords(s.expandString(word(e.X)), e.Op.String(), s.expandWord(word(e.Y), unquoted))
	}
	return s.expandString(word(expression)) != ""
}

func (c *condition) compareWords(left, operator string, right []piece) bool {
	s := c.shell
	switch operator {
	case "=", "==", "!=":
		glob := byDialect(s, textOf, textOf, patternOf)(right) // ash removes the quotes before it sees the pattern
		return s.matches(glob, left) == (operator != "!=")
	case "=~":
		return c.matchesRegexp(left, right)
	case "-eq", "-ne", "-lt", "-le", "-gt", "-ge":
		if s.dialect == bash {
			return compare(operator, s.evaluateText(left), s.evaluateText(textOf(right)))
		}
	}
	return c.binary(left, operator, textOf(right))
}

// matchesRegexp is =~. In bash, what is quoted matches only itself, and the groups go into $BASH_REMATCH.
func (c *condition) matchesRegexp(text string, pieces []piece) bool {
	s := c.shell
	for i := range pieces {
		if pieces[i].kind == quoted && s.dialect == bash {
			pieces[i].text = regexp.QuoteMeta(pieces[i].text)
		}
	}
	expression := textOf(pieces)
	compiled, err := regexp.CompilePOSIX(expression[:min(len(expression), maxRegexpBytes)])
	if err != nil || len(expression) > maxRegexpBytes {
		s.notSimulated("the regular expression %.100q", expression)
		return false
	}
	s.work(5000 + (len(text)+500)*len(expression))
	groups := compiled.FindStringSubmatch(text)
	if s.dialect == bash {
		s.setArray("BASH_REMATCH", groups)
	}
	return groups != nil
}
