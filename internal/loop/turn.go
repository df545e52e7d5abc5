package loop

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/cause"
)

// A turn is one call of reconcile. It travels in the context, down to the HTTP requests that the call makes.
type turn struct {
	loop *Loop

	mu     sync.Mutex
	causes []int64
	wrote  map[string]int64 // the last revision written to each resource
}

type (
	turnKey   struct{}
	reasonKey struct{}
)

// Because gives the reason for whatever is done with the context that it returns. The sentence goes into the log,
// and into the cause record of each write.
func Because(ctx context.Context, format string, args ...any) context.Context {
	return With(ctx, cause.From(1, fmt.Sprintf(format, args...)))
}

// With is Because for a reason that a deciding function has returned.
func With(ctx context.Context, reason cause.Reason) context.Context {
	return context.WithValue(ctx, reasonKey{}, reason)
}

// CausedBy names the write that the rest of the turn answers to, for one that a timer woke.
func CausedBy(ctx context.Context, obj metav1.Object) {
	ctx.Value(turnKey{}).(*turn).follow(Revision(obj))
}

func (t *turn) why(ctx context.Context) cause.Why {
	t.mu.Lock()
	defer t.mu.Unlock()
	reason, _ := ctx.Value(reasonKey{}).(cause.Reason)
	return cause.Why{Causes: t.causes, Reason: reason}
}

// follow makes a revision the cause of the rest of the turn.
func (t *turn) follow(revision int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.causes = []int64{revision}
}

// tell logs an action with its reason, or with its error if it has one.
func (t *turn) tell(ctx context.Context, action, failure string) {
	if remark := cmp.Or(failure, t.why(ctx).Sentence); remark != "" {
		action += ": " + remark
	}
	t.loop.Log.Tell(t.loop.Name, "%s", action)
}

// explainer adds a turn's causes and reason to its writes, and notes what they stored.
type explainer struct{ next http.RoundTripper }

func (e explainer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	t, ok := ctx.Value(turnKey{}).(*turn)
	if !ok || request.Method == http.MethodGet {
		return e.next.RoundTrip(request)
	}
	request = request.Clone(ctx)
	t.why(ctx).Send(request.Header)
	response, err := e.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if receipt, stored := cause.ReceiptOf(response.Header); stored {
		t.note(receipt)
		t.tell(ctx, receipt.Action, "")
	}
	return response, nil
}

func (t *turn) note(receipt cause.Receipt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.wrote == nil {
		t.wrote = map[string]int64{}
	}
	t.wrote[receipt.Resource()] = max(t.wrote[receipt.Resource()], receipt.Revision)
}

func (t *turn) awaitOwnWrites(ctx context.Context) {
	for _, cache := range t.loop.caches {
		if revision, ok := t.wrote[cache.resource.Resource]; ok {
			cache.reach(ctx, revision)
		}
	}
}
