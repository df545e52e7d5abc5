package loop

import (
	"cmp"
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/inside"
	"github.com/orrery-k8s/orrery/internal/timing"
)

// The API server holds and records a loop's writes without its help. What a loop does in other ways, it has to tell.

// serverPatience is how long a paused component waits for an API server that has gone, before it carries on alone.
// That is enough for a restart.
const serverPatience = 15 * time.Second

// gateCopy is what a process last heard of the gate.
type gateCopy struct {
	known chan struct{} // closed once it has been told the state, or that there is no gate

	mu    sync.Mutex
	state inside.Gate
	lost  time.Time // when the connection broke; zero while it stands
}

// followGate keeps the copy current.
func (p *Process) followGate(ctx context.Context) {
	heard := sync.OnceFunc(func() { close(p.gate.known) })
	for ctx.Err() == nil {
		err := inside.ClientOf(p.client).WatchGate(ctx, func(state inside.Gate) {
			p.gate.mu.Lock()
			defer p.gate.mu.Unlock()
			p.gate.state, p.gate.lost = state, time.Time{}
			heard()
		})
		p.gate.mu.Lock()
		p.gate.lost = cmp.Or(p.gate.lost, time.Now())
		p.gate.mu.Unlock()
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) { // a real Kubernetes
			heard()
			return
		}
		timing.Sleep(ctx, 200*time.Millisecond)
	}
}

// Clock returns the clock for deadlines, which stands still while the cluster is paused.
func (p *Process) Clock() timing.Clock {
	state, _ := p.lastHeard()
	return timing.Clock{Speed: p.Speed, PausedBetween: state.PausedBetween}
}

func (p *Process) lastHeard() (state inside.Gate, lost time.Time) {
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	return p.gate.state, p.gate.lost
}

// UnlessHung returns a context for a request that must not hang for ever. It ends after a few seconds, unless the
// request may be waiting at the gate.
func (p *Process) UnlessHung(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for timing.Sleep(ctx, 3*time.Second) {
			if state, _ := p.lastHeard(); !state.Paused {
				cancel()
			}
		}
	}()
	return ctx, cancel
}

// Call makes something that is no write into a step: it waits for the gate, runs do, and records how that went.
// If ctx ends while it waits, do is not run.
func (l *Loop) Call(ctx context.Context, call inside.Call, do func() error) error {
	for {
		state, lost := l.lastHeard()
		if !state.Armed() || !lost.IsZero() && time.Since(lost) > serverPatience {
			break
		}
		if granted, err := inside.ClientOf(l.Client).Ask(ctx, call); err == nil {
			call = granted
			break
		}
		if !timing.Sleep(ctx, 200*time.Millisecond) {
			return ctx.Err()
		}
	}
	err := do()
	if err != nil {
		call.Error = err.Error()
	}
	l.Note(ctx, call)
	return err
}

// Note puts something that a turn did into the log and the journal. What the turn does next follows from it.
func (l *Loop) Note(ctx context.Context, call inside.Call) {
	t := ctx.Value(turnKey{}).(*turn)
	record := cause.Record{Verb: call.Verb, Part: call.Part, Namespace: call.Namespace, Name: call.Name, Error: call.Error}
	record.Kind = cmp.Or(call.Kind, "Pod")
	t.tell(ctx, record.Action(""), call.Error)
	if _, lost := l.lastHeard(); !lost.IsZero() && call.Step == 0 {
		return
	}
	// A kubelet whose cable was cut does not wait that long: its next heartbeat fails, and it drops the connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), serverPatience)
	defer cancel()
	if revision, err := inside.ClientOf(l.Client).Record(ctx, call); err == nil {
		t.follow(revision)
	}
}
