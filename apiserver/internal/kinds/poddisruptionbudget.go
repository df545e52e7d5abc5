package kinds

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type budget = policyv1.PodDisruptionBudget

// PodDisruptionBudget says how many of some pods may be evicted at once. It does not stand in the way of a deletion.
var PodDisruptionBudget = &Kind{
	GroupVersionKind: policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"),
	Resource:         "poddisruptionbudgets",
	ShortNames:       []string{"pdb"},
	Namespaced:       true,
	anyFinalizer:     true,
	Subresources:     []*Subresource{status},
	countsSpecs:      true,
	validName:        fitsIntoURL,
	NeedsVersion:     true,
	Rules: rules[*budget]{
		onCreate: func(b *budget) { b.Status = policyv1.PodDisruptionBudgetStatus{} },
		validate: validateBudget,
		columns: []column[*budget]{
			name[*budget](),
			text("Min Available", func(b *budget) string { return orNotApplicable(b.Spec.MinAvailable) }),
			text("Max Unavailable", func(b *budget) string { return orNotApplicable(b.Spec.MaxUnavailable) }),
			number("Allowed Disruptions", func(b *budget) int32 { return b.Status.DisruptionsAllowed }),
			age[*budget](),
		},
	},
}

func validateBudget(c check, b *budget) {
	notNegative(c.at("status", "disruptionsAllowed"), b.Status.DisruptionsAllowed)
	c = c.at("spec")
	if b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil {
		c.invalid(b.Spec, "minAvailable and maxUnavailable cannot be both set")
	}
	validateShare(c.at("minAvailable"), b.Spec.MinAvailable)
	validateShare(c.at("maxUnavailable"), b.Spec.MaxUnavailable)
	c.at("selector").selector(b.Spec.Selector)
	oneOfIfSet(c.at("unhealthyPodEvictionPolicy"), b.Spec.UnhealthyPodEvictionPolicy, policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
}

func orNotApplicable(amount *intstr.IntOrString) string {
	if amount == nil {
		return "N/A"
	}
	return amount.String()
}
