package kinds

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orrery-k8s/orrery/internal/pods"
)

// validatePlacement checks the fields that the scheduler reads.
func validatePlacement(c check, spec *corev1.PodSpec) {
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		validateNodeAffinity(c.at("affinity", "nodeAffinity"), spec.Affinity.NodeAffinity)
	}
	for path, term := range pods.AffinityTerms(spec) {
		validateAffinityTerm(c.at(path), term)
	}
	for i, toleration := range spec.Tolerations {
		validateToleration(c.at("tolerations").index(i), toleration)
	}
	gates := map[string]bool{}
	for i, gate := range spec.SchedulingGates {
		follows(c.at("schedulingGates").index(i), gate.Name, validation.IsQualifiedName)
		c.at("schedulingGates").index(i).unique(gate.Name, gates)
	}
	for i, spread := range spec.TopologySpreadConstraints {
		c := c.at("topologySpreadConstraints").index(i)
		if spread.MaxSkew < 1 {
			c.at("maxSkew").invalid(spread.MaxSkew, "must be greater than zero")
		}
		if spread.TopologyKey == "" {
			c.at("topologyKey").missing("can not be empty")
		}
		oneOf(c.at("whenUnsatisfiable"), spread.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	}
	followsIfSet(c.at("priorityClassName"), spec.PriorityClassName, validation.IsDNS1123Subdomain)
}

func validateToleration(c check, t corev1.Toleration) {
	followsIfSet(c.at("key"), t.Key, validation.IsQualifiedName)
	if t.Key == "" && t.Operator != corev1.TolerationOpExists {
		c.at("operator").invalid(t.Operator,
			"operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		c.at("effect").invalid(t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
	}
	switch t.Operator {
	case "", corev1.TolerationOpEqual:
		follows(c.at("operator"), t.Value, validation.IsValidLabelValue)
	case corev1.TolerationOpExists:
		if t.Value != "" {
			c.at("operator").invalid(t.Value, "value must be empty when `operator` is 'Exists'")
		}
	default:
		oneOf(c.at("operator"), t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	}
	if t.Effect != "" {
		oneOf(c.at("effect"), t.Effect, taintEffects...)
	}
}

func validateNodeAffinity(c check, affinity *corev1.NodeAffinity) {
	validateNodeSelector(c.at("requiredDuringSchedulingIgnoredDuringExecution"), affinity.RequiredDuringSchedulingIgnoredDuringExecution)
	for i, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		c := c.at("preferredDuringSchedulingIgnoredDuringExecution").index(i)
		validateWeight(c, preferred.Weight)
		validateNodeTerm(c.at("preference"), preferred.Preference)
	}
}

func validateNodeSelector(c check, selector *corev1.NodeSelector) {
	if selector != nil {
		c.at("nodeSelectorTerms").missingIf(len(selector.NodeSelectorTerms) == 0, "must have at least one node selector term")
		each(c.at("nodeSelectorTerms"), selector.NodeSelectorTerms, validateNodeTerm)
	}
}

func validateAffinityTerm(c check, term pods.AffinityTerm) {
	if !term.Required {
		validateWeight(c, term.Weight)
		c = c.at("podAffinityTerm")
	}
	c.at("labelSelector").selector(term.LabelSelector)
	c.at("namespaceSelector").selector(term.NamespaceSelector)
	for _, namespace := range term.Namespaces {
		follows(c.at("namespace"), namespace, validation.IsDNS1123Label)
	}
	if term.LabelSelector == nil && len(term.MatchLabelKeys) > 0 {
		c.at("matchLabelKeys").forbidden("must not be specified when labelSelector is not set")
	}
	if term.TopologyKey == "" {
		c.at("topologyKey").missing("can not be empty")
	}
	follows(c.at("topologyKey"), term.TopologyKey, validation.IsQualifiedName)
}

func validateWeight(c check, weight int32) {
	if weight < 1 || weight > 100 {
		c.at("weight").invalid(weight, "must be in the range 1-100")
	}
}

func validateNodeTerm(c check, term corev1.NodeSelectorTerm) {
	for i, requirement := range term.MatchExpressions {
		c, values := c.at("matchExpressions").index(i), len(requirement.Values)
		switch requirement.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			if values == 0 {
				c.at("values").missing("must be specified when `operator` is 'In' or 'NotIn'")
			}
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			if values > 0 {
				c.at("values").forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
			}
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			if values != 1 {
				c.at("values").missing("must be specified single value when `operator` is 'Lt' or 'Gt'")
			}
		default:
			c.at("operator").invalid(requirement.Operator, "not a valid selector operator")
		}
		follows(c.at("key"), requirement.Key, validation.IsQualifiedName)
	}
	for i, requirement := range term.MatchFields {
		c := c.at("matchFields").index(i)
		if requirement.Operator != corev1.NodeSelectorOpIn && requirement.Operator != corev1.NodeSelectorOpNotIn {
			c.at("operator").invalid(requirement.Operator, "not a valid selector operator")
		} else if len(requirement.Values) != 1 {
			c.at("values").missing("must be only one value when `operator` is 'In' or 'NotIn' for node field selector")
		}
		if requirement.Key != metav1.ObjectNameField {
			c.at("key").invalid(requirement.Key, "not a valid field selector key")
		}
	}
}
