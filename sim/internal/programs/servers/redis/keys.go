package redis

import (
	"cmp"
	"slices"
	"time"
)

func del(c *client, names []string) any {
	found := 0
	for _, name := range names {
		found += count(c.find(name) != nil)
		c.remove(key{c.database, name})
	}
	return found
}

func exists(c *client, names []string) any {
	found := 0
	for _, name := range names {
		found += count(c.find(name) != nil)
	}
	return found
}

func typeOf(c *client, args []string) any { return status(cmp.Or(c.findOrEmpty(args[0]).kind, "none")) }

// names returns the keys of the client's database.
func (c *client) names() []string {
	c.removeExpired()
	var names []string
	for k := range c.entries {
		if k.database == c.database {
			names = append(names, k.name)
		}
	}
	return names
}

func keys(c *client, args []string) any {
	names := slices.DeleteFunc(c.names(), func(name string) bool { return !c.matches(args[0], name) })
	slices.Sort(names)
	return array(names)
}

func databaseSize(c *client, _ []string) any { return len(c.names()) }

func flushDatabase(c *client, _ []string) any {
	del(c, c.names())
	return ok
}

func flushAll(c *client, _ []string) any {
	for k := range c.entries {
		c.remove(k)
	}
	if c.config.get("save") != "" && !c.isLoading {
		c.saveSnapshot()
	}
	return ok
}

// after returns the time that is a number of seconds or milliseconds from now.
func after(number int64, unit time.Duration) time.Time {
	const limit = 1 << 50
	return time.UnixMilli(time.Now().UnixMilli() + max(min(number, limit), -limit)*unit.Milliseconds())
}

func expireIn(unit time.Duration) func(*client, []string) any {
	return func(c *client, args []string) any {
		number, isInteger := parseInteger(args[1])
		if !isInteger {
			return notAnInteger
		}
		if len(args) > 2 {
			return notSimulated("EXPIRE " + args[2])
		}
		return c.setExpiry(args[0], after(number, unit))
	}
}

func expireAt(c *client, args []string) any {
	milliseconds, isInteger := parseInteger(args[1])
	if !isInteger {
		return notAnInteger
	}
	return c.setExpiry(args[0], time.UnixMilli(milliseconds))
}

func (c *client) setExpiry(name string, expires time.Time) int {
	e := c.findOrEmpty(name)
	e.expires = expires
	return count(e.kind != "")
}

func persist(c *client, args []string) any {
	e := c.findOrEmpty(args[0])
	hadExpiry := !e.expires.IsZero()
	e.expires = time.Time{}
	return count(hadExpiry)
}

func timeToLive(unit time.Duration) func(*client, []string) any {
	return func(c *client, args []string) any {
		e := c.find(args[0])
		switch {
		case e == nil:
			return -2
		case e.expires.IsZero():
			return -1
		}
		return (e.expires.UnixMilli() - time.Now().UnixMilli() + unit.Milliseconds()/2) / unit.Milliseconds()
	}
}
