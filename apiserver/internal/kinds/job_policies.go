package kinds

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A Job's two policies end it early: one on a failure that no retry would cure, the other once the pods that matter have succeeded.

const maxPolicyRules = 20

func validateFailurePolicy(c check, spec *batchv1.JobSpec) {
	c.atMost(len(spec.PodFailurePolicy.Rules), maxPolicyRules)
	each(c, spec.PodFailurePolicy.Rules, func(c check, rule batchv1.PodFailurePolicyRule) {
		requiredOneOf(c.at("action"), rule.Action, "Count", "FailIndex", "FailJob", "Ignore")
		c.at("action").invalidIf(rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil,
			rule.Action, "requires the backoffLimitPerIndex to be set")
		if rule.OnExitCodes != nil {
			validateExitCodeRule(c.at("onExitCodes"), rule.OnExitCodes, &spec.Template.Spec)
		}
		each(c.at("onPodConditions"), rule.OnPodConditions, func(c check, pattern batchv1.PodFailurePolicyOnPodConditionsPattern) {
			follows(c.at("type"), string(pattern.Type), validation.IsQualifiedName)
			oneOf(c.at("status"), pattern.Status, corev1.ConditionFalse, corev1.ConditionTrue, corev1.ConditionUnknown)
		})
		byCode, byCondition := rule.OnExitCodes != nil, len(rule.OnPodConditions) > 0
		c.invalidIf(byCode && byCondition, field.OmitValueType{}, "specifying both OnExitCodes and OnPodConditions is not supported")
		c.invalidIf(!byCode && !byCondition, field.OmitValueType{}, "specifying one of OnExitCodes and OnPodConditions is required")
	})
}

func validateExitCodeRule(c check, rule *batchv1.PodFailurePolicyOnExitCodesRequirement, pod *corev1.PodSpec) {
	requiredOneOf(c.at("operator"), rule.Operator, batchv1.PodFailurePolicyOnExitCodesOpIn, batchv1.PodFailurePolicyOnExitCodesOpNotIn)
	if name := rule.ContainerName; name != nil {
		known := slices.ContainsFunc(slices.Concat(pod.Containers, pod.InitContainers),
			func(c corev1.Container) bool { return c.Name == *name })
		c.at("containerName").invalidIf(!known, *name, "must be one of the container or initContainer names in the pod template")
	}
	c = c.at("values")
	c.invalidIf(len(rule.Values) == 0, rule.Values, "at least one value is required")
	c.atMost(len(rule.Values), 255)
	seen := map[int32]bool{}
	each(c, rule.Values, func(c check, code int32) {
		c.invalidIf(code == 0 && rule.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn, code, "must not be 0 for the In operator")
		once(c, code, seen)
	})
	c.invalidIf(!slices.IsSorted(rule.Values), rule.Values, "must be ordered")
}

func validateSuccessPolicy(c check, rules []batchv1.SuccessPolicyRule, completions int32) {
	c.missingIf(len(rules) == 0, "at least one rules must be specified when the successPolicy is specified")
	c.atMost(len(rules), maxPolicyRules)
	each(c, rules, func(c check, rule batchv1.SuccessPolicyRule) {
		c.missingIf(rule.SucceededCount == nil && rule.SucceededIndexes == nil,
			"at least one of succeededCount or succeededIndexes must be specified")
		listed := 0
		if indexes := rule.SucceededIndexes; indexes != nil {
			var err error
			if listed, err = countIndexes(*indexes, int(completions)); err != nil {
				c.at("succeededIndexes").invalid(*indexes, "error parsing succeededIndexes: "+err.Error())
			}
		}
		if c, count := c.at("succeededCount"), rule.SucceededCount; count != nil {
			notNegative(c, *count)
			c.invalidIf(*count > completions, *count,
				fmt.Sprintf("must be less than or equal to %d (the number of specified completions)", completions))
			c.invalidIf(rule.SucceededIndexes != nil && int(*count) > listed, *count,
				fmt.Sprintf("must be less than or equal to %d (the number of indexes in the specified succeededIndexes field)", listed))
		}
	})
}

// countIndexes reads a rising list such as "1,3-5", which names four indexes.
func countIndexes(list string, completions int) (count int, err error) {
	if list == "" {
		return 0, nil
	}
	previous := -1
	for interval := range strings.SplitSeq(list, ",") {
		for i, bound := range strings.SplitN(interval, "-", 2) {
			index, err := strconv.Atoi(bound)
			switch {
			case err != nil:
				return 0, fmt.Errorf("cannot convert string to integer for index: %q", bound)
			case index >= completions:
				return 0, fmt.Errorf("too large index: %q", bound)
			case index <= previous:
				return 0, fmt.Errorf("non-increasing order, previous: %d, current: %d", previous, index)
			case i == 0:
				count++
			default:
				count += index - previous
			}
			previous = index
		}
	}
	return count, nil
}
