package kinds

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/orrery-k8s/orrery/internal/cause"
)

// A Subresource is a narrow window on an object, with a URL of its own. It lets each party write its own part and
// no other: a user the spec, a controller the status, an autoscaler the number of replicas.
type Subresource struct {
	Name  string
	Verbs []string
	Did   cause.Verb // what a write to it is called in logs and cause records

	AtKubelet bool // whether a kubelet answers for it

	// Shape is the kind of what it reads and writes, if that is not the object itself.
	Shape schema.GroupVersionKind
	view  func(stored Object) Object

	Replicas []string // for a scale, the path to the number that it sets

	// merge returns the object as the client wants it. It may change and return either argument.
	merge func(stored, sent Object) (Object, error)
}

// whole is the window at the object's own URL. It takes everything but the status.
var whole = &Subresource{Did: cause.Updated, merge: func(stored, sent Object) (Object, error) {
	if status := part(sent, "Status"); status.IsValid() {
		status.Set(part(stored, "Status"))
	}
	return sent, nil
}}

// status takes everything but the spec.
var status = &Subresource{
	Name: "status", Verbs: []string{"get", "patch", "update"}, Did: cause.Reported,
	merge: func(stored, sent Object) (Object, error) {
		part(sent, "Spec").Set(part(stored, "Spec"))
		switch sent.(type) { // no other kind minds
		case *appsv1.Deployment:
			sent.SetLabels(stored.GetLabels())
		case *corev1.Pod: // or a kubelet could give its pods to any controller
			sent.SetOwnerReferences(stored.GetOwnerReferences())
		}
		return sent, nil
	},
}

// scale shows any kind that has replicas in one shape, so that "kubectl scale" need not know the kind.
func scale[T Object](parts func(T) (wanted *int32, current int32, selector *metav1.LabelSelector)) *Subresource {
	return scaleBy(func(obj T) (int32, int32, string) {
		wanted, current, selector := parts(obj)
		return *wanted, current, metav1.FormatLabelSelector(selector)
	}, func(obj T, replicas int32) error {
		wanted, _, _ := parts(obj)
		*wanted = replicas
		return nil
	})
}

func scaleBy[T Object](read func(T) (wanted, current int32, selector string), write func(obj T, wanted int32) error) *Subresource {
	shape := autoscalingv1.SchemeGroupVersion.WithKind("Scale")
	return &Subresource{
		Name: "scale", Verbs: []string{"get", "patch", "update"}, Did: cause.Scaled, Shape: shape, Replicas: []string{"spec", "replicas"},
		view: func(stored Object) Object {
			wanted, current, selector := read(stored.(T))
			return &autoscalingv1.Scale{
				TypeMeta: metav1.TypeMeta{APIVersion: shape.GroupVersion().String(), Kind: shape.Kind},
				ObjectMeta: metav1.ObjectMeta{
					Name: stored.GetName(), Namespace: stored.GetNamespace(), UID: stored.GetUID(),
					ResourceVersion: stored.GetResourceVersion(), CreationTimestamp: stored.GetCreationTimestamp(),
				},
				Spec:   autoscalingv1.ScaleSpec{Replicas: wanted},
				Status: autoscalingv1.ScaleStatus{Replicas: current, Selector: selector},
			}
		},
		merge: func(stored, sent Object) (Object, error) {
			replicas := sent.(*autoscalingv1.Scale).Spec.Replicas
			if errs := validation.ValidateNonnegativeField(int64(replicas), field.NewPath("spec", "replicas")); len(errs) > 0 {
				return nil, apierrors.NewInvalid(shape.GroupKind(), sent.GetName(), errs)
			}
			return stored, write(stored.(T), replicas)
		},
	}
}

// Subresource returns the subresource of a name, or nil. The empty name is the object as a whole.
func (k *Kind) Subresource(name string) *Subresource {
	if name == "" {
		return whole
	}
	if i := slices.IndexFunc(k.Subresources, func(s *Subresource) bool { return s.Name == name }); i >= 0 {
		return k.Subresources[i]
	}
	return nil
}

// Shape returns the kind of what a subresource reads and writes.
func (k *Kind) Shape(sub *Subresource) schema.GroupVersionKind {
	if sub.Shape.Empty() {
		return k.GroupVersionKind
	}
	return sub.Shape
}

// View returns what a client sees of a stored object through the subresource.
func (s *Subresource) View(stored Object) Object {
	if s.view == nil {
		return stored
	}
	return s.view(stored)
}

// Merge returns the object that results from writing sent through a subresource. It changes neither argument,
// and the result is yet to be validated.
func (k *Kind) Merge(sub *Subresource, stored, sent Object) (Object, error) {
	obj, err := sub.merge(Copy(stored), Copy(sent))
	if err != nil {
		return nil, err
	}
	if sub == whole {
		k.edit(obj, stored)
	}
	k.prepareForUpdate(obj, stored)
	if sub == whole || sub.Name == "scale" {
		k.countGeneration(obj, stored)
	} else {
		obj.SetGeneration(stored.GetGeneration())
	}
	return obj, nil
}
