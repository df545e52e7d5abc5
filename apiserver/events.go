package apiserver

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/registry"
	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/pki"
)

// eventLifetime is how long an Event is kept after its last write, leaving out any pause.
const eventLifetime = time.Hour

// expireEvents is why "kubectl describe" of an old pod shows no Events. Kubernetes has etcd do it, with a lease on each key.
func (s *server) expireEvents(ctx context.Context, now time.Time) error {
	gate, _ := s.gate.State()
	old, _ := s.cache.List(kinds.Event, func(event kinds.Object) bool {
		written := lastWritten(event)
		return event.GetDeletionTimestamp() == nil && now.Sub(written)-gate.PausedBetween(written, now) > eventLifetime
	})
	for _, item := range old {
		request := &registry.Request{
			Kind: kinds.Event, Subresource: kinds.Event.Subresource(""), Namespace: item.Object.GetNamespace(), Name: item.Object.GetName(),
			User: pki.Admin, Record: cause.Record{Actor: "apiserver", User: "system:apiserver"},
		}
		_, err := s.registry.Delete(ctx, request, metav1.NewRVDeletionPrecondition(item.Object.GetResourceVersion()))
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// lastWritten goes by the times that the server has set, and not by those that the Event claims.
func lastWritten(obj kinds.Object) time.Time {
	last := obj.GetCreationTimestamp().Time
	for _, entry := range obj.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
