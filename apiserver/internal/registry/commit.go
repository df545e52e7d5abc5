package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/diff"
	"github.com/orrery-k8s/orrery/apiserver/internal/gate"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/inside"
	"github.com/orrery-k8s/orrery/internal/pki"
	"github.com/orrery-k8s/orrery/store"
)

// maxObjectBytes is etcd's limit of 1.5 MiB for a transaction, less room for the key and the cause.
const maxObjectBytes = 1536<<10 - 16<<10

// An attempt is one write from its first try to its last. It waits at the gate once, however often it is tried.
type attempt struct {
	*Registry
	*Request
	gated   bool
	step    int // if a step released it
	outcome inside.Step
}

// commit is the one place where the cluster's state changes. It replaces old, which is nil for a new object, with
// obj. If obj is being deleted and nothing keeps it any longer, it removes the object instead.
func (a *attempt) commit(ctx context.Context, verb cause.Verb, old *cache.Item, obj kinds.Object) (item *cache.Item, err error) {
	write := store.Write{Key: a.Kind.Key(obj.GetNamespace(), obj.GetName())}
	if old != nil {
		write.IfRevision = old.Revision
	} else if a.Cache.Get(a.Kind, obj.GetNamespace(), obj.GetName()) != nil {
		return nil, store.ErrConflict
	}
	obj.SetResourceVersion("")
	if a.Kind.Removable(obj) {
		verb = cause.Deleted
	} else if write.Value, err = json.Marshal(obj); err != nil {
		return nil, err
	}
	if len(write.Value) > maxObjectBytes {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("an object may have %d bytes as JSON", maxObjectBytes))
	}
	// A year outside 0 to 9999 can be read, with a time zone, and written, but not read again.
	oddYear := bytes.Contains(write.Value, []byte(`"10000-`)) || bytes.Contains(write.Value, []byte(`"-0001-`))
	if oddYear && json.Unmarshal(write.Value, a.Kind.New()) != nil {
		return nil, apierrors.NewBadRequest("the object has a time that is out of range in UTC")
	}
	if a.DryRun {
		return cache.NewItem(obj, write.IfRevision), nil
	}

	record := About(a.Record, a.Kind, obj)
	record.Verb, record.Subresource = verb, a.Subresource.Name
	if err := a.hold(ctx, record, obj); err != nil {
		return nil, err
	}
	if record, err = a.Registry.Commit(ctx, write, record); err != nil {
		return nil, err
	}
	a.Receipt = &cause.Receipt{Revision: record.Revision, Key: write.Key, Action: record.Action("")}
	if a.step != 0 {
		a.outcome = a.describe(record, write, old, obj)
	}
	return cache.NewItem(obj, record.Revision), nil
}

// Commit stores a write together with its record, and returns the record with its time and revision.
func (r *Registry) Commit(ctx context.Context, write store.Write, record cause.Record) (_ cause.Record, err error) {
	record.Time = time.Now().UTC()
	if write.Cause, err = json.Marshal(record); err != nil {
		return record, err
	}
	if record.Revision, err = r.Store.Commit(ctx, write); err == nil && record.Part == "" && !cause.Routine(record.Kind) {
		r.Log.Tell(record.Actor, "%s, stored as revision %d", record.Action(""), record.Revision)
	}
	return record, err
}

// About returns a record with the object that it is about filled in.
func About(record cause.Record, kind *kinds.Kind, obj kinds.Object) cause.Record {
	record.Kind, record.Namespace, record.Name, record.UID = kind.Kind, obj.GetNamespace(), obj.GetName(), string(obj.GetUID())
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		record.Owner = cause.Clip(string(owner.UID))
	}
	return record
}

// heartbeat reports whether a write only says "I am here". Those pass the gate, so that a pause kills no node.
func heartbeat(record cause.Record) bool {
	return record.Kind == kinds.Node.Kind && record.User == pki.NodePrefix+record.Name &&
		(record.Verb == cause.Created || record.Verb == cause.Reported)
}

func (a *attempt) hold(ctx context.Context, record cause.Record, obj kinds.Object) (err error) {
	if a.gated || !a.Gate.Armed() || cause.Routine(record.Kind) || heartbeat(record) {
		return nil
	}
	record.Time = time.Now().UTC()
	a.gated, a.outcome.Record = true, record
	a.step, err = a.Gate.Hold(ctx, gate.Action{Record: record, Request: a.Line, APIVerb: a.Verb, Labels: obj.GetLabels(), Admin: a.Admin})
	return err
}

func (a *attempt) describe(record cause.Record, write store.Write, old *cache.Item, obj kinds.Object) inside.Step {
	var before kinds.Object
	if old != nil {
		before = old.Object
	}
	if write.Value == nil {
		return inside.Step{Record: record, Key: write.Key, Woke: a.Woken(a.Kind, before, nil)}
	}
	return inside.Step{Record: record, Key: write.Key, Woke: a.Woken(a.Kind, before, obj), Changes: diff.Between(before, obj)}
}

// finish tells whoever stepped the write how it ended.
func (a *attempt) finish(err error) {
	if a.step == 0 {
		return
	}
	if status, refused := errors.AsType[*apierrors.StatusError](err); refused {
		a.outcome.Error = fmt.Sprint(status.ErrStatus.Code, " ", Summary(&status.ErrStatus))
	} else if a.outcome.Revision == 0 {
		a.outcome.Error = cmp.Or(err, errors.New("someone else has made that change since")).Error()
	}
	a.Gate.Finish(a.step, a.outcome)
}
