package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/gate"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/inside"
	"github.com/orrery-k8s/orrery/internal/story"
	"github.com/orrery-k8s/orrery/store"
)

// forgetful stores objects without their cause records.
type forgetful struct{ *store.Store }

func (f forgetful) Commit(ctx context.Context, w store.Write) (int64, error) {
	w.Cause = nil
	return f.Store.Commit(ctx, w)
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func newRegistry(b *testing.B) (*Registry, *store.Store) {
	dir, err := os.MkdirTemp("", "etcd")
	check(b, err)
	s, err := store.Open(b.Context(), store.Options{Dir: dir})
	check(b, err)
	r := &Registry{Store: s, Log: story.New(nil)}
	r.Cache, err = cache.Load(b.Context(), s, r.Log)
	check(b, err)
	r.Gate, err = gate.Load(b.Context(), s)
	check(b, err)
	var following sync.WaitGroup
	following.Go(func() { _ = r.Cache.Follow(b.Context()) })
	b.Cleanup(func() { following.Wait(); s.Close(); _ = os.RemoveAll(dir) })
	_, err = r.Create(b.Context(), &Request{Kind: kinds.Namespace, Subresource: kinds.Namespace.Subresource("")},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}})
	check(b, err)
	return r, s
}

// BenchmarkWrite creates ConfigMaps of 1 KiB, with fsync and without HTTP, which would only dilute the differences.
func BenchmarkWrite(b *testing.B) {
	record := cause.Record{Actor: "replicaset-controller", User: "system:kube-controller-manager", Why: cause.Why{
		Causes: []int64{1234, 1235}, Reason: cause.Because("wants 3 pods, has 0"),
	}}
	for _, clients := range []int{1, 16} {
		for _, variant := range []string{"unrecorded", "recorded", "breakpoint"} {
			b.Run(fmt.Sprintf("clients=%d/write=%s", clients, variant), func(b *testing.B) {
				r, s := newRegistry(b)
				switch variant {
				case "unrecorded":
					r.Store = forgetful{s}
				case "breakpoint": // that never matches
					_, err := r.Gate.AddBreakpoint(b.Context(), inside.Breakpoint{Verb: "bind"})
					check(b, err)
				}
				var next atomic.Int64
				var group sync.WaitGroup
				b.ResetTimer()
				for range clients {
					group.Go(func() {
						for n := next.Add(1); n <= int64(b.N); n = next.Add(1) {
							_, err := r.Create(b.Context(), &Request{Kind: kinds.ConfigMap, Subresource: kinds.ConfigMap.Subresource(""), Record: record}, &corev1.ConfigMap{
								ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("c", n)}, Data: map[string]string{"k": strings.Repeat("v", 1024)},
							})
							if err != nil {
								b.Error(err)
							}
						}
					})
				}
				group.Wait()
			})
		}
	}
}

// BenchmarkIdleGate is all that the gate adds to a write while nobody is stepping.
func BenchmarkIdleGate(b *testing.B) {
	r, _ := newRegistry(b)
	a := &attempt{Registry: r, Request: &Request{}}
	for b.Loop() {
		check(b, a.hold(b.Context(), cause.Record{}, nil))
	}
}

// BenchmarkEncodeRecord is the part of recording that the "unrecorded" writes above still pay.
func BenchmarkEncodeRecord(b *testing.B) {
	for b.Loop() {
		_, err := json.Marshal(cause.Record{Actor: "replicaset-controller", Why: cause.Why{Causes: []int64{1234}, Reason: cause.Because("wants 3 pods, has 0")}})
		check(b, err)
	}
}
