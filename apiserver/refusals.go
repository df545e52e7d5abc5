package apiserver

import (
	"slices"
	"sync"
	"time"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/token"
	"github.com/orrery-k8s/orrery/internal/inside"
	"github.com/orrery-k8s/orrery/internal/pki"
	"github.com/orrery-k8s/orrery/internal/rights"
)

// A 403 changes no object, so it leaves no trace but in its client's log. For "orrery why" the server remembers the
// latest, in memory. This is no audit log.

const (
	keptRefusals    = 256
	maxRefusalBytes = 2048
)

type refusals struct {
	mu     sync.Mutex
	latest []inside.Refusal // oldest first
}

// note remembers a refusal, and reports whether it is news. Strangers cannot push others out of the list.
func (rs *refusals) note(who pki.Identity, action rights.Action, now time.Time) bool {
	if who.In(pki.Unauthenticated) || len(who.User)+len(action.String())+len(action.Name) > maxRefusalBytes {
		return false
	}
	refusal := inside.Refusal{Time: now.UTC(), User: who.User, Groups: who.Groups, Action: action}
	if pod := who.Extra[token.PodName]; len(pod) > 0 {
		refusal.Pod = pod[0]
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	same := func(r inside.Refusal) bool { return r.User == who.User && r.Pod == refusal.Pod && r.Action == action }
	others := slices.DeleteFunc(rs.latest, same)
	news := len(others) == len(rs.latest)
	others = append(others, refusal)
	rs.latest = others[max(len(others)-keptRefusals, 0):]
	return news
}

// standingRefusals returns those that would be refused again, as far as the caller may get their object or their pod.
func (s *server) standingRefusals(r *request) ([]inside.Refusal, error) {
	err := s.cache.CatchUp(r.Context())
	s.refusals.mu.Lock()
	all := append([]inside.Refusal{}, s.refusals.latest...)
	s.refusals.mu.Unlock()
	return slices.DeleteFunc(all, func(refusal inside.Refusal) bool {
		look := refusal.Action
		look.Verb = "get"
		namespace, _, _ := refusal.Who().Account()
		visible := s.access.Allows(r.user, look) || refusal.Pod != "" && s.access.Allows(r.user, getting(kinds.Pod, namespace, refusal.Pod))
		return !visible || s.access.Allows(refusal.Who(), refusal.Action)
	}), err
}
