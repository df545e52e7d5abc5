package redis

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

func get(c *client, args []string) any {
	if e := c.findOrEmpty(args[0]); e.kind == "string" {
		return e.text
	}
	return nil
}

func getMany(c *client, names []string) any {
	values := make([]any, len(names))
	for i := range names {
		values[i] = get(c, names[i:])
	}
	return values
}

func textLength(c *client, args []string) any { return len(c.findOrEmpty(args[0]).text) }

// setText changes a string, and keeps its expiry.
func (c *client) setText(name, text string) *entry {
	e := c.findOrCreate(name, "string")
	c.grow(e, len(text)-len(e.text))
	e.text = text
	return e
}

func set(c *client, args []string) any {
	old := c.find(args[0])
	var expires time.Time
	isAllowed := true
	for options := args[2:]; len(options) > 0; options = options[1:] {
		switch option := strings.ToLower(options[0]); {
		case option == "nx" || option == "xx":
			isAllowed = (old == nil) == (option == "nx")
		case option == "keepttl":
			expires = c.findOrEmpty(args[0]).expires
		case (option == "ex" || option == "px") && len(options) > 1:
			options = options[1:]
			number, isInteger := parseInteger(options[0])
			if !isInteger {
				return notAnInteger
			}
			if number <= 0 {
				return failure("ERR invalid expire time in 'set' command")
			}
			expires = after(number, map[string]time.Duration{"ex": time.Second, "px": time.Millisecond}[option])
		case isListed(option, "get exat pxat"):
			return notSimulated("SET " + options[0])
		default:
			return syntaxError
		}
	}
	if !isAllowed {
		return nil
	}
	c.remove(key{c.database, args[0]})
	c.setText(args[0], args[1]).expires = expires
	return ok
}

func setWithExpiry(c *client, args []string) any {
	return set(c, []string{args[0], args[2], "ex", args[1]})
}

func setIfMissing(c *client, args []string) any {
	return count(set(c, []string{args[0], args[1], "nx"}) != nil)
}

func setMany(c *client, args []string) any {
	if len(args)%2 != 0 {
		return wrongArguments("mset")
	}
	for pair := range slices.Chunk(args, 2) {
		set(c, pair)
	}
	return ok
}

func appendText(c *client, args []string) any {
	e := c.findOrCreate(args[0], "string")
	c.visit(len(e.text) / 200)
	c.grow(e, len(args[1]))
	e.text += args[1]
	return len(e.text)
}

// increment returns INCR and INCRBY, or with the sign -1, DECR and DECRBY.
func increment(sign int64) func(*client, []string) any {
	return func(c *client, args []string) any {
		old, step, oldIsValid, stepIsValid := int64(0), int64(1), true, true
		if e := c.find(args[0]); e != nil {
			old, oldIsValid = parseInteger(e.text)
		}
		if len(args) > 1 {
			step, stepIsValid = parseInteger(args[1])
		}
		if !oldIsValid || !stepIsValid {
			return notAnInteger
		}
		sum := old + sign*step
		if (sum > old) != (sign*step > 0) {
			return failure("ERR increment or decrement would overflow")
		}
		c.setText(args[0], strconv.FormatInt(sum, 10))
		return sum
	}
}
