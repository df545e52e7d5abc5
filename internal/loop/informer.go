package loop

import (
	"context"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
)

// An informer lists a resource and then watches it, to keep a local copy. client-go does that, and lists again
// whenever the watch cannot be resumed. This adds a way to wait for a revision.
type informer struct {
	resource   schema.GroupVersionResource
	store      cache.Indexer
	controller cache.Controller
	handlers   []func(old, now metav1.Object) // either is nil if the object did not or does not exist

	mu      sync.Mutex
	changed chan struct{} // closed and replaced after each change
}

type cacheID struct {
	resource     schema.GroupVersionResource
	selector     string
	metadataOnly bool
}

// The indexes that every cache has.
const (
	byNamespace = "namespace"
	byOwner     = "owner"  // the UID of each owner
	byOrphan    = "orphan" // the namespace, for objects without a controller
)

// informerFor returns the informer with an id, and makes it if this is the first call.
func (p *Process) informerFor(id cacheID, source cache.ListerWatcher, example runtime.Object) *informer {
	if known := p.caches[id]; known != nil {
		return known
	}
	i := &informer{resource: id.resource, changed: make(chan struct{})}
	store, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: example, Handler: i,
		Indexers: cache.Indexers{byNamespace: cache.MetaNamespaceIndexFunc, byOwner: ownersOf, byOrphan: namespaceIfOrphan},
	})
	i.store, i.controller = store.(cache.Indexer), controller
	p.caches[id] = i
	return i
}

func ownersOf(obj any) (uids []string, _ error) {
	for _, owner := range obj.(metav1.Object).GetOwnerReferences() {
		uids = append(uids, string(owner.UID))
	}
	return uids, nil
}

func namespaceIfOrphan(obj any) ([]string, error) {
	if metav1.GetControllerOfNoCopy(obj.(metav1.Object)) != nil {
		return nil, nil
	}
	return cache.MetaNamespaceIndexFunc(obj)
}

func (i *informer) OnAdd(obj any, _ bool) { i.notify(nil, obj.(metav1.Object)) }

func (i *informer) OnUpdate(before, after any) {
	old, now := before.(metav1.Object), after.(metav1.Object)
	if old.GetUID() != now.GetUID() { // deleted and made anew while the watch was down
		i.notify(old, nil)
		old = nil
	}
	i.notify(old, now)
}

func (i *informer) OnDelete(obj any) {
	if missed, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = missed.Obj
	}
	if old, ok := obj.(metav1.Object); ok {
		i.notify(old, nil)
	}
}

func (i *informer) notify(old, now metav1.Object) {
	for _, handler := range i.handlers {
		handler(old, now)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	close(i.changed)
	i.changed = make(chan struct{})
}

// reach waits until the copy includes a revision.
func (i *informer) reach(ctx context.Context, revision int64) {
	for ctx.Err() == nil {
		i.mu.Lock()
		changed := i.changed
		i.mu.Unlock()
		if parseRevision(i.store.LastStoreSyncResourceVersion()) >= revision {
			return
		}
		select {
		case <-changed:
		case <-time.After(100 * time.Millisecond): // a bookmark moves the copy on without a change
		case <-ctx.Done():
		}
	}
}

// Revision returns the revision of the write that made this version of an object.
func Revision(obj metav1.Object) int64 { return parseRevision(obj.GetResourceVersion()) }

func parseRevision(resourceVersion string) int64 {
	revision, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return revision
}
