package loop

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
)

// A Resource is a kind that the API server serves.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// IsEvent reports whether its objects are Events. They are many and own nothing, so no controller keeps a copy of them.
func (r Resource) IsEvent() bool {
	return r.Kind == "Event" && (r.Group == "" || r.Group == "events.k8s.io")
}

// Definitions is the resource whose objects add others.
var Definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// Metadata is what every object has, whatever its kind.
type Metadata = *metav1.PartialObjectMetadata

// Everything is a cache of the metadata of all objects but Events. It follows custom kinds as they come and go.
type Everything struct {
	*Loop
	handlers []func(resource Resource, old, now Metadata, revision int64)
	onKind   []func(Resource)

	mu             sync.Mutex
	caches         map[Resource]Cache[Metadata] // replaced, never changed
	stops          map[Resource]context.CancelFunc
	events         []Resource
	changes, known int // how many changes of definitions there have been, and how many of them the caches follow
}

// Everything asks the API server for its kinds, until it answers.
func (p *Process) Everything(ctx context.Context) (*Everything, error) {
	e := &Everything{caches: map[Resource]Cache[Metadata]{}, stops: map[Resource]context.CancelFunc{}}
	e.Loop = p.NewLoop("discovery", func(context.Context, Key) error { return e.followCustomKinds(ctx) })
	var resources []Resource
	err := p.Insist(ctx, "discover the kinds", func() (err error) {
		resources, err = p.discover()
		return err
	})
	for _, resource := range resources {
		if resource.IsEvent() {
			e.events = append(e.events, resource)
		} else if builtIn(resource) {
			e.caches[resource] = e.tell(resource, p.MetadataOf(resource.GroupVersionResource))
		}
	}
	p.MetadataOf(Definitions).OnChange(func(_, _ Metadata, revision int64) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.changes++
		e.Wake(Key{Name: "the kinds"}, revision)
	})
	return e, err
}

func builtIn(r Resource) bool {
	return r.GroupVersionResource == Definitions || scheme.Scheme.Recognizes(r.GroupVersion().WithKind(r.Kind))
}

// discover returns the kinds that can be listed, watched and deleted, each in one version.
func (p *Process) discover() (resources []Resource, err error) {
	lists, err := p.client.Discovery().ServerPreferredResources()
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch", "delete"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // client-go has parsed it before
		for _, resource := range list.APIResources {
			resources = append(resources, Resource{version.WithResource(resource.Name), resource.Kind, resource.Namespaced})
		}
	}
	return resources, err
}

func (e *Everything) followCustomKinds(ctx context.Context) error {
	e.mu.Lock()
	changes, caches := e.changes, maps.Clone(e.caches)
	e.mu.Unlock()
	served, err := e.discover()
	if err != nil {
		return err
	}
	gone := map[Resource]Cache[Metadata]{}
	for resource, stop := range e.stops {
		if !slices.Contains(served, resource) {
			stop()
			gone[resource] = caches[resource]
			delete(e.stops, resource)
			delete(caches, resource)
		}
	}
	added := slices.DeleteFunc(served, func(r Resource) bool { return r.IsEvent() || caches[r].informer != nil })
	for _, resource := range added {
		where := resource.GroupVersionResource
		caches[resource] = e.tell(resource, Cache[Metadata]{newInformer(where, e.metadataSource(where), &metav1.PartialObjectMetadata{})})
	}
	e.mu.Lock()
	e.caches, e.known = caches, changes
	e.mu.Unlock()
	for _, resource := range added {
		running, stop := context.WithCancel(ctx)
		e.stops[resource] = stop
		go caches[resource].informer.reflector.RunWithContext(running)
		for _, handler := range e.onKind {
			handler(resource)
		}
	}
	for _, cache := range gone { // whose watch may not have told of the last deletions
		for _, obj := range cache.All() {
			cache.informer.notify(obj, nil)
		}
	}
	return nil
}

func (e *Everything) tell(resource Resource, cache Cache[Metadata]) Cache[Metadata] {
	cache.OnChange(func(old, now Metadata, revision int64) {
		for _, handler := range e.handlers {
			handler(resource, old, now, revision)
		}
	})
	return cache
}

// OnChange is that of a Cache, for every kind.
func (e *Everything) OnChange(f func(resource Resource, old, now Metadata, revision int64)) {
	e.handlers = append(e.handlers, f)
}

// OnKind calls f for each custom kind that comes to be served.
func (e *Everything) OnKind(f func(Resource)) { e.onKind = append(e.onKind, f) }

// Caches returns one for each kind. Nobody may change the map.
func (e *Everything) Caches() map[Resource]Cache[Metadata] {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.caches
}

// Resources returns the kinds in order, with Events.
func (e *Everything) Resources() []Resource {
	all := slices.AppendSeq(slices.Clone(e.events), maps.Keys(e.Caches()))
	slices.SortFunc(all, func(a, b Resource) int { return strings.Compare(a.String(), b.String()) })
	return all
}

// Complete fails while the objects of a new kind are still unknown. Ask it before concluding that there are none.
func (e *Everything) Complete() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	complete := e.known == e.changes
	for _, cache := range e.caches {
		filled, _ := cache.informer.has(1)
		complete = complete && filled
	}
	if !complete {
		return errors.New("a custom kind has not been listed yet")
	}
	return nil
}
