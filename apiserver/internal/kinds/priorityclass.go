package kinds

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
)

// PriorityClass gives a name to a number. Pods with a higher one are scheduled first.
var PriorityClass = &Kind{
	GroupVersionKind: schedulingv1.SchemeGroupVersion.WithKind("PriorityClass"),
	Resource:         "priorityclasses",
	ShortNames:       []string{"pc"},
	Rules: rules[*schedulingv1.PriorityClass]{
		defaults:       func(p *schedulingv1.PriorityClass) { orDefault(&p.PreemptionPolicy, new(corev1.PreemptLowerPriority)) },
		onCreate:       func(p *schedulingv1.PriorityClass) { p.Generation = 1 },
		validateCreate: validatePriorityClass,
		validateUpdate: func(c check, p, old *schedulingv1.PriorityClass) {
			if p.Value != old.Value {
				c.at("value").forbidden("may not be changed in an update.")
			}
			c.at("preemptionPolicy").immutable(p.PreemptionPolicy, old.PreemptionPolicy)
		},
		columns: []column[*schedulingv1.PriorityClass]{
			name[*schedulingv1.PriorityClass](),
			number("Value", func(p *schedulingv1.PriorityClass) int32 { return p.Value }),
			truth("Global-Default", func(p *schedulingv1.PriorityClass) bool { return p.GlobalDefault }),
			age[*schedulingv1.PriorityClass](),
			text("PreemptionPolicy", func(p *schedulingv1.PriorityClass) string { return string(*p.PreemptionPolicy) }),
		},
	},
}

const highestUserPriority = 1_000_000_000

// SystemPriorities are the classes that every cluster has.
var SystemPriorities = map[string]int32{
	"system-cluster-critical": 2 * highestUserPriority,
	"system-node-critical":    2*highestUserPriority + 1000,
}

func validatePriorityClass(c check, p *schedulingv1.PriorityClass) {
	switch value, known := SystemPriorities[p.Name]; {
	case known && value == p.Value && !p.GlobalDefault:
	case strings.HasPrefix(p.Name, "system-"):
		c.at("metadata", "name").forbidden("priority class names with 'system-' prefix are reserved for system use only.")
	case p.Value > highestUserPriority:
		c.at("value").forbidden(fmt.Sprint("maximum allowed value of a user defined priority is ", highestUserPriority))
	}
	validatePreemption(c.at("preemptionPolicy"), p.PreemptionPolicy)
}
