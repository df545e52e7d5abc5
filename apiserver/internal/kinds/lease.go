package kinds

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// Lease is a small object that its holder rewrites to say "I am still here".
var Lease = &Kind{
	GroupVersionKind: coordinationv1.SchemeGroupVersion.WithKind("Lease"),
	Resource:         "leases",
	Namespaced:       true,
	anyFinalizer:     true,
	CreatedByUpdate:  true,
	NeedsVersion:     true,
	Rules: rules[*coordinationv1.Lease]{
		validate: validateLease,
		columns: []column[*coordinationv1.Lease]{
			name[*coordinationv1.Lease](),
			text("Holder", func(l *coordinationv1.Lease) string { return ptr.Deref(l.Spec.HolderIdentity, "") }),
			age[*coordinationv1.Lease](),
		},
	},
}

func validateLease(c check, lease *coordinationv1.Lease) {
	if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil && *seconds <= 0 {
		c.at("spec", "leaseDurationSeconds").invalid(*seconds, "must be greater than 0")
	}
	notNegative(c.at("spec", "leaseTransitions"), ptr.Deref(lease.Spec.LeaseTransitions, 0))
}
