package kinds

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// PrepareForCreate sets the fields of a new object that belong to the server, whatever the client put there.
func (k *Kind) PrepareForCreate(obj Object, now time.Time) {
	obj.GetObjectKind().SetGroupVersionKind(k.Stored().GroupVersionKind)
	obj.SetUID(uuid.NewUUID())
	obj.SetCreationTimestamp(metav1.NewTime(now).Rfc3339Copy())
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	if k.countsSpecs {
		obj.SetGeneration(1)
	}
	k.Default(obj)
	k.start(obj)
}

// prepareForUpdate carries the server's fields over from the stored object.
func (k *Kind) prepareForUpdate(obj, old Object) {
	obj.GetObjectKind().SetGroupVersionKind(k.Stored().GroupVersionKind)
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	if obj.GetUID() == "" {
		obj.SetUID(old.GetUID())
	}
	if old.GetDeletionTimestamp() != nil { // a deletion cannot be called off
		obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
		obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
	k.Default(obj)
}

// PrepareForDelete marks an object as being deleted. It then stays until Removable says otherwise.
// A second deletion can bring the deadline forward, but not put it off.
func (k *Kind) PrepareForDelete(obj Object, askedGrace *int64, now time.Time) {
	grace := k.end(obj, askedGrace)
	if earlier := obj.GetDeletionGracePeriodSeconds(); earlier != nil {
		if grace >= *earlier {
			return
		}
		now = obj.GetDeletionTimestamp().Add(-time.Duration(*earlier) * time.Second)
	} else if k.countsSpecs {
		obj.SetGeneration(obj.GetGeneration() + 1)
	}
	obj.SetDeletionTimestamp(new(metav1.NewTime(now.Add(time.Duration(grace) * time.Second)).Rfc3339Copy()))
	obj.SetDeletionGracePeriodSeconds(&grace)
}

// Removable reports whether an object is being deleted and nothing keeps it any longer. The API server never
// watches the clock: a pod with a grace period stays until its kubelet deletes it again, with none.
func (k *Kind) Removable(obj Object) bool {
	grace := obj.GetDeletionGracePeriodSeconds()
	return grace != nil && *grace == 0 && len(obj.GetFinalizers()) == 0 && !k.held(obj)
}

// Validate returns a 422 that names every wrong field, or nil. old is nil for a new object.
func (k *Kind) Validate(obj, old Object) error {
	validName, metadata := k.validName, field.NewPath("metadata")
	if validName == nil {
		validName = validation.NameIsDNSSubdomain
	}
	errs := validation.ValidateObjectMetaAccessor(obj, k.Namespaced, validName, metadata)
	if !k.anyFinalizer {
		each(check{metadata.Child("finalizers"), &errs}, obj.GetFinalizers(), validateFinalizer)
	}
	if old != nil {
		errs = append(errs, validation.ValidateObjectMetaAccessorUpdate(obj, old, metadata)...)
	}
	if errs = append(errs, k.check(obj, old)...); len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(k.GroupKind(), obj.GetName(), errs[:min(len(errs), maxErrors)])
}

// validateFinalizer asks for a domain, so that a user can tell whose finalizer holds an object up.
func validateFinalizer(c check, name string) {
	standard := slices.Contains([]string{"kubernetes", metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}, name)
	c.invalidIf(!standard && !strings.Contains(name, "/"), name, "name is neither a standard finalizer name nor is it fully qualified")
}

// countGeneration tells a controller that there is something new to do: it compares metadata.generation with the
// status.observedGeneration that it wrote last.
func (k *Kind) countGeneration(obj, old Object) {
	obj.SetGeneration(old.GetGeneration())
	if k.countsSpecs && k.asksForWork(obj, old) {
		obj.SetGeneration(old.GetGeneration() + 1)
	}
}

func (k *Kind) asksForWork(obj, old Object) bool {
	if k.Custom != nil {
		return !sameSpec(obj.(custom), old.(custom))
	}
	for field, value := range reflect.ValueOf(obj).Elem().Fields() { // a few kinds have their spec's fields at the top
		inSpec := !field.Anonymous && field.Name != "Status"
		if inSpec && !equality.Semantic.DeepEqual(value.Interface(), part(old, field.Name).Interface()) {
			return true
		}
	}
	return k.countsToo != nil && !maps.Equal(k.countsToo(obj), k.countsToo(old))
}

// part returns an object's Spec or Status, or an invalid value if it has none.
func part(obj Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}
