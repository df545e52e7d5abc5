package sed

import "github.com/orrery-k8s/orrery/sim/internal/programs/posixregexp"

// selects reports whether a command's addresses select the current line. It also records where a range starts and ends.
func (e *editor) selects(c *command) bool {
	switch {
	case c.first == nil:
		return true
	case c.last == nil:
		return e.matches(c.first)
	}

	endsAtNumber := c.last.kind == lineNumber || c.last.kind == linesAfter
	if c.isInRange && endsAtNumber && e.lineNumber > c.rangeEnd { // the command has not run on the range's last line
		c.isInRange = false
	}
	isFirst := !c.isInRange
	if isFirst {
		if !e.startsRange(c) {
			return false
		}
		c.rangeEnd = c.last.number
		if c.last.kind == linesAfter {
			c.rangeEnd += e.lineNumber
		}
	}
	switch {
	case endsAtNumber:
		c.isInRange = e.lineNumber < c.rangeEnd
	case isFirst && c.last.kind == matchingLine: // the search for the end starts on the next line
		c.isInRange = true
	default:
		c.isInRange = !e.matches(c.last)
	}
	return true
}

// startsRange reports whether a range starts here. One that starts at a number also does if the command has not run on that
// line, as in "1d;1,3p".
func (e *editor) startsRange(c *command) bool {
	if c.first.kind != lineNumber {
		return e.matches(c.first)
	}
	if c.hasStarted || e.lineNumber < c.first.number {
		return false
	}
	c.hasStarted = true
	return e.lineNumber == c.first.number || c.last.kind != lineNumber || e.lineNumber <= c.last.number
}

func (e *editor) matches(a *address) bool {
	switch a.kind {
	case lastLine:
		return e.atLastLine()
	case matchingLine:
		return e.use(a.pattern).Matches(e.patternSpace)
	}
	return e.lineNumber == a.number
}

// use returns a pattern, or for nil the one that was used last.
func (e *editor) use(pattern *posixregexp.Regexp) *posixregexp.Regexp {
	if pattern != nil {
		e.lastPattern = pattern
	}
	if e.lastPattern == nil {
		e.Fatal(1, "no previous regexp")
	}
	return e.lastPattern
}
