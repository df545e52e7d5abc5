package apiserver

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/registry"
	"github.com/orrery-k8s/orrery/internal/pki"
)

func TestEventsExpire(t *testing.T) {
	s, _ := serverFor(t, "recorded")
	request := &registry.Request{Kind: kinds.Event, Subresource: kinds.Event.Subresource(""), User: pki.Admin, Manager: "test"}
	_, err := s.registry.Create(t.Context(), request, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}, LastTimestamp: metav1.NewTime(time.Now().AddDate(1, 0, 0)),
	})
	must(t, err)
	keptAfter := func(wait time.Duration) bool {
		must(t, s.cache.CatchUp(t.Context()))
		must(t, s.expireEvents(t.Context(), time.Now().Add(wait)))
		must(t, s.cache.CatchUp(t.Context()))
		return s.cache.Get(kinds.Event, "default", "a") != nil
	}
	if !keptAfter(59 * time.Minute) {
		t.Fatal("it went within the hour")
	}
	_, err = s.gate.Pause(t.Context())
	must(t, err)
	if !keptAfter(5 * time.Hour) {
		t.Fatal("it went during a pause")
	}
	_, err = s.gate.Resume(t.Context())
	must(t, err)
	if keptAfter(61 * time.Minute) {
		t.Fatal("it is still there")
	}
}
