package apiserver

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/orrery-k8s/orrery/apiserver/internal/admission"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/registry"
	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/pki"
)

// createSystemObjects creates what every cluster has, as far as it is missing.
func (s *server) createSystemObjects(ctx context.Context) (err error) {
	create := func(kind *kinds.Kind, obj kinds.Object) {
		if s.registry.Cache.Get(kind, obj.GetNamespace(), obj.GetName()) != nil {
			return
		}
		if _, failure := s.registry.Create(ctx, ownRequest(kind, obj), obj); failure != nil && !apierrors.IsAlreadyExists(failure) {
			err = failure
		}
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		create(kinds.Namespace, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, name := range slices.Sorted(maps.Keys(kinds.SystemPriorities)) {
		create(kinds.PriorityClass,
			&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: kinds.SystemPriorities[name]})
	}
	create(kinds.Service, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: "kubernetes", Labels: map[string]string{"component": "apiserver", "provider": "kubernetes"},
		},
		Spec: corev1.ServiceSpec{
			ClusterIP: admission.ServiceRange.Addr().Next().String(),
			Ports:     []corev1.ServicePort{{Name: "https", Port: 443, TargetPort: intstr.FromInt32(6443)}},
		},
	})
	return err
}

// ownRequest is a write that the server makes by itself.
func ownRequest(kind *kinds.Kind, obj kinds.Object) *registry.Request {
	return &registry.Request{
		Kind: kind, Subresource: kind.Subresource(""), Namespace: obj.GetNamespace(), Name: obj.GetName(), User: pki.Admin, Admin: true,
		Record: cause.Record{Actor: "apiserver", User: "system:apiserver", Why: cause.Why{Reason: cause.Because("every cluster has it")}},
	}
}
