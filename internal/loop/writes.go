package loop

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// This file has the writes that many controllers make.

// A StatusClient is client-go's client for one kind.
type StatusClient[T Object] interface {
	UpdateStatus(context.Context, T, metav1.UpdateOptions) (T, error)
}

// Report writes the status of next, which is an edited copy of was, unless the two are the same. That is how a
// settled cluster comes to write nothing.
func Report[T Object](ctx context.Context, client StatusClient[T], was, next T) error {
	if equality.Semantic.DeepEqual(was, next) {
		return nil
	}
	_, err := client.UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return err
}

// Without returns an object's owner references, less those to some owners.
func Without(obj metav1.Object, owners ...types.UID) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(obj.GetOwnerReferences()), func(ref metav1.OwnerReference) bool {
		return slices.Contains(owners, ref.UID)
	})
}

// SetOwners replaces an object's owner references, unless it has changed since it was read.
func (l *Loop) SetOwners(
	ctx context.Context, resource schema.GroupVersionResource, obj metav1.Object, owners []metav1.OwnerReference,
) error {
	return l.patchMetadata(ctx, resource, obj, metadataPatch{OwnerReferences: &owners})
}

// RemoveFinalizer lets go of an object, unless it has changed since it was read.
func (l *Loop) RemoveFinalizer(ctx context.Context, resource schema.GroupVersionResource, obj metav1.Object, finalizer string) error {
	rest := slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), func(name string) bool { return name == finalizer })
	return l.patchMetadata(ctx, resource, obj, metadataPatch{Finalizers: &rest})
}

// A metadataPatch replaces the lists that it has.
type metadataPatch struct {
	ResourceVersion string                   `json:"resourceVersion"`
	OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
	Finalizers      *[]string                `json:"finalizers,omitempty"`
}

func (l *Loop) patchMetadata(ctx context.Context, resource schema.GroupVersionResource, obj metav1.Object, changes metadataPatch) error {
	changes.ResourceVersion = obj.GetResourceVersion()
	patch, err := json.Marshal(map[string]metadataPatch{"metadata": changes})
	if err != nil {
		return err
	}
	_, err = l.Metadata.Resource(resource).Namespace(obj.GetNamespace()).
		Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// UnlessTerminating drops the error of a create in a namespace that is being emptied. Trying again would not help.
func UnlessTerminating(err error) error {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}
