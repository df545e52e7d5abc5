package redis

import "slices"

func itemCount(c *client, args []string) any { return len(c.findOrEmpty(args[0]).items) }

func allItems(c *client, args []string) any { return array(c.findOrEmpty(args[0]).items) }

// removeIfEmpty removes a key with its last item, as Redis does.
func (c *client) removeIfEmpty(name string, e *entry) {
	if len(e.items) == 0 {
		c.remove(key{c.database, name})
	}
}

// Lists

func (c *client) growList(name string, items []string) *entry {
	e := c.findOrCreate(name, "list")
	for _, item := range items {
		c.grow(e, itemOverhead+len(item))
	}
	return e
}

func pushRight(c *client, args []string) any {
	e := c.growList(args[0], args[1:])
	e.items = append(e.items, args[1:]...)
	return len(e.items)
}

func pushLeft(c *client, args []string) any {
	e := c.growList(args[0], args[1:])
	c.visit(len(e.items) / 50)
	e.items = slices.Insert(e.items, 0, args[1:]...)
	slices.Reverse(e.items[:len(args)-1])
	return len(e.items)
}

func popLeft(c *client, args []string) any { return c.pop(args, 0) }

func popRight(c *client, args []string) any { return c.pop(args, len(c.findOrEmpty(args[0]).items)-1) }

func (c *client) pop(args []string, index int) any {
	e := c.find(args[0])
	if len(args) > 1 {
		return notSimulated("a count for LPOP or RPOP")
	}
	if e == nil {
		return nil
	}
	item := e.items[index]
	c.visit(len(e.items) / 50)
	c.grow(e, -itemOverhead-len(item))
	e.items = slices.Delete(e.items, index, index+1)
	c.removeIfEmpty(args[0], e)
	return item
}

// parseIndex parses a position in a list. A negative one counts from the end.
func parseIndex(text string, items []string) (int64, bool) {
	index, isInteger := parseInteger(text)
	if index < 0 {
		index += int64(len(items))
	}
	return index, isInteger
}

func listRange(c *client, args []string) any {
	items := c.findOrEmpty(args[0]).items
	first, firstIsValid := parseIndex(args[1], items)
	last, lastIsValid := parseIndex(args[2], items)
	if !firstIsValid || !lastIsValid {
		return notAnInteger
	}
	if first, last = max(first, 0), min(last, int64(len(items))-1); first > last {
		return []any{}
	}
	return array(items[first : last+1])
}

func listIndex(c *client, args []string) any {
	items := c.findOrEmpty(args[0]).items
	index, isValid := parseIndex(args[1], items)
	switch {
	case !isValid:
		return notAnInteger
	case index < 0 || index >= int64(len(items)):
		return nil
	}
	return items[index]
}

// Hashes and sets. A set is kept as a hash whose values are empty.

// put sets an item's value, and reports whether the item is new.
func (c *client) put(e *entry, item, value string) bool {
	old, exists := e.values[item]
	c.grow(e, len(value)-len(old))
	if !exists {
		c.grow(e, itemOverhead+len(item))
		e.items = append(e.items, item)
	}
	if e.values == nil {
		e.values = map[string]string{}
	}
	e.values[item] = value
	return !exists
}

func setAdd(c *client, args []string) any {
	e, added := c.findOrCreate(args[0], "set"), 0
	for _, member := range args[1:] {
		added += count(c.put(e, member, ""))
	}
	return added
}

func hashSet(c *client, args []string) any {
	if len(args)%2 == 0 {
		return wrongArguments("hset")
	}
	e, added := c.findOrCreate(args[0], "hash"), 0
	for pair := range slices.Chunk(args[1:], 2) {
		added += count(c.put(e, pair[0], pair[1]))
	}
	return added
}

func hashSetMany(c *client, args []string) any {
	if _, hasFailed := hashSet(c, args).(failure); hasFailed {
		return wrongArguments("hmset")
	}
	return ok
}

func hashGet(c *client, args []string) any {
	if value, exists := c.findOrEmpty(args[0]).values[args[1]]; exists {
		return value
	}
	return nil
}

func hashGetAll(c *client, args []string) any { return array(c.findOrEmpty(args[0]).pairs()) }

func (e *entry) pairs() []string {
	var pairs []string
	for _, field := range e.items {
		pairs = append(pairs, field, e.values[field])
	}
	return pairs
}

func hasItem(c *client, args []string) any { return count(hashGet(c, args) != nil) }

func removeItems(c *client, args []string) any {
	e, removed := c.findOrEmpty(args[0]), 0
	for _, item := range args[1:] {
		if value, exists := e.values[item]; exists {
			c.visit(len(e.items) / 10)
			c.grow(e, -itemOverhead-len(item)-len(value))
			delete(e.values, item)
			e.items = slices.DeleteFunc(e.items, func(other string) bool { return other == item })
			removed++
		}
	}
	c.removeIfEmpty(args[0], e)
	return removed
}
