// Package loop is the control loop, written once: observe, decide, act.
//
// A loop watches objects through caches. A change puts a key into a queue, and a worker calls reconcile with that key.
// reconcile is not told what changed. It compares what is with what should be, so a missed event or a restart does no
// harm, and ten changes in a row may cost one call. No two workers ever have the same key.
//
// The controllers, the scheduler and the kubelet all run on it. Its counterparts are the informer and work queue code
// that each of Kubernetes' controllers repeats, and controller-runtime. Leader election is in internal/leader.
package loop

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/timing"
)

// A Key names an object to reconcile. The object need not exist any longer.
type Key struct {
	Namespace, Name string
	Resource        schema.GroupVersionResource // set only by loops that handle several kinds
}

// KeyOf returns an object's key.
func KeyOf(obj metav1.Object) Key { return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()} }

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// A Loop is one controller's queue, and its means to act.
type Loop struct {
	*Process
	Name     string
	Client   kubernetes.Interface // writes under the loop's name
	Metadata metadata.Interface   // the same, for any kind
	Events   record.EventRecorder
	Workers  int // how many keys are reconciled at once

	reconcile   func(context.Context, Key) error
	queue       workqueue.TypedRateLimitingInterface[Key]
	broadcaster record.EventBroadcaster
	version     func(Key) int64 // the revision of the object that a key names, if For was called

	mu     sync.Mutex
	causes map[Key][]int64 // the revisions that have woken each queued key
}

// NewLoop adds a loop to the process. Its name is the source of its Events and the actor in its cause records.
// An error from reconcile means "try again", after 5 ms at first and at most 30 s.
func (p *Process) NewLoop(name string, reconcile func(context.Context, Key) error) *Loop {
	l := &Loop{
		Process:   p,
		Name:      name,
		Workers:   8,
		reconcile: reconcile,
		causes:    map[Key][]int64{},
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[Key](5*time.Millisecond, 30*time.Second)),
		broadcaster: record.NewBroadcaster(),
	}
	l.Client, l.Metadata = p.clients(name)
	l.Events = l.broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: name, Host: p.Host})
	p.loops = append(p.loops, l)
	return l
}

// Wake queues a key. revision is the write that makes it worth a look, or 0 if the news did not come from the API.
func (l *Loop) Wake(key Key, revision int64) {
	l.remember(key, revision)
	l.queue.Add(key)
}

// WakeAfter queues a key later, for what depends on the time alone.
func (l *Loop) WakeAfter(key Key, wait time.Duration) { l.queue.AddAfter(key, wait) }

// TooEarly reports whether a wait that began at some time is still going on, and if so queues the key for its end.
func (l *Loop) TooEarly(key Key, began time.Time, wait timing.Wait) bool {
	now := time.Now()
	left := l.Clock().Deadline(began, wait, now).Sub(now)
	if left > 0 {
		l.WakeAfter(key, max(left, 50*time.Millisecond)) // while the cluster is paused, what is left does not shrink
	}
	return left > 0
}

func (l *Loop) run(ctx context.Context) {
	context.AfterFunc(ctx, l.queue.ShutDown)
	allQueues.Store(l, nil)
	defer allQueues.Delete(l)
	var turns sync.WaitGroup
	defer turns.Wait()
	workers := make(chan struct{}, l.Workers)
	for ctx.Err() == nil {
		workers <- struct{}{}
		key, stopped := l.queue.Get()
		if stopped {
			return
		}
		turns.Go(func() {
			defer l.queue.Done(key)
			turn := l.takeTurn(ctx, key)
			<-workers
			// The caches lag behind the API server. A ReplicaSet that has just made three pods would still see
			// none, and make three more. So the key is not handed out again until the caches show what it did.
			turn.awaitOwnWrites(ctx)
		})
	}
}

func (l *Loop) takeTurn(ctx context.Context, key Key) *turn {
	t, began := &turn{loop: l, causes: l.takeCauses(key)}, time.Now()
	err := l.reconcile(context.WithValue(ctx, turnKey{}, t), key)
	l.countTurn(began, err)
	switch {
	case err == nil:
		l.queue.Forget(key)
	case ctx.Err() == nil:
		l.Log.Tell(l.Name, "will try %s again: %v", key, err)
		l.remember(key, t.causes...)
		l.queue.AddRateLimited(key)
	}
	return t
}

// remember notes why a key is queued. Of a long burst it keeps the first causes and the last.
func (l *Loop) remember(key Key, revisions ...int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, revision := range revisions {
		if known := l.causes[key]; revision != 0 && !slices.Contains(known, revision) {
			l.causes[key] = append(known[:min(len(known), cause.MaxCauses-1)], revision)
		}
	}
}

// takeCauses returns what woke a key. If that was a timer or the runtime, the cause is the object as it stands.
func (l *Loop) takeCauses(key Key) []int64 {
	l.mu.Lock()
	causes := l.causes[key]
	delete(l.causes, key)
	l.mu.Unlock()
	if causes == nil && l.version != nil {
		if revision := l.version(key); revision != 0 {
			return []int64{revision}
		}
	}
	return causes
}
