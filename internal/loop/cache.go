package loop

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// An Object is a pointer to a value of some kind.
type Object interface {
	comparable
	metav1.Object
	runtime.Object
}

// OlderFirst orders objects by their creation. Timestamps have whole seconds only, so the name decides within one.
func OlderFirst[T metav1.Object](a, b T) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
}

// A Cache is a process's copy of the objects of one kind. It is always a little behind, and reading it costs the
// API server nothing. Its objects are shared: DeepCopy one before changing it.
type Cache[T Object] struct{ informer *informer }

// MetadataOf returns a cache of only the metadata of any resource, for loops that need not know its type.
func (p *Process) MetadataOf(resource schema.GroupVersionResource) Cache[Metadata] {
	id := cacheID{resource: resource, metadataOnly: true}
	return Cache[Metadata]{p.informerFor(id, p.metadataSource(resource), &metav1.PartialObjectMetadata{})}
}

func (p *Process) metadataSource(resource schema.GroupVersionResource) cache.ListerWatcher {
	client := p.metadata.Resource(resource)
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, options)
		},
	}
}

// Get returns the object with a key, or nil.
func (c Cache[T]) Get(key Key) T {
	found, _, _ := c.informer.store.GetByKey(key.String())
	obj, _ := found.(T)
	return obj
}

// All returns every object, in no order.
func (c Cache[T]) All() []T { return typed[T](c.informer.store.List()) }

// In returns the objects of a namespace.
func (c Cache[T]) In(namespace string) []T { return c.indexed(byNamespace, namespace) }

// OwnedBy returns the objects that name an owner.
func (c Cache[T]) OwnedBy(owner types.UID) []T { return c.indexed(byOwner, string(owner)) }

// On returns the pods that are bound to a node.
func (c Cache[T]) On(node string) []T { return c.indexed(byNode, node) }

// Index files each object under some values, and returns the function that looks one up. Make it before Run.
func (c Cache[T]) Index(name string, valuesOf func(T) []string) func(value string) []T {
	_ = c.informer.store.AddIndexers(cache.Indexers{ // fails if another loop has made it already
		name: func(obj any) ([]string, error) { return valuesOf(obj.(T)), nil },
	})
	return func(value string) []T { return c.indexed(name, value) }
}

func (c Cache[T]) indexed(index, value string) []T {
	found, _ := c.informer.store.ByIndex(index, value) // fails only for an unknown index
	return typed[T](found)
}

func typed[T Object](found []any) []T {
	objects := make([]T, len(found))
	for i, obj := range found {
		objects[i] = obj.(T)
	}
	return objects
}

// OnChange calls f after each change, with nil for an object that did not or does not exist, and with the change's
// revision. f must be quick, since the cache waits for it.
func (c Cache[T]) OnChange(f func(old, now T, revision int64)) {
	c.informer.handlers = append(c.informer.handlers, func(before, after metav1.Object) {
		old, _ := before.(T)
		now, _ := after.(T)
		f(old, now, Revision(cmp.Or(now, old)))
	})
}

// For makes a loop reconcile each object of a cache whenever it changes.
func For[T Object](l *Loop, objects Cache[T]) {
	objects.OnChange(func(old, now T, revision int64) { l.Wake(KeyOf(cmp.Or(now, old)), revision) })
	l.version = func(key Key) int64 {
		if obj := objects.Get(key); obj != *new(T) {
			return Revision(obj)
		}
		return 0
	}
}
