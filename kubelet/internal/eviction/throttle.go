package eviction

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A throttle spaces measurements out by how long they take, so that a pod with a million files costs little CPU.
type throttle struct {
	last time.Time
	took time.Duration
}

// due aims at half a percent of a CPU. It takes more rather than wait for over ten seconds.
func (t *throttle) due(now time.Time) bool {
	return t.dueUrgently(now) && now.Sub(t.last) >= min(200*t.took, 10*time.Second)
}

// dueUrgently allows a tenth of a CPU.
func (t *throttle) dueUrgently(now time.Time) bool { return now.Sub(t.last) >= 10*t.took }

func (t *throttle) measure(ctx context.Context, node Node, name corev1.ResourceName, pods []*corev1.Pod, now time.Time) []Pod {
	began := time.Now()
	measured := node.Measure(ctx, name, pods)
	t.last, t.took = now, time.Since(began)
	return measured
}
