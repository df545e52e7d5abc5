package admission

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

var immortalNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}

// namespaceLifecycle keeps objects out of namespaces that do not exist, or are being emptied.
func namespaceLifecycle(w *Write) error {
	if w.Kind == kinds.Namespace && w.Object == nil && slices.Contains(immortalNamespaces, w.Old.GetName()) {
		return errors.New("this namespace may not be deleted")
	}
	if !w.Kind.Namespaced || w.Old != nil {
		return nil
	}
	name := w.Object.GetNamespace()
	namespace := w.Cache.Get(kinds.Namespace, "", name)
	if namespace == nil {
		return apierrors.NewNotFound(kinds.Namespace.GroupResource(), name)
	}
	if namespace.Object.GetDeletionTimestamp() == nil {
		return nil
	}
	err := w.forbidden(fmt.Errorf("unable to create new content in namespace %s because it is being terminated", name))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace", Message: "namespace " + name + " is being terminated",
	}}
	return err
}

// stillDefined does the same for a custom kind whose definition is being deleted.
func stillDefined(w *Write) error {
	if w.Kind.Custom == nil || w.Old != nil {
		return nil
	}
	if d := w.Cache.Get(kinds.CustomResourceDefinition, "", w.Kind.Folder()); d == nil || d.Object.GetDeletionTimestamp() != nil {
		return errors.New("create not allowed while custom resource definition is terminating")
	}
	return nil
}
