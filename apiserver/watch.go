package apiserver

import (
	"context"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
)

// A bookmark says "nothing more for you up to this revision", so that a client that reconnects need not start from a
// revision that has been forgotten.
const (
	idleBookmark   = time.Minute
	promptBookmark = 250 * time.Millisecond // after changes that the watcher's selectors hid from it
)

// gathering is how long a watch rests after it has sent something. A lone change goes out at once, and those of a burst
// go together, which wakes the client less often.
const gathering = 4 * time.Millisecond

// watch is one response that never ends: an event for each change, in the order of their revisions.
func (s *server) watch(w http.ResponseWriter, r *request) error {
	out, err := negotiate(r)
	if err != nil {
		return err
	}
	q, err := parseQuery(r)
	if err != nil {
		return err
	}
	changes := s.cache.Changes(r.kind)
	existing, revision, err := s.startOfWatch(q)
	if err != nil {
		return err
	}
	ctx := r.Context()
	if seconds := ptr.Deref(q.TimeoutSeconds, 0); seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(seconds, 1<<31))*time.Second)
		defer cancel()
	}

	q.from = revision
	s.watches.Store(q, nil)
	defer s.watches.Delete(q)
	events := out.stream(w)
	for _, item := range existing {
		events.send(watch.Added, item)
	}
	if ptr.Deref(q.SendInitialEvents, false) && q.AllowWatchBookmarks {
		events.bookmark(revision, map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	}
	q.follow(ctx, changes, revision, events)
	return nil
}

// startOfWatch returns the objects to send as if they had just been added, and the revision to follow from.
func (s *server) startOfWatch(q *query) ([]*cache.Item, int64, error) {
	resumes := q.ResourceVersion != "" && q.ResourceVersion != "0"
	initial := ptr.Deref(q.SendInitialEvents, !resumes)
	if resumes && !initial {
		revision, err := parseRevision(q.ResourceVersion)
		return nil, revision, err
	}
	if err := s.freshen(q.Context(), q.ResourceVersion); err != nil || !initial {
		return nil, s.cache.Revision(), err
	}
	existing, revision := s.cache.List(q.kind, q.matches)
	return existing, revision, nil
}

// follow sends the changes after a revision, until the client leaves or falls too far behind, or the kind's definition changes.
func (q *query) follow(ctx context.Context, changes func(int64) (cache.News, error), revision int64, events *stream) {
	timer := time.NewTimer(idleBookmark)
	defer timer.Stop()
	bookmarkDue, hurried := false, false
	for {
		news, err := changes(revision)
		if err != nil {
			events.fail(apierrors.NewResourceExpired(fmt.Sprintf("%v: %d (%d)", err, revision, news.Through)))
			return
		}
		for _, change := range news.Changes {
			if kind, item := q.event(change); item != nil {
				events.send(kind, item)
			} else if !hurried {
				hurried = true
				timer.Reset(promptBookmark)
			}
		}
		revision = news.Through
		if bookmarkDue && q.AllowWatchBookmarks {
			events.bookmark(revision, nil)
		}
		if events.flush() != nil || ctx.Err() != nil || news.Last {
			return
		}
		if len(news.Changes) > 0 {
			time.Sleep(gathering)
		}
		select {
		case <-news.More:
			bookmarkDue = false
		case <-timer.C:
			bookmarkDue, hurried = true, false
			timer.Reset(idleBookmark)
		case <-ctx.Done():
			bookmarkDue = true // a last one, to resume from
		}
	}
}

// event returns a change as this watcher sees it. To a watcher with a selector, an object that begins to match is
// added, and one that stops matching is deleted. That is how a kubelet learns of a pod that was bound to its node.
func (q *query) event(change *cache.Change) (watch.EventType, *cache.Item) {
	matched := change.Old != nil && q.matches(change.Old.Object)
	matches := change.New != nil && q.matches(change.New.Object)
	switch {
	case matched && matches:
		return watch.Modified, change.New
	case matches:
		return watch.Added, change.New
	case matched:
		return watch.Deleted, change.Gone()
	}
	return "", nil
}
