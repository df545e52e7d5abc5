package store

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "etcd")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func commit(t *testing.T, s *Store, w Write) int64 {
	t.Helper()
	revision, err := s.Commit(t.Context(), w)
	if err != nil {
		t.Fatal(err)
	}
	return revision
}

func TestWritesAreComparedAndCarryTheirCause(t *testing.T) {
	dir := shortDir(t)
	s := open(t, dir)
	created := commit(t, s, Write{Key: "/a", Value: []byte("1"), Cause: []byte("first")})
	updated := commit(t, s, Write{Key: "/a", Value: []byte("2"), IfRevision: created, Cause: []byte("second")})
	for _, stale := range []int64{0, created} {
		if _, err := s.Commit(t.Context(), Write{Key: "/a", Value: []byte("x"), IfRevision: stale, Cause: []byte("refused")}); !errors.Is(err, ErrConflict) {
			t.Errorf("a write that expects revision %d: %v", stale, err)
		}
	}
	deleted := commit(t, s, Write{Key: "/a", IfRevision: updated, Cause: []byte("third")})
	s.Close()

	s = open(t, dir)
	defer s.Close()
	var seen []string
	for entry, err := range s.Watch(t.Context(), created-1) {
		if err != nil {
			t.Fatal(err)
		}
		if entry.Key == causeKey {
			continue
		}
		cause, err := s.Cause(t.Context(), entry.Revision)
		if err != nil || cause.Revision != entry.Revision {
			t.Fatalf("the cause of revision %d: %v, %v", entry.Revision, cause, err)
		}
		if seen = append(seen, string(entry.Value)+":"+string(cause.Value)); entry.Revision == deleted {
			break
		}
	}
	if got := strings.Join(seen, " "); got != "1:first 2:second :third" || deleted != created+2 {
		t.Errorf("history is %q, over revisions %d to %d", got, created, deleted)
	}
}

func TestCompaction(t *testing.T) {
	s := open(t, shortDir(t))
	defer s.Close()
	first := commit(t, s, Write{Key: "/a", Value: []byte("1")})
	second := commit(t, s, Write{Key: "/a", Value: []byte("2"), IfRevision: first})
	if old, err := s.List(t.Context(), "/a", first); err != nil || string(old[0].Value) != "1" {
		t.Fatalf("before compaction: %v, %v", old, err)
	}
	if err := errors.Join(s.Compact(t.Context(), second), s.Compact(t.Context(), second)); err != nil {
		t.Fatal(err)
	}
	if oldest, err := s.Oldest(t.Context()); oldest != second || err != nil {
		t.Errorf("history begins at %d, %v", oldest, err)
	}
	if _, err := s.List(t.Context(), "/a", first); !errors.Is(err, ErrCompacted) {
		t.Errorf("listing a compacted revision: %v", err)
	}
	for _, err := range s.Watch(t.Context(), first-1) {
		if !errors.Is(err, ErrCompacted) {
			t.Fatalf("watching from a compacted revision: %v", err)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	dir := shortDir(t)
	refuses := func(dir, because string) {
		t.Helper()
		if _, err := Open(t.Context(), Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), because) {
			t.Errorf("want %q, got %v", because, err)
		}
	}
	s := open(t, dir)
	refuses(dir, "another API server is using")
	refuses(dir+"/"+strings.Repeat("x", 100), "too long for a Unix socket")
	if _, err := s.client.Put(t.Context(), formatKey, "2"); err != nil {
		t.Fatal(err)
	}
	s.Close()
	refuses(dir, `the store has format "2" and this Orrery reads format 1`)
}

// An election that came too early would end the process.
func TestALongLogOpensEveryTime(t *testing.T) {
	dir := shortDir(t)
	s := open(t, dir)
	var last int64
	for range 300 {
		last = commit(t, s, Write{Key: "/a", Value: []byte("1"), IfRevision: AnyRevision})
	}
	for range 30 {
		s.Close()
		s = open(t, dir)
		if revision, err := s.Revision(t.Context()); revision != last {
			t.Errorf("it opens at revision %d, not %d: %v", revision, last, err)
		}
	}
	s.Close()
}

func TestWhatAWatchYieldsCanBeReadAtOnce(t *testing.T) {
	s := open(t, shortDir(t))
	defer s.Close()
	after := commit(t, s, Write{Key: "/a", Value: []byte("0")})
	const writes = 100
	others := s.etcd.Watchable().NewWatchStream() // etcd takes a while to tell them all
	defer others.Close()
	for range 5000 {
		if _, err := others.Watch(t.Context(), clientv3.AutoWatchID, []byte("/a"), nil, 0, func(*mvccpb.Event) bool { return true }); err != nil {
			t.Fatal(err)
		}
	}
	var writer sync.WaitGroup
	defer writer.Wait()
	seen := make(chan struct{}, 1)
	defer close(seen)
	writer.Go(func() {
		for range seen {
			if _, err := s.Commit(t.Context(), Write{Key: "/a", Value: []byte("1"), IfRevision: AnyRevision}); err != nil {
				t.Error(err)
			}
		}
	})
	seen <- struct{}{}
	for entry, err := range s.Watch(t.Context(), after) {
		if err == nil {
			_, err = s.Get(t.Context(), "/a", entry.Revision)
		}
		if err != nil {
			t.Fatalf("revision %d: %v", entry.Revision, err)
		}
		if entry.Revision == after+writes {
			break
		}
		seen <- struct{}{}
	}
}

func TestOpenWaitsForALockThatIsAboutToGo(t *testing.T) {
	dir := shortDir(t)
	lock, err := lockFolder(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(50*time.Millisecond, func() { _ = lock.Close() })
	open(t, dir).Close()
}

func TestWaitingForALockEndsWithTheContext(t *testing.T) {
	dir := shortDir(t)
	defer open(t, dir).Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ctx, Options{Dir: dir}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
