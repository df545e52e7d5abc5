package loop

import (
	discoveryv1 "k8s.io/api/discovery/v1"
)

// Slices is a cache of EndpointSlices. A label ties each to its Service.
type Slices struct {
	Cache[*discoveryv1.EndpointSlice]
	byService func(string) []*discoveryv1.EndpointSlice
}

// EndpointSlices returns the process's cache of them.
func (p *Process) EndpointSlices() Slices {
	all := typedCache(p, p.client.DiscoveryV1().RESTClient(), "endpointslices", &discoveryv1.EndpointSlice{}, "")
	return Slices{all, all.Index("service", func(slice *discoveryv1.EndpointSlice) []string { return []string{ServiceOf(slice).String()} })}
}

// ServiceOf returns the key of a slice's Service. Its name is empty if there is none.
func ServiceOf(slice *discoveryv1.EndpointSlice) Key {
	return Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
}

// Of returns a Service's slices.
func (s Slices) Of(service Key) []*discoveryv1.EndpointSlice { return s.byService(service.String()) }

// Wakes makes a loop reconcile a Service whenever one of its slices changes.
func (s Slices) Wakes(l *Loop) {
	s.OnChange(func(old, now *discoveryv1.EndpointSlice, revision int64) {
		for _, slice := range []*discoveryv1.EndpointSlice{old, now} {
			if slice != nil && ServiceOf(slice).Name != "" {
				l.Wake(ServiceOf(slice), revision)
			}
		}
	})
}
