package loop

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/orrery-k8s/orrery/internal/cause"
)

// A turn is one call of reconcile. It travels in the context, down to the HTTP requests that the call makes.
type turn struct {
	loop   *Loop
	causes []int64

	mu    sync.Mutex
	wrote map[string]int64 // the last revision written to each resource
}

type (
	turnKey   struct{}
	reasonKey struct{}
)

// Because gives the reason for whatever is done with the context that it returns. The sentence goes into the log,
// and into the cause record of each write.
func Because(ctx context.Context, format string, args ...any) context.Context {
	return context.WithValue(ctx, reasonKey{}, fmt.Sprintf(format, args...))
}

// Tell logs something that a turn did other than through the API, with its reason.
func Tell(ctx context.Context, format string, args ...any) {
	ctx.Value(turnKey{}).(*turn).tell(ctx, fmt.Sprintf(format, args...))
}

func (t *turn) tell(ctx context.Context, action string) {
	if reason := reasonOf(ctx); reason != "" {
		action += ": " + reason
	}
	t.loop.Log.Tell(t.loop.Name, "%s", action)
}

func reasonOf(ctx context.Context) string {
	reason, _ := ctx.Value(reasonKey{}).(string)
	return reason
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
	cause.Why{Causes: t.causes, Reason: reasonOf(ctx)}.Send(request.Header)
	response, err := e.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if receipt, stored := cause.ReceiptOf(response.Header); stored {
		t.note(receipt)
		t.tell(ctx, receipt.Action)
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
