package loop

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// A Resource is a kind that the API server serves.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// Discover asks the API server for the kinds that can be listed, watched and deleted, until it answers.
func (p *Process) Discover(ctx context.Context) ([]Resource, error) {
	var lists []*metav1.APIResourceList
	err := p.Insist(ctx, "discover the kinds", func() (err error) {
		lists, err = p.client.Discovery().ServerPreferredResources()
		return err
	})
	var resources []Resource
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch", "delete"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // client-go has parsed it before
		for _, resource := range list.APIResources {
			resources = append(resources, Resource{version.WithResource(resource.Name), resource.Kind, resource.Namespaced})
		}
	}
	slices.SortFunc(resources, func(a, b Resource) int { return strings.Compare(a.String(), b.String()) })
	return resources, err
}

// Insist calls try until it succeeds or the context ends. Components may start in any order, so none gives up on
// another that is not there yet.
func (p *Process) Insist(ctx context.Context, what string, try func() error) error {
	for wait := 10 * time.Millisecond; ; wait = min(wait*3/2, 2*time.Second) {
		err := try()
		if err == nil {
			return nil
		}
		if wait > 200*time.Millisecond && ctx.Err() == nil {
			p.Log.Tell(p.name, "cannot %s yet: %v", what, err)
		}
		if !sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}
