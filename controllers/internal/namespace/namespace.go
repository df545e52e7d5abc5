// Package namespace empties a namespace that is being deleted, and then lets it go.
//
// Deleting a namespace only marks it as Terminating. If it stays so, something in it has a finalizer that nobody
// removes. Kubernetes' counterpart is pkg/controller/namespace. Left out: the conditions that say what remains.
package namespace

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
)

type controller struct {
	*loop.Loop
	namespaces loop.Cache[*corev1.Namespace]
	contents   []loop.Resource
}

// Add adds the controller to a process.
func Add(p *loop.Process, resources []loop.Resource) {
	c := &controller{namespaces: p.Namespaces()}
	c.Loop = p.NewLoop("namespace-controller", c.reconcile)
	loop.For(c.Loop, c.namespaces)
	for _, resource := range resources {
		if !resource.Namespaced {
			continue
		}
		c.contents = append(c.contents, resource)
		if resource.Kind == "Event" { // they are many, and go at once
			continue
		}
		p.MetadataOf(resource.GroupVersionResource).OnChange(func(old, now *metav1.PartialObjectMetadata, revision int64) {
			if key := (loop.Key{Name: cmp.Or(now, old).Namespace}); (old == nil || now == nil) && !c.active(key) {
				c.Wake(key, revision)
			}
		})
	}
}

func (c *controller) active(key loop.Key) bool {
	namespace := c.namespaces.Get(key)
	return namespace != nil && namespace.DeletionTimestamp == nil
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	if c.active(key) {
		return nil
	}
	// What follows cannot be undone, so it rests on the server's word and not on a cache. It also runs for a
	// namespace that has gone, in case a create that was already admitted has landed since.
	namespace, err := c.Client.CoreV1().Namespaces().Get(ctx, key.Name, metav1.GetOptions{})
	gone := apierrors.IsNotFound(err)
	if !gone && (err != nil || namespace.DeletionTimestamp == nil) {
		return err
	}
	empty, err := c.deleteContents(loop.Because(ctx, "its namespace is being deleted"), key.Name)
	if err != nil || !empty || gone {
		return err
	}
	namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, func(name corev1.FinalizerName) bool {
		return name == corev1.FinalizerKubernetes
	})
	_, err = c.Client.CoreV1().Namespaces().Finalize(loop.Because(ctx, "nothing is left in it"), namespace, metav1.UpdateOptions{})
	return err
}

// deleteContents asks everything in a namespace to go, and reports whether it all has.
func (c *controller) deleteContents(ctx context.Context, namespace string) (empty bool, err error) {
	empty = true
	for _, resource := range c.contents {
		objects := c.Metadata.Resource(resource.GroupVersionResource).Namespace(namespace)
		if err := objects.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
			return false, err
		}
		left, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return false, err
		}
		empty = empty && len(left.Items) == 0
	}
	return empty, nil
}
