package loop

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// A Single is a copy of one object. Unlike a Cache, it can be made and dropped while the process runs.
type Single struct {
	informer *informer
	key      Key
}

// WatchOne follows one object of the core group until the context ends. It calls changed with each later revision.
func (p *Process) WatchOne(ctx context.Context, resource string, key Key, example runtime.Object, changed func(int64)) Single {
	only := fields.OneTermEqualSelector("metadata.name", key.Name)
	source := cache.NewListWatchFromClient(p.client.CoreV1().RESTClient(), resource, key.Namespace, only)
	i := newInformer(corev1.SchemeGroupVersion.WithResource(resource), source, example)
	i.handlers = append(i.handlers, func(old, now metav1.Object) {
		if filled, _ := i.has(1); filled {
			changed(Revision(cmp.Or(now, old)))
		}
	})
	go i.reflector.RunWithContext(ctx)
	return Single{i, key}
}

// Get returns the object, or nil if there is none. At first it waits for the API server to say which.
func (s Single) Get(ctx context.Context) (metav1.Object, error) {
	s.informer.reach(ctx, 1)
	if known, _ := s.informer.has(1); !known {
		return nil, fmt.Errorf("the API server has not told of %s %s yet", s.informer.resource.Resource, s.key)
	}
	found, _, _ := s.informer.store.GetByKey(s.key.String())
	obj, _ := found.(metav1.Object)
	return obj, nil
}
