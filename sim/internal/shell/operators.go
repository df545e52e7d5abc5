package shell

// apply returns the result of a binary operator of arithmetic.
func (c *calculator) apply(operator string, a, b int64) int64 {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/", "%":
		return c.divide(operator, a, b)
	case "**":
		return c.power(a, b)
	case "<<":
		return a << (b & 63)
	case ">>":
		return a >> (b & 63)
	case "&":
		return a & b
	case "|":
		return a | b
	case "^":
		return a ^ b
	case "&&":
		return truth(a != 0 && b != 0)
	case "||":
		return truth(a != 0 || b != 0)
	}
	return truth(compare(operator, a, b))
}

// compare applies a comparison, in the spelling of arithmetic or of test.
func compare(operator string, a, b int64) bool {
	switch operator {
	case "==", "-eq":
		return a == b
	case "!=", "-ne":
		return a != b
	case "<", "-lt":
		return a < b
	case "<=", "-le":
		return a <= b
	case ">", "-gt":
		return a > b
	}
	return a >= b
}

func (c *calculator) divide(operator string, a, b int64) int64 {
	switch {
	case c.isSkipping:
		return 0
	case b == 0:
		c.fail("divide by zero", "division by zero", `division by 0 (error token is "0")`)
		return 0
	case operator == "/":
		return a / b
	}
	return a % b
}

func (c *calculator) power(base, exponent int64) int64 {
	if c.shell.dialect == dash {
		c.failSyntax()
	}
	if exponent < 0 && !c.isSkipping {
		c.fail("exponent less than 0", "", "exponent less than 0")
	}
	result := int64(1)
	for ; exponent > 0; exponent /= 2 {
		if exponent%2 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}

func truth(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
