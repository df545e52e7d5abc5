package endpoints

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/story"
)

type sliceController struct {
	slicer
	selection
}

func addSlices(p *loop.Process, s selection) {
	c := &sliceController{selection: s}
	c.slicer = slicer{p.NewLoop("endpoint-slice-controller", c.reconcile), p.EndpointSlices(), "endpointslice-controller.k8s.io"}
	c.wakes(c.Loop)
	c.slices.Wakes(c.Loop)
}

func (c *sliceController) reconcile(ctx context.Context, key loop.Key) error {
	service := c.services.Get(key)
	if !selects(service) {
		// The garbage collector removes the slices of a Service that has gone. One that has only lost its selector
		// keeps them, for its user to take over.
		return nil
	}
	members := c.members(service)
	blank := c.blank(service, corev1.SchemeGroupVersion.WithKind("Service"), labelsFor(service, labels.Set{}))
	ready := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !*m.Conditions.Ready })
	ctx = loop.Because(ctx, "%s matches %s with an address, %d ready",
		labels.Set(service.Spec.Selector), story.Count(len(members), "pod"), len(ready))
	plan := distribute(members, c.own(key), blank, true)
	if service.DeletionTimestamp != nil { // a new slice would only hold up its deletion
		plan.write = slices.DeleteFunc(plan.write, func(slice *discoveryv1.EndpointSlice) bool { return slice.Name == "" })
	}
	return c.write(ctx, key, plan)
}

// A slicer keeps those of a Service's slices that bear its name. Anyone may add others.
type slicer struct {
	*loop.Loop
	slices  loop.Slices
	manager string
}

func (s slicer) own(service loop.Key) []*discoveryv1.EndpointSlice {
	return slices.DeleteFunc(s.slices.Of(service), func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelManagedBy] != s.manager || slice.DeletionTimestamp != nil
	})
}

// write deletes last, so that an endpoint that moves is never in no slice.
func (s slicer) write(ctx context.Context, service loop.Key, p plan) (err error) {
	client := s.Client.DiscoveryV1().EndpointSlices(service.Namespace)
	for _, slice := range p.write {
		if slice.Name == "" {
			_, err = client.Create(ctx, slice, metav1.CreateOptions{})
		} else {
			_, err = client.Update(ctx, slice, metav1.UpdateOptions{})
		}
		if err != nil {
			return loop.UnlessTerminating(err)
		}
	}
	for _, slice := range p.remove {
		if err := client.Delete(ctx, slice.Name, *metav1.NewPreconditionDeleteOptions(string(slice.UID))); err != nil {
			return err
		}
	}
	return nil
}
