package admission

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// defaultStorageClass gives a class to a claim that names none. A claim with the class "" wants none, and is left alone.
func defaultStorageClass(w *Write, claim *corev1.PersistentVolumeClaim) error {
	if _, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]; !annotated && claim.Spec.StorageClassName == nil {
		claim.Spec.StorageClassName = defaultClass(w, kinds.StorageClass, kinds.DefaultStorageClass)
	}
	return nil
}

func defaultIngressClass(w *Write, ingress *networkingv1.Ingress) error {
	if _, annotated := ingress.Annotations[kinds.IngressClassAnnotation]; !annotated && ingress.Spec.IngressClassName == nil {
		ingress.Spec.IngressClassName = defaultClass(w, kinds.IngressClass, func(class *networkingv1.IngressClass) bool {
			return class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true"
		})
	}
	return nil
}

// defaultClass returns the name of the default class, or nil. Of several it takes the newest, so that a cluster can
// move from one default to the next without a moment in which it has none.
func defaultClass[T kinds.Object](w *Write, kind *kinds.Kind, isDefault func(T) bool) *string {
	classes := slices.DeleteFunc(cache.All[T](w.Cache, kind, ""), func(class T) bool { return !isDefault(class) })
	if len(classes) == 0 {
		return nil
	}
	newest := slices.MinFunc(classes, func(a, b T) int {
		return cmp.Or(b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
	})
	w.say("gave it the class %s", newest.GetName())
	return new(newest.GetName())
}
