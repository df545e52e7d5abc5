package kinds

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ServiceAccount is the identity that a pod runs under.
var ServiceAccount = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
	Resource:         "serviceaccounts",
	ShortNames:       []string{"sa"},
	Namespaced:       true,
	ReturnsDeleted:   true,
	Subresources:     []*Subresource{Token},
	Rules: rules[*corev1.ServiceAccount]{
		defaults: func(a *corev1.ServiceAccount) {
			for i, secret := range a.Secrets { // it can only mean a Secret in its own namespace
				a.Secrets[i] = corev1.ObjectReference{Name: secret.Name}
			}
		},
		columns: []column[*corev1.ServiceAccount]{
			name[*corev1.ServiceAccount](),
			number("Secrets", func(a *corev1.ServiceAccount) int { return len(a.Secrets) }),
			age[*corev1.ServiceAccount](),
		},
	},
}

// Token hands out a credential for the account. Nothing is stored.
var Token = &Subresource{Name: "token", Verbs: []string{"create"}, Shape: authenticationv1.SchemeGroupVersion.WithKind("TokenRequest")}

// PrepareTokenRequest fills in how long the token lasts, and returns a 422 if that is out of bounds.
func PrepareTokenRequest(request *authenticationv1.TokenRequest) error {
	orDefault(&request.Spec.ExpirationSeconds, new(int64(3600)))
	c := check{field.NewPath("spec", "expirationSeconds"), new(field.ErrorList)}
	validateTokenLifetime(c, *request.Spec.ExpirationSeconds)
	if len(*c.errs) > 0 {
		return apierrors.NewInvalid(Token.Shape.GroupKind(), "", *c.errs)
	}
	return nil
}

func validateTokenLifetime(c check, seconds int64) {
	if seconds < 600 {
		c.invalid(seconds, "may not specify a duration less than 10 minutes")
	} else if seconds > 1<<32 {
		c.invalid(seconds, "may not specify a duration larger than 2^32 seconds")
	}
}
