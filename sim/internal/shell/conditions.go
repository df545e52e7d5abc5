package shell

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A condition is one run of test, [ or [[.
type condition struct {
	shell  *shell
	args   []string // those that are left
	failed bool     // whether there has been an error, which gives the exit code 2

	isDouble bool // whether it is ash's [[, which is test with patterns, && and ||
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
	c := &condition{shell: s, args: args, isDouble: name == "[["}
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

func (c *condition) spelling(single, double string) string {
	if c.isDouble {
		return double
	}
	return single
}

func (c *condition) or() bool {
	result := c.and()
	for c.accept(c.spelling("-o", "||")) {
		result = c.and() || result
	}
	return result
}

func (c *condition) and() bool {
	result := c.primary()
	for c.accept(c.spelling("-a", "&&")) {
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
	return slices.Contains(operators, word) || (word == "==" && c.shell.dialect != dash) || (word == "=~" && c.isDouble)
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
	case "=", "==", "!=":
		if c.isDouble {
			return c.shell.matches(right, left) == (operator != "!=")
		}
		return (left == right) == (operator != "!=")
	case "=~":
		return c.matchesRegexp(left, []piece{{right, literal}})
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
	c.fail(strings.TrimPrefix(text+": bad number", ": "), "Illegal number: "+text, text+": integer expression expected")
	return 0
}
