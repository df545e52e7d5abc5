package cache

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// A shelf remembers at most this many changes, and this many bytes of them.
const (
	maxChanges     = 8192
	maxChangeBytes = 32 << 20
)

// Beyond the latest few, it remembers only those that a watcher which has just reconnected may ask for.
const (
	fewChanges = 1024
	recently   = 75 * time.Second
)

// ErrTooOld means that changes after the revision asked for have been forgotten. The watcher must list again.
var ErrTooOld = errors.New("too old resource version")

// A Change is one write to an object.
type Change struct {
	Revision int64
	Old, New *Item // Old is nil for a creation, and New for a deletion

	// Gone returns the old object stamped with this revision. That is what a watcher sees when the object is
	// deleted or stops matching its selector.
	Gone func() *Item

	at time.Time
}

// A shelf holds the objects of one kind, and their latest changes.
//
// Watchers have no queues. Each remembers the revision that it has reached and asks for what came after, so a slow
// one costs no memory and delays nobody. It only falls behind, until it is too old.
type shelf struct {
	kind      *kinds.Kind
	items     map[string]*Item // by key
	itemBytes int              // the size of their JSON

	changes   []*Change // in order, and complete after the revision "forgotten"
	bytes     int
	forgotten int64
	changed   chan struct{} // closed and replaced at each change
	retired   int64         // the revision at which its definition changed or went, if it has
}

func newShelf(kind *kinds.Kind, revision int64) *shelf {
	return &shelf{kind: kind, items: map[string]*Item{}, forgotten: revision, changed: make(chan struct{})}
}

func (s *shelf) put(key string, revision int64, item *Item) {
	old := s.items[key]
	switch {
	case item != nil:
		s.items[key] = item
	case old != nil:
		delete(s.items, key)
	default:
		return
	}
	s.itemBytes += item.jsonSize() - old.jsonSize()
	gone := sync.OnceValue(func() *Item { return NewItem(kinds.Copy(old.Object), revision) })
	change := &Change{revision, old, item, gone, time.Now()}
	s.changes, s.bytes = append(s.changes, change), s.bytes+change.size()
	for len(s.changes) > maxChanges || s.bytes > maxChangeBytes || len(s.changes) > fewChanges && time.Since(s.changes[0].at) > recently {
		s.forgotten, s.bytes = s.changes[0].Revision, s.bytes-s.changes[0].size()
		s.changes[0], s.changes = nil, s.changes[1:]
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *shelf) retire(revision int64) {
	s.retired = revision
	close(s.changed)
}

// asOf returns the objects as they were at a revision: those not written since, and what later changes replaced.
func (s *shelf) asOf(revision int64) ([]*Item, error) {
	if revision < s.forgotten {
		return nil, ErrTooOld
	}
	items := make([]*Item, 0, len(s.items))
	for _, item := range s.items {
		if item.Revision <= revision {
			items = append(items, item)
		}
	}
	for _, change := range s.after(revision) {
		if change.Old != nil && change.Old.Revision <= revision {
			items = append(items, change.Old)
		}
	}
	return items, nil
}

func (s *shelf) after(revision int64) []*Change {
	return s.changes[sort.Search(len(s.changes), func(i int) bool { return s.changes[i].Revision > revision }):]
}

// size counts what only this change keeps alive: the version that it replaced.
func (c *Change) size() int { return c.Old.jsonSize() }

// News is what has happened to a kind since some revision.
type News struct {
	Changes []*Change
	Through int64           // there are no other changes up to this revision
	More    <-chan struct{} // closed when there are
	Last    bool            // there will be none, since the kind is no longer what it was
}

// Since returns the changes to a kind after a revision, or ErrTooOld.
func (c *Cache) Since(kind *kinds.Kind, revision int64) (News, error) {
	return c.Changes(kind)(revision)
}

// Changes returns Since for a watch. That gets the last changes to a custom kind even after the kind has gone.
func (c *Cache) Changes(kind *kinds.Kind) func(after int64) (News, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.shelfOf(kind)
	return func(revision int64) (News, error) {
		c.mu.RLock()
		defer c.mu.RUnlock()
		if revision < s.forgotten {
			return News{Through: s.forgotten}, ErrTooOld
		}
		return News{slices.Clone(s.after(revision)), max(cmp.Or(s.retired, c.revision), revision), s.changed, s.retired != 0}, nil
	}
}
