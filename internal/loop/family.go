package loop

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orrery-k8s/orrery/internal/pods"
)

// A Family is a kind of owner and the kind of dependent that it makes, such as ReplicaSets and pods.
//
// Two things tie them together. The owner's selector says which objects it wants, and a dependent's controller
// reference says who has it. The reference keeps two owners with the same selector from fighting.
type Family[Owner, Dependent Object] struct {
	Kind       schema.GroupVersionKind // of the owners
	Owners     Cache[Owner]
	Dependents Cache[Dependent]
	Selector   func(Owner) *metav1.LabelSelector

	Fits      func(Owner, Dependent) bool // if set, what an owner asks of a dependent beside its labels
	Finalizer string                      // if set, an orphan gets it when it is adopted
}

// Watch makes a loop reconcile an owner when it changes, when one of its dependents does, and when there is an
// orphan that it could adopt. In controller-runtime's terms, that is For and Owns.
func (f Family[Owner, Dependent]) Watch(l *Loop) {
	For(l, f.Owners)
	f.Dependents.OnChange(func(old, now Dependent, revision int64) {
		var none Dependent
		for _, dependent := range []Dependent{old, now} {
			if dependent != none {
				if owner, ok := f.OwnerKey(dependent); ok {
					l.Wake(owner, revision)
				}
			}
		}
		if now != none && metav1.GetControllerOfNoCopy(now) == nil {
			for _, owner := range f.Owners.In(now.GetNamespace()) {
				if f.Wants(owner, now) {
					l.Wake(KeyOf(owner), revision)
				}
			}
		}
	})
}

// OwnerKey returns the key of a dependent's controller, if that is of this family.
func (f Family[Owner, Dependent]) OwnerKey(dependent Dependent) (Key, bool) {
	ref := metav1.GetControllerOfNoCopy(dependent)
	if ref == nil || ref.Kind != f.Kind.Kind {
		return Key{}, false
	}
	return Key{Namespace: dependent.GetNamespace(), Name: ref.Name}, true
}

// Wants reports whether an owner's selector matches an object.
func (f Family[Owner, Dependent]) Wants(owner Owner, obj Dependent) bool {
	return f.matches(owner, f.selector(owner), obj)
}

func (f Family[Owner, Dependent]) matches(owner Owner, selector labels.Selector, obj Dependent) bool {
	return selector.Matches(labels.Set(obj.GetLabels())) && (f.Fits == nil || f.Fits(owner, obj))
}

// Reference returns the owner references for a new dependent.
func (f Family[Owner, Dependent]) Reference(owner Owner) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, f.Kind)}
}

// Claim returns an owner's dependents. On the way it adopts the orphans that match its selector, and releases what
// no longer does: change a pod's label, and its ReplicaSet lets go of it and makes another.
func (f Family[Owner, Dependent]) Claim(ctx context.Context, l *Loop, owner Owner) (claimed []Dependent, err error) {
	selector, alive := f.selector(owner), owner.GetDeletionTimestamp() == nil
	for _, dependent := range f.Dependents.OwnedBy(owner.GetUID()) {
		switch {
		case !metav1.IsControlledBy(dependent, owner) || dependent.GetNamespace() != owner.GetNamespace():
		case f.matches(owner, selector, dependent):
			claimed = append(claimed, dependent)
		case alive:
			why := Because(ctx, "%s %s releases it, as it no longer matches %s", f.Kind.Kind, owner.GetName(), selector)
			if err := l.SetOwners(why, f.Dependents.informer.resource, dependent, Without(dependent, owner.GetUID())); err != nil {
				return nil, err
			}
		}
	}
	for _, orphan := range f.Dependents.indexed(byOrphan, owner.GetNamespace()) {
		if alive && orphan.GetDeletionTimestamp() == nil && f.matches(owner, selector, orphan) {
			if err := f.adopt(ctx, l, owner, orphan); err != nil {
				return nil, err
			}
			claimed = append(claimed, orphan)
		}
	}
	return claimed, nil
}

func (f Family[Owner, Dependent]) adopt(ctx context.Context, l *Loop, owner Owner, orphan Dependent) error {
	// Ask the server, not the cache. If the owner has just been deleted, its new dependent would be collected too.
	live, err := l.Metadata.Resource(f.Owners.informer.resource).Namespace(owner.GetNamespace()).
		Get(ctx, owner.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	if live.UID != owner.GetUID() || live.DeletionTimestamp != nil {
		return fmt.Errorf("it was deleted before it could adopt %s", orphan.GetName())
	}
	ctx = Because(ctx, "%s %s adopts it, as it matches %s and has no controller", f.Kind.Kind, owner.GetName(), f.selector(owner))
	changes := metadataPatch{OwnerReferences: new(append(Without(orphan, owner.GetUID()), f.Reference(owner)...))}
	if f.Finalizer != "" && !slices.Contains(orphan.GetFinalizers(), f.Finalizer) {
		changes.Finalizers = new(append(slices.Clone(orphan.GetFinalizers()), f.Finalizer))
	}
	return l.patchMetadata(ctx, f.Dependents.informer.resource, orphan, changes)
}

func (f Family[Owner, Dependent]) selector(owner Owner) labels.Selector {
	return pods.Selector(f.Selector(owner))
}
