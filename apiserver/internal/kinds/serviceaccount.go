package kinds

import corev1 "k8s.io/api/core/v1"

// ServiceAccount is the identity that a pod runs under.
var ServiceAccount = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
	Resource:         "serviceaccounts",
	ShortNames:       []string{"sa"},
	Namespaced:       true,
	ReturnsDeleted:   true,
	Rules: rules[*corev1.ServiceAccount]{
		columns: []column[*corev1.ServiceAccount]{
			name[*corev1.ServiceAccount](),
			number("Secrets", func(a *corev1.ServiceAccount) int { return len(a.Secrets) }),
			age[*corev1.ServiceAccount](),
		},
	},
}
