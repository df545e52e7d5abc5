package garbagecollector

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/internal/loop"
)

// The graph of owners and dependents is not built: the caches' indexes already are that graph.

func keyOf(resource schema.GroupVersionResource, obj object) loop.Key {
	return loop.Key{Resource: resource, Namespace: obj.Namespace, Name: obj.Name}
}

func (c *collector) get(key loop.Key) object { return c.caches[key.Resource].Get(key) }

func (c *collector) dependentsOf(owner types.UID) map[loop.Key]object {
	dependents := map[loop.Key]object{}
	for resource, cache := range c.caches {
		for _, obj := range cache.OwnedBy(owner) {
			dependents[keyOf(resource, obj)] = obj
		}
	}
	return dependents
}

// ownerKey returns where an owner would be. A reference has no namespace: the owner is in its dependent's, or in none.
func (c *collector) ownerKey(obj object, ref metav1.OwnerReference) (loop.Key, bool) {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	for _, resource := range c.resources {
		if resource.Group == kind.Group && resource.Kind == kind.Kind {
			key := loop.Key{Resource: resource.GroupVersionResource, Name: ref.Name}
			if resource.Namespaced {
				key.Namespace = obj.Namespace
			}
			return key, !resource.Namespaced || obj.Namespace != ""
		}
	}
	return loop.Key{}, false
}

// blocked reports whether an owner still has a dependent that asks it to wait.
func (c *collector) blocked(owner object) bool {
	for _, dependent := range c.dependentsOf(owner.UID) {
		for _, ref := range dependent.OwnerReferences {
			if ref.UID == owner.UID && ptr.Deref(ref.BlockOwnerDeletion, false) {
				return true
			}
		}
	}
	return false
}
