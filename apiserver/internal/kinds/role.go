package kinds

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Role is a list of things that may be done in its namespace. It says nothing of who may: that is up to bindings.
var Role = &Kind{
	GroupVersionKind: rbacv1.SchemeGroupVersion.WithKind("Role"),
	Resource:         "roles",
	Namespaced:       true,
	validName:        fitsIntoURL,
	CreatedByUpdate:  true,
	Rules: rules[*rbacv1.Role]{
		validate: func(c check, r *rbacv1.Role) { validatePolicyRules(c.at("rules"), r.Rules, true) },
		columns:  roleColumns[*rbacv1.Role](),
	},
}

// ClusterRole is a Role that can be bound in any namespace, or in all at once. Only so does it reach Nodes or paths.
var ClusterRole = &Kind{
	GroupVersionKind: rbacv1.SchemeGroupVersion.WithKind("ClusterRole"),
	Resource:         "clusterroles",
	validName:        fitsIntoURL,
	CreatedByUpdate:  true,
	Rules: rules[*rbacv1.ClusterRole]{
		validate: validateClusterRole,
		warnings: func(r *rbacv1.ClusterRole) []string {
			return gaps{{"aggregationRule", "the role has only the rules that are written in it"}}.warnings("", r)
		},
		columns: roleColumns[*rbacv1.ClusterRole](),
	},
}

func roleColumns[T Object]() []column[T] {
	created := createdAt[T]()
	created.Type = "date"
	return []column[T]{name[T](), created}
}

func validateClusterRole(c check, r *rbacv1.ClusterRole) {
	validatePolicyRules(c.at("rules"), r.Rules, false)
	if r.AggregationRule == nil {
		return
	}
	selectors := c.at("aggregationRule", "clusterRoleSelectors")
	if len(r.AggregationRule.ClusterRoleSelectors) == 0 {
		selectors.missing("at least one clusterRoleSelector required if aggregationRule is non-nil")
	}
	for i := range r.AggregationRule.ClusterRoleSelectors {
		selectors.index(i).selector(&r.AggregationRule.ClusterRoleSelectors[i])
		_, err := metav1.LabelSelectorAsSelector(&r.AggregationRule.ClusterRoleSelectors[i])
		selectors.index(i).invalidIf(err != nil, nil, "invalid label selector.")
	}
}

// validatePolicyRules does not ask whether a verb or a resource exists. A misspelt one is stored, and allows nothing.
func validatePolicyRules(c check, rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		c := c.index(i)
		if len(rule.Verbs) == 0 {
			c.at("verbs").missing("verbs must contain at least one value")
		}
		if paths := rule.NonResourceURLs; len(paths) > 0 {
			if namespaced {
				c.at("nonResourceURLs").invalid(paths, "namespaced rules cannot apply to non-resource URLs")
			}
			if len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0 {
				c.at("nonResourceURLs").invalid(paths, "rules cannot apply to both regular resources and non-resource URLs")
			}
			continue
		}
		if len(rule.APIGroups) == 0 {
			c.at("apiGroups").missing("resource rules must supply at least one api group")
		}
		if len(rule.Resources) == 0 {
			c.at("resources").missing("resource rules must supply at least one resource")
		}
	}
}
