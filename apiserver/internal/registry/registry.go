// Package registry is what happens to a write between HTTP and etcd: default, admit, validate, store.
//
// There is no lock anywhere in it. A write reads the object, works out the new one, and stores that only if the
// object is still as it was read. Kubernetes' counterpart is the generic registry of k8s.io/apiserver.
// Left out: field ownership, and so server-side apply.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/story"
	"github.com/orrery-k8s/orrery/store"
)

// maxObjectBytes is etcd's limit of 1.5 MiB for a transaction, less room for the key and the cause.
const maxObjectBytes = 1536<<10 - 16<<10

// A Registry writes objects.
type Registry struct {
	Store *store.Store
	Cache *cache.Cache
	Log   story.Log
}

// A Request is one client's write to one object.
type Request struct {
	Kind            *kinds.Kind
	Subresource     *kinds.Subresource
	Namespace, Name string
	DryRun          bool
	Record          cause.Record // who asks, and why; the registry adds what was done

	Receipt *cause.Receipt // set once something has been stored
}

// Create stores a new object.
func (r *Registry) Create(ctx context.Context, req *Request, sent kinds.Object) (*cache.Item, error) {
	if sent.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}
	if err := r.Cache.CatchUp(ctx); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		obj, generated := sent, sent.GetName() == "" && sent.GetGenerateName() != ""
		if generated {
			obj = kinds.Copy(sent)
			obj.SetName(generateName(sent.GetGenerateName()))
		}
		req.Kind.PrepareForCreate(obj, time.Now())
		if err := r.admit(req.Kind, obj); err != nil {
			return nil, err
		}
		if err := req.Kind.Validate(obj, nil); err != nil {
			return nil, err
		}
		item, err := r.commit(ctx, req, "created", nil, obj)
		if !errors.Is(err, store.ErrConflict) {
			return item, err
		}
		if !generated || attempt == 8 {
			return nil, apierrors.NewAlreadyExists(req.Kind.GroupResource(), obj.GetName())
		}
	}
}

// generateName adds five random characters, within the 63 that a host name may have.
func generateName(prefix string) string { return prefix[:min(len(prefix), 58)] + rand.String(5) }

// Update replaces an object with what edit makes of it. edit is given the object as the subresource shows it, and is
// called again if another write comes in between. A client that names a resourceVersion gets a 409 instead.
func (r *Registry) Update(ctx context.Context, req *Request, edit func(kinds.Object) (kinds.Object, error)) (*cache.Item, error) {
	return r.rewrite(ctx, req, func(old kinds.Object) (kinds.Object, string, error) {
		sent, err := edit(req.Subresource.View(old))
		if err != nil {
			return nil, "", err
		}
		if version := sent.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
			return nil, "", conflict(req, "the object has been modified; please apply your changes to the latest version and try again")
		}
		if uid := sent.GetUID(); uid != "" && uid != old.GetUID() {
			return nil, "", conflict(req, "Precondition failed: UID in precondition: %s, UID in object meta: %s", uid, old.GetUID())
		}
		obj, err := req.Kind.Merge(req.Subresource, old, sent)
		return obj, req.Subresource.Did, err
	})
}

// rewrite is read, change, compare-and-swap, until no other write gets in between. change also names what it did.
func (r *Registry) rewrite(ctx context.Context, req *Request, change func(old kinds.Object) (kinds.Object, string, error)) (*cache.Item, error) {
	for {
		if err := r.Cache.CatchUp(ctx); err != nil {
			return nil, err
		}
		old := r.Cache.Get(req.Kind, req.Namespace, req.Name)
		if old == nil {
			return nil, apierrors.NewNotFound(req.Kind.GroupResource(), req.Name)
		}
		obj, verb, err := change(old.Object)
		if err != nil {
			return nil, err
		}
		if equality.Semantic.DeepEqual(obj, old.Object) {
			return old, nil // no new revision, so no watcher wakes
		}
		if item, err := r.commit(ctx, req, verb, old, obj); !errors.Is(err, store.ErrConflict) {
			return item, err
		}
	}
}

// commit is the one place where the cluster's state changes. It replaces old, which is nil for a new object, with
// obj. If obj is being deleted and nothing keeps it any longer, it removes the object instead.
func (r *Registry) commit(ctx context.Context, req *Request, verb string, old *cache.Item, obj kinds.Object) (*cache.Item, error) {
	write := store.Write{Key: req.Kind.Key(obj.GetNamespace(), obj.GetName())}
	if old != nil {
		write.IfRevision = old.Revision
	}
	obj.SetResourceVersion("")
	var err error
	if req.Kind.Removable(obj) {
		verb = "deleted"
	} else if write.Value, err = json.Marshal(obj); err != nil {
		return nil, err
	}
	if len(write.Value) > maxObjectBytes {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("an object may have %d bytes as JSON", maxObjectBytes))
	}
	if req.DryRun {
		if old == nil && r.Cache.Get(req.Kind, obj.GetNamespace(), obj.GetName()) != nil {
			return nil, store.ErrConflict
		}
		return cache.NewItem(obj, write.IfRevision), nil
	}

	record := req.Record
	record.Time, record.Verb, record.Subresource = time.Now().UTC(), verb, req.Subresource.Name
	record.Kind, record.Namespace, record.Name, record.UID = req.Kind.Kind, obj.GetNamespace(), obj.GetName(), string(obj.GetUID())
	if write.Cause, err = json.Marshal(record); err != nil {
		return nil, err
	}
	revision, err := r.Store.Commit(ctx, write)
	if err != nil {
		return nil, err
	}
	req.Receipt = &cause.Receipt{Revision: revision, Key: write.Key, Action: record.Action()}
	if req.Kind != kinds.Lease && req.Kind != kinds.Event {
		r.Log.Tell(record.Actor, "%s, stored as revision %d", record.Action(), revision)
	}
	return cache.NewItem(obj, revision), nil
}

func conflict(req *Request, format string, args ...any) error {
	return apierrors.NewConflict(req.Kind.GroupResource(), req.Name, fmt.Errorf(format, args...))
}
