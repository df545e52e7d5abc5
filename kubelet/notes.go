package kubelet

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orrery-k8s/orrery/internal/loop"
)

// podNotes is the little that neither the API server nor the runtime knows of a pod. Losing it costs a retry at most.
// Only the pod's own turn uses it, apart from interrupt.
type podNotes struct {
	uid     types.UID
	waiting map[string]corev1.ContainerStateWaiting // why a container was not started, by name
	pulls   map[string]pullFailure                  // by image

	interrupt context.CancelFunc
}

type pullFailure struct {
	count   int
	at      time.Time
	message string
}

type notebook struct {
	mu    sync.Mutex
	byPod map[loop.Key]*podNotes
}

// open returns a pod's notes, and a context that ends when the pod is deleted or its grace is cut short.
func (n *notebook) open(ctx context.Context, pod *corev1.Pod) (*podNotes, context.Context) {
	n.mu.Lock()
	defer n.mu.Unlock()
	notes := n.byPod[loop.KeyOf(pod)]
	if notes == nil || notes.uid != pod.UID {
		notes = &podNotes{uid: pod.UID, waiting: map[string]corev1.ContainerStateWaiting{}, pulls: map[string]pullFailure{}}
	}
	if n.byPod == nil {
		n.byPod = map[loop.Key]*podNotes{}
	}
	n.byPod[loop.KeyOf(pod)] = notes
	ctx, notes.interrupt = context.WithCancel(ctx)
	return notes, ctx
}

func (n *notebook) forget(key loop.Key) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.byPod, key)
}

// interruptIfDeleted cuts short a pull or a grace period that a deletion has made pointless.
func (n *notebook) interruptIfDeleted(old, now *corev1.Pod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	notes := n.byPod[loop.KeyOf(old)]
	if notes != nil && (now == nil || !equality.Semantic.DeepEqual(old.DeletionGracePeriodSeconds, now.DeletionGracePeriodSeconds)) {
		notes.interrupt()
	}
}
