package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/orrery-k8s/orrery/apiserver/internal/admission"
	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/diff"
	"github.com/orrery-k8s/orrery/apiserver/internal/gate"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/ownership"
	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/inside"
	"github.com/orrery-k8s/orrery/internal/pki"
	"github.com/orrery-k8s/orrery/store"
)

// An attempt is one write from its first try to its last. It waits at the gate once, however often it is tried.
type attempt struct {
	*Registry
	*Request
	prepare  func(kinds.Object) // gives a new object what only the server can
	lost     int                // races for something scarce
	admitted admission.Write
	queued   bool

	gated   bool
	step    int // if a step released it
	outcome inside.Step
}

// maxLosses bounds the calls to webhooks that one write can cause.
const maxLosses = 50

// catchUp begins a try. Those who lost a race for something scarce take turns from here on: otherwise a hundred of
// them would try five thousand times. One that calls a webhook takes none, or all the others would wait for that too.
func (a *attempt) catchUp(ctx context.Context) error {
	switch calls := a.Webhooks != nil && len(a.Webhooks.Calls) > 0; {
	case !a.admitted.Scarce || a.queued:
	case !calls:
		a.queue.Lock()
		a.queued, a.gated = true, true
	default:
		if a.lost++; a.lost > maxLosses {
			return conflict(a.Request, "other writes keep coming first while its webhooks are called; please try again")
		}
	}
	return a.Cache.CatchUp(ctx)
}

// try admits, validates and stores the next version of an object. store.ErrConflict asks for another try.
func (a *attempt) try(ctx context.Context, verb cause.Verb, old *cache.Item, obj kinds.Object) (*cache.Item, error) {
	err := a.admit(verb, old, obj)
	if record := a.record(verb, obj); (apierrors.IsForbidden(err) || a.Webhooks != nil && a.Webhooks.Refused) && a.mustWait(record) {
		// A refusal is worth a step too. By the time of that step the policy may have changed.
		return nil, cmp.Or(a.hold(ctx, record, obj), store.ErrConflict)
	}
	switch {
	case err != nil:
		return nil, err
	case old != nil && ownership.Unchanged(old.Object, obj):
		return old, nil // no new revision, so no watcher wakes
	}
	return a.commit(ctx, verb, old, obj)
}

func (a *attempt) admit(verb cause.Verb, old *cache.Item, obj kinds.Object) error {
	a.admitted = admission.Write{Kind: a.Kind, Subresource: a.Subresource, User: a.User, Cache: a.Cache, Explain: a.Gate.Armed()}
	w := &a.admitted
	if w.Verb, w.Access, w.Webhooks = a.Verb, a.Access, a.Webhooks; w.Webhooks != nil {
		w.Webhooks.Outcome = admission.Outcome{}
	}
	if old != nil {
		w.Old = old.Object
	}
	if verb != cause.BeganToDelete {
		w.Object = obj
	}
	err := w.Mutate()
	if a.prepare != nil { // also after a refusal, whose step needs a name
		a.prepare(obj)
	}
	if err == nil {
		err = w.Allocate()
	}
	if err != nil {
		return err
	}
	if w.Object != nil && verb != cause.Bound { // a binding is the one way to change a pod's node
		if err := a.Kind.Validate(w.Object, w.Old); err != nil {
			return err
		}
	}
	if err = w.Validate(); a.Kind.Stored() != a.Kind {
		a.Kind.Stored().Default(obj) // as it will be read again
	}
	return err
}

func (a *attempt) record(verb cause.Verb, obj kinds.Object) cause.Record {
	record := About(a.Record, a.Kind, obj)
	record.Verb, record.Subresource = verb, a.Subresource.Name
	if record.Kind = a.Cache.Kinds().Title(a.Kind); a.Webhooks != nil {
		record.Webhooks = cause.ClipWebhooks(a.Webhooks.Calls)
	}
	return record
}

// heartbeat reports whether a write only says "I am here". Those pass the gate, so that a pause kills no node.
func heartbeat(record cause.Record) bool {
	return record.Kind == kinds.Node.Kind && record.User == pki.NodePrefix+record.Name &&
		(record.Verb == cause.Created || record.Verb == cause.Reported)
}

func (a *attempt) mustWait(record cause.Record) bool {
	return !a.gated && !a.DryRun && a.Gate.Armed() && !cause.Routine(record.Kind) && !heartbeat(record)
}

func (a *attempt) hold(ctx context.Context, record cause.Record, obj kinds.Object) (err error) {
	if !a.mustWait(record) {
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

// finish ends the attempt, and tells whoever stepped it how.
func (a *attempt) finish(err error) {
	if a.queued {
		a.queue.Unlock()
	}
	if a.step == 0 {
		return
	}
	a.outcome.Admission = a.admitted.Verdicts
	if status, refused := errors.AsType[*apierrors.StatusError](err); refused {
		a.outcome.Error = fmt.Sprint(status.ErrStatus.Code, " ", Summary(&status.ErrStatus))
	} else if a.outcome.Revision == 0 {
		a.outcome.Error = cmp.Or(err, errors.New("someone else has made that change since")).Error()
	}
	a.Gate.Finish(a.step, a.outcome)
}
