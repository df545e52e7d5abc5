package loop

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// An informer keeps a local copy of a resource. client-go's reflector lists and then watches it, lists again whenever
// the watch cannot be resumed, and hands all that it hears to the methods below.
//
// client-go's own informer is the same with a queue in between. Without one, an object is in the copy and its loops
// are woken in the same moment, so that the revision that woke a turn is the one that the turn sees.
type informer struct {
	resource  schema.GroupVersionResource
	reflector *cache.Reflector
	store     cache.Indexer
	handlers  []func(old, now metav1.Object) // either is nil if the object did not or does not exist

	mu       sync.Mutex
	revision int64         // the copy has every change up to this one; 0 until it has been filled
	advanced chan struct{} // closed and replaced when that grows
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
	byNode      = "node"   // for pods
)

// informerFor returns the process's informer with an id, and makes it if this is the first call.
func (p *Process) informerFor(id cacheID, source cache.ListerWatcher, example runtime.Object) *informer {
	if p.caches[id] == nil {
		p.caches[id] = newInformer(id.resource, source, example)
	}
	return p.caches[id]
}

func newInformer(resource schema.GroupVersionResource, source cache.ListerWatcher, example runtime.Object) *informer {
	i := &informer{resource: resource, advanced: make(chan struct{}), store: cache.NewIndexer(cache.MetaNamespaceKeyFunc,
		cache.Indexers{byNamespace: cache.MetaNamespaceIndexFunc, byOwner: ownersOf, byOrphan: namespaceIfOrphan, byNode: nodeOf})}
	// By default it would wait up to a minute between attempts, to spare an API server that has thousands of clients.
	i.reflector = cache.NewReflectorWithOptions(source, example, i, cache.ReflectorOptions{
		Name: resource.Resource, Backoff: &wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 10, Cap: time.Second},
	})
	return i
}

func ownersOf(obj any) (uids []string, _ error) {
	for _, owner := range obj.(metav1.Object).GetOwnerReferences() {
		uids = append(uids, string(owner.UID))
	}
	return uids, nil
}

func nodeOf(obj any) ([]string, error) {
	if pod, ok := obj.(*corev1.Pod); ok {
		return []string{pod.Spec.NodeName}, nil
	}
	return nil, nil
}

func namespaceIfOrphan(obj any) ([]string, error) {
	if metav1.GetControllerOfNoCopy(obj.(metav1.Object)) != nil {
		return nil, nil
	}
	return cache.MetaNamespaceIndexFunc(obj)
}

func (i *informer) Add(obj any) error { return i.Update(obj) }

func (i *informer) Update(obj any) error {
	old, _, _ := i.store.Get(obj)
	err := i.store.Update(obj)
	i.notify(old, obj)
	return cmp.Or(err, i.Bookmark(obj.(metav1.Object).GetResourceVersion()))
}

func (i *informer) Delete(obj any) error {
	err := i.store.Delete(obj)
	i.notify(obj, nil)
	return cmp.Or(err, i.Bookmark(obj.(metav1.Object).GetResourceVersion()))
}

// Replace takes a fresh list, and works out from it what was missed.
func (i *informer) Replace(list []any, resourceVersion string) error {
	before := map[types.UID]any{}
	for _, old := range i.store.List() {
		before[old.(metav1.Object).GetUID()] = old
	}
	gone := maps.Clone(before)
	for _, obj := range list {
		delete(gone, obj.(metav1.Object).GetUID())
	}
	err := i.store.Replace(list, resourceVersion)
	for _, old := range gone {
		i.notify(old, nil)
	}
	for _, obj := range list {
		i.notify(before[obj.(metav1.Object).GetUID()], obj)
	}
	return cmp.Or(err, i.Bookmark(resourceVersion))
}

// Bookmark notes how far the copy has come.
func (i *informer) Bookmark(resourceVersion string) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.revision = parseRevision(resourceVersion)
	close(i.advanced)
	i.advanced = make(chan struct{})
	return nil
}

// Resync is never called: nothing here is looked at again merely because time has passed.
func (i *informer) Resync() error { return nil }

func (i *informer) notify(before, after any) {
	old, _ := before.(metav1.Object)
	now, _ := after.(metav1.Object)
	for _, handler := range i.handlers {
		handler(old, now)
	}
}

// reach waits until the copy includes a revision.
func (i *informer) reach(ctx context.Context, revision int64) {
	for ctx.Err() == nil {
		reached, advanced := i.has(revision)
		if reached {
			return
		}
		select {
		case <-advanced:
		case <-ctx.Done():
		}
	}
}

func (i *informer) has(revision int64) (reached bool, advanced chan struct{}) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.revision >= revision, i.advanced
}

// Revision returns the revision of the write that made this version of an object.
func Revision(obj metav1.Object) int64 { return parseRevision(obj.GetResourceVersion()) }

func parseRevision(resourceVersion string) int64 {
	revision, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return revision
}
