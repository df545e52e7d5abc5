package nft

import (
	"maps"
	"slices"
)

// A Table remembers what has been written to one table in the kernel. It is not safe for concurrent use.
type Table struct {
	name    string
	backend Backend // nil if the rules are only computed

	parts    map[string]Part        // by owner; nil while the contents of the kernel's table are unknown
	wantedBy map[Key]map[string]int // for each key, how many owners want it to lead to each chain
}

// A Backend is where a table's rules take effect: a [Kernel], or the [RuleFile] of a simulated node.
type Backend interface {
	commit(table string, c *change, replaceAll bool) error
	countRules(table, chain string) int
}

// NewTable returns a table, which must be Reset before any other change.
func NewTable(name string, backend Backend) *Table { return &Table{name: name, backend: backend} }

// A change is what one transaction does.
type change struct {
	chains        map[string][]Rule // to create, or to fill again
	sets          map[string]Set    // to create, or to fill again
	entries       map[Key]string    // to add, after deleteEntries are deleted
	deleteEntries []Key
	deleteChains  []string
	deleteSets    []string
}

func newChange() *change {
	return &change{chains: map[string][]Rule{}, sets: map[string]Set{}, entries: map[Key]string{}}
}

// Reset replaces the whole table, including the rules of an earlier process. The old rules work until the new ones do.
func (t *Table) Reset(parts map[string]Part) error {
	t.parts = map[string]Part{}
	t.wantedBy = map[Key]map[string]int{}
	c := newChange()
	for owner, part := range parts {
		t.setPart(c, owner, part)
	}
	c.deleteEntries = nil // the maps are emptied anyway
	return t.commit(c, true)
}

// Replace changes one owner's part. Its cost depends only on the size of that part.
func (t *Table) Replace(owner string, part Part) error {
	c := newChange()
	t.setPart(c, owner, part)
	return t.commit(c, false)
}

// Has reports whether an owner's part is already as given.
func (t *Table) Has(owner string, part Part) bool { return t.parts[owner].Equal(part) }

// Part returns an owner's part.
func (t *Table) Part(owner string) Part { return t.parts[owner] }

// InSync reports whether the kernel is believed to have the parts. If not, the table must be Reset.
func (t *Table) InSync() bool { return t.parts != nil }

// Invalidate makes InSync false until the next Reset.
func (t *Table) Invalidate() { t.parts = nil }

// Verify invalidates the table if somebody has emptied it or one of its base chains, as "nft flush ruleset" does.
func (t *Table) Verify() {
	if t.backend == nil {
		return
	}
	for _, part := range t.parts {
		for _, chain := range []string{Prerouting, Output, Postrouting, FilterPrerouting, Forward} {
			if rules, found := part.Chains[chain]; found && t.backend.countRules(t.name, chain) != len(rules) {
				t.Invalidate()
				return
			}
		}
	}
}

func (t *Table) commit(c *change, replaceAll bool) error {
	if t.backend == nil {
		return nil
	}
	if err := t.backend.commit(t.name, c, replaceAll); err != nil {
		t.Invalidate()
		return err
	}
	return nil
}

// setPart stores an owner's part, and adds the differences from the previous one to a change.
func (t *Table) setPart(c *change, owner string, part Part) {
	old := t.parts[owner]
	t.parts[owner] = part
	if len(part.Chains) == 0 && len(part.Entries) == 0 {
		delete(t.parts, owner)
	}
	for name, rules := range part.Chains {
		if oldRules, found := old.Chains[name]; !found || !slices.Equal(oldRules, rules) {
			c.chains[name] = rules
		}
	}
	for name, set := range part.Sets {
		if oldSet, found := old.Sets[name]; !found || !oldSet.equal(set) {
			c.sets[name] = set
		}
	}
	c.deleteChains = removedKeys(old.Chains, part.Chains)
	c.deleteSets = removedKeys(old.Sets, part.Sets)
	for _, key := range removedKeys(old.Entries, part.Entries) {
		t.updateEntry(c, key, old.Entries[key], "")
	}
	for key, chain := range part.Entries {
		t.updateEntry(c, key, old.Entries[key], chain)
	}
}

// updateEntry notes that one owner wants a key to lead to newChain instead of oldChain. Either may be "" for none.
func (t *Table) updateEntry(c *change, key Key, oldChain, newChain string) {
	if t.wantedBy[key] == nil {
		t.wantedBy[key] = map[string]int{}
	}
	counts := t.wantedBy[key]
	before := effectiveChain(counts)
	counts[oldChain]--
	counts[newChain]++
	maps.DeleteFunc(counts, func(chain string, owners int) bool { return chain == "" || owners == 0 })
	if len(counts) == 0 {
		delete(t.wantedBy, key)
	}

	after := effectiveChain(counts)
	if after == before {
		return
	}
	if before != "" {
		c.deleteEntries = append(c.deleteEntries, key)
	}
	if after != "" {
		c.entries[key] = after
	}
}

// effectiveChain returns the chain that a key leads to in the kernel, or "". Two Services may have the same external
// address, but a map has one value for each key. The chain that is last in alphabetical order gets it.
func effectiveChain(wantedBy map[string]int) string {
	last := ""
	for chain := range wantedBy {
		last = max(last, chain)
	}
	return last
}

// removedKeys returns the keys that are in old and not in current.
func removedKeys[K comparable, V any](old, current map[K]V) []K {
	var removed []K
	for key := range old {
		if _, found := current[key]; !found {
			removed = append(removed, key)
		}
	}
	return removed
}
