package redis

import (
	"path"
	"strings"
	"time"
)

// A key is a name in one of the numbered databases.
type key struct {
	database int64
	name     string
}

// An entry is the value of a key.
type entry struct {
	kind     string            // "string", "list", "hash" or "set"
	text     string            // of a string
	items    []string          // of a list, the members of a set, or the fields of a hash
	values   map[string]string // of a hash or a set, by item
	expires  time.Time         // may be zero
	lastUsed int64
	size     int64
}

// A store is the data of all databases.
type store struct {
	entries     map[key]*entry
	size        int64
	clock       int64 // counts the uses of keys
	sinceExpiry int   // the writes since all keys were checked for expiry
	evicted     int
}

// These are about what the real server needs, in bytes, beside the text of the data.
const (
	emptyServerSize = 1 << 20
	entryOverhead   = 200
	itemOverhead    = 64
)

const visitCost = 2 * time.Microsecond // of looking at one key or item

func (s *server) visit(count int) { s.process.Work(time.Duration(count) * visitCost) }

// grow must be called before an entry gets larger.
func (s *server) grow(e *entry, bytes int) {
	s.process.Hold(int64(bytes))
	e.size += int64(bytes)
	s.size += int64(bytes)
}

// find returns the entry of a key, or nil.
func (c *client) find(name string) *entry {
	k := key{c.database, name}
	e := c.entries[k]
	if e == nil || c.removeIfExpired(k, e) {
		return nil
	}
	c.clock++
	e.lastUsed = c.clock
	return e
}

// findOrEmpty returns the entry of a key, or an empty one that is not stored.
func (c *client) findOrEmpty(name string) *entry {
	if e := c.find(name); e != nil {
		return e
	}
	return &entry{}
}

func (c *client) findOrCreate(name, kind string) *entry {
	if e := c.find(name); e != nil {
		return e
	}
	c.clock++
	e := &entry{kind: kind, lastUsed: c.clock}
	c.grow(e, entryOverhead+len(name))
	if c.entries == nil {
		c.entries = map[key]*entry{}
	}
	c.entries[key{c.database, name}] = e
	return e
}

func (s *server) remove(k key) {
	if e := s.entries[k]; e != nil {
		s.grow(e, -int(e.size))
		delete(s.entries, k)
	}
}

// removeIfExpired does nothing while a file is loaded, because a later command of the file may extend the key's life.
func (s *server) removeIfExpired(k key, e *entry) bool {
	if e.expires.IsZero() || time.Now().Before(e.expires) || s.isLoading {
		return false
	}
	s.remove(k)
	s.record(k.database, "del", k.name)
	return true
}

// removeExpired checks all keys. There is no timer for that, so that an idle server costs nothing.
func (s *server) removeExpired() {
	s.visit(len(s.entries))
	s.sinceExpiry = 0
	for k, e := range s.entries {
		s.removeIfExpired(k, e)
	}
}

// makeRoom evicts keys until the data fits into maxmemory, and reports whether it does.
func (s *server) makeRoom() bool {
	if s.sinceExpiry++; s.sinceExpiry > len(s.entries)/2 {
		s.removeExpired()
	}
	limit, policy := s.config.number("maxmemory"), s.config.get("maxmemory-policy")
	for limit > 0 && emptyServerSize+s.size > limit {
		victim, found := s.nextToEvict(policy)
		if !found {
			return false
		}
		s.remove(victim)
		s.record(victim.database, "del", victim.name)
		s.evicted++
	}
	return true
}

// nextToEvict returns the key that was used least recently, or with volatile-ttl the one that expires first.
func (s *server) nextToEvict(policy string) (victim key, found bool) {
	s.visit(len(s.entries))
	var lowest int64
	for k, e := range s.entries {
		rank := e.lastUsed
		if policy == "volatile-ttl" {
			rank = e.expires.UnixMilli()
		}
		isCandidate := strings.HasPrefix(policy, "allkeys") || (strings.HasPrefix(policy, "volatile") && !e.expires.IsZero())
		if isCandidate && (!found || rank < lowest) {
			victim, lowest, found = k, rank, true
		}
	}
	return victim, found
}

// matches matches a pattern such as "user:*". Unlike in a path, "*" also matches a slash.
func (s *server) matches(pattern, name string) bool {
	s.visit(1 + len(pattern)*len(name)/20)
	matches, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matches
}
