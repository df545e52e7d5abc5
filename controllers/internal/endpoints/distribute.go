package endpoints

import (
	"fmt"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// perSlice is the point of slices: when one pod of thousands changes, each node is sent a hundred endpoints and not all.
const perSlice = 100

// blank returns an empty slice for the Service that an owner is, or is named after.
func (s slicer) blank(owner metav1.Object, kind schema.GroupVersionKind, own labels.Set) *discoveryv1.EndpointSlice {
	return &discoveryv1.EndpointSlice{AddressType: discoveryv1.AddressTypeIPv4, ObjectMeta: metav1.ObjectMeta{
		Namespace:       owner.GetNamespace(),
		GenerateName:    owner.GetName() + "-",
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)},
		Labels: labels.Merge(own,
			labels.Set{discoveryv1.LabelServiceName: owner.GetName(), discoveryv1.LabelManagedBy: s.manager}),
	}}
}

type plan struct{ write, remove []*discoveryv1.EndpointSlice }

// distribute puts members into slices, and changes as few as it can. A slice has one list of ports, so pods that give a
// named port different numbers go into different slices. With keepOne, an empty slice shows that there is no member.
func distribute(members []member, existing []*discoveryv1.EndpointSlice, blank *discoveryv1.EndpointSlice, keepOne bool) (p plan) {
	slices.SortFunc(existing, func(a, b *discoveryv1.EndpointSlice) int { return strings.Compare(a.Name, b.Name) })
	unplaced := map[string]member{}
	for _, m := range members {
		unplaced[m.id()] = m
	}
	var next []*discoveryv1.EndpointSlice
	for _, old := range existing {
		slice := old.DeepCopy()
		slice.Labels, slice.OwnerReferences, slice.Endpoints = blank.Labels, blank.OwnerReferences, nil
		for _, endpoint := range old.Endpoints {
			if m, stays := unplaced[member{endpoint, old.Ports}.id()]; stays {
				slice.Endpoints, slice.Ports = append(slice.Endpoints, m.Endpoint), m.ports
				delete(unplaced, m.id())
			}
		}
		next = append(next, slice)
	}
	for _, m := range members {
		if _, ok := unplaced[m.id()]; ok {
			next = place(m, next, blank)
			delete(unplaced, m.id())
		}
	}
	if keepOne && len(next) == 0 {
		next = append(next, blank)
	}
	for i, slice := range next {
		if len(slice.Endpoints) == 0 {
			slice.Ports = nil
		}
		switch placeholder := keepOne && len(members) == 0 && i == 0; {
		case len(slice.Endpoints) == 0 && !placeholder:
			p.remove = append(p.remove, slice)
		case i >= len(existing) || !equality.Semantic.DeepEqual(slice, existing[i]):
			p.write = append(p.write, slice)
		}
	}
	return p
}

// place prefers a slice that has room, then one that is empty, and then makes a new one.
func place(m member, all []*discoveryv1.EndpointSlice, blank *discoveryv1.EndpointSlice) []*discoveryv1.EndpointSlice {
	i := slices.IndexFunc(all, func(slice *discoveryv1.EndpointSlice) bool {
		return len(slice.Endpoints) > 0 && len(slice.Endpoints) < perSlice && portsID(slice.Ports) == portsID(m.ports)
	})
	if i < 0 {
		i = slices.IndexFunc(all, func(slice *discoveryv1.EndpointSlice) bool { return len(slice.Endpoints) == 0 })
	}
	if i < 0 {
		i, all = len(all), append(all, blank.DeepCopy())
	}
	all[i].Endpoints, all[i].Ports = append(all[i].Endpoints, m.Endpoint), m.ports
	return all
}

// id has the pod's name in it, because pods on their node's network share an address.
func (m member) id() string {
	id := portsID(m.ports) + m.Addresses[0]
	if m.TargetRef != nil {
		id += " " + m.TargetRef.Name
	}
	return id
}

func portsID(ports []discoveryv1.EndpointPort) (id string) {
	for _, port := range ports {
		if port.Port != nil {
			id += fmt.Sprint(*port.Name, "=", *port.Protocol, *port.Port, " ")
		}
	}
	return id
}
