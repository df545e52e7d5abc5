package endpoints

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
)

func memberAt(number int, port int32, ready bool) member {
	return member{
		discoveryv1.Endpoint{Addresses: []string{fmt.Sprintf("10.0.%d.%d", number/256, number%256)}, Conditions: discoveryv1.EndpointConditions{Ready: &ready}},
		[]discoveryv1.EndpointPort{{Name: new("http"), Protocol: new(corev1.ProtocolTCP), Port: &port}},
	}
}

// stored stands for the API server: it carries out plans, and names what is new.
type stored map[string]*discoveryv1.EndpointSlice

func (s stored) follow(members []member) (writes int) {
	p := distribute(members, slices.Collect(maps.Values(s)), &discoveryv1.EndpointSlice{}, true)
	for _, slice := range p.write {
		for i := 0; slice.Name == ""; i++ {
			if s[fmt.Sprint(i)] == nil {
				slice.Name = fmt.Sprint(i)
			}
		}
		s[slice.Name] = slice
	}
	for _, slice := range p.remove {
		delete(s, slice.Name)
	}
	return len(p.write) + len(p.remove)
}

func TestOnePodChangesOneSlice(t *testing.T) {
	s, members := stored{}, []member{}
	for i := range 250 {
		members = append(members, memberAt(i, 80, true))
	}
	if writes := s.follow(members); writes != 3 {
		t.Fatalf("250 pods took %d slices", writes)
	}
	members[7] = memberAt(7, 80, false)
	unready, gone, added := s.follow(members), s.follow(members[1:]), s.follow(append(members[1:], memberAt(999, 80, true)))
	if unready != 1 || gone != 1 || added != 1 {
		t.Errorf("the three changes took %d, %d and %d writes", unready, gone, added)
	}
}

func TestSlicesHoldEachMemberOnce(t *testing.T) {
	random, s := rand.New(rand.NewPCG(3, 4)), stored{}
	for range 200 {
		var members []member
		want := map[string]bool{}
		for _, number := range random.Perm(400)[:random.IntN(3)*random.IntN(150)] {
			members = append(members, memberAt(number, 80+random.Int32N(2), random.IntN(2) == 0))
			want[members[len(members)-1].id()] = *members[len(members)-1].Conditions.Ready
		}
		s.follow(members)
		got, count := map[string]bool{}, 0
		for _, slice := range s {
			if n := len(slice.Endpoints); n > perSlice || n == 0 && len(s) > 1 {
				t.Fatalf("one of %d slices has %d endpoints", len(s), n)
			}
			for _, endpoint := range slice.Endpoints {
				got[member{endpoint, slice.Ports}.id()], count = *endpoint.Conditions.Ready, count+1
			}
		}
		if !maps.Equal(got, want) || count != len(want) || len(s) == 0 || s.follow(members) != 0 {
			t.Fatalf("%d slices hold %d of %d members, or do not come to rest", len(s), count, len(want))
		}
	}
}
