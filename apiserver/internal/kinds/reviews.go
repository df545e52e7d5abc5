package kinds

import (
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A review is a question in the shape of an object. It is posted with a spec, comes back with a status, and is never stored.
var (
	// SelfSubjectReview asks "who am I?", and TokenReview "whose token is this?".
	SelfSubjectReview = review[*authenticationv1.SelfSubjectReview](authenticationv1.SchemeGroupVersion, "SelfSubjectReview", false)
	TokenReview       = review[*authenticationv1.TokenReview](authenticationv1.SchemeGroupVersion, "TokenReview", false)

	// SelfSubjectAccessReview asks "may I?", and SelfSubjectRulesReview "what may I?".
	SelfSubjectAccessReview = review[*authorizationv1.SelfSubjectAccessReview](authorization, "SelfSubjectAccessReview", false)
	SelfSubjectRulesReview  = review[*authorizationv1.SelfSubjectRulesReview](authorization, "SelfSubjectRulesReview", false)

	// SubjectAccessReview asks "may they?". The local one asks it of one namespace, so a Role can allow the question.
	SubjectAccessReview      = review[*authorizationv1.SubjectAccessReview](authorization, "SubjectAccessReview", false)
	LocalSubjectAccessReview = review[*authorizationv1.LocalSubjectAccessReview](authorization, "LocalSubjectAccessReview", true)
)

var authorization = authorizationv1.SchemeGroupVersion

func review[T Object](group schema.GroupVersion, kind string, namespaced bool) *Kind {
	return &Kind{
		GroupVersionKind: group.WithKind(kind), Resource: strings.ToLower(kind) + "s", Namespaced: namespaced, Answered: true,
		Rules: rules[T]{columns: []column[T]{name[T]()}},
	}
}

// ValidateAccessReview returns a 422 for a question that cannot be answered, or nil. Only a local review has a namespace.
func ValidateAccessReview(meta metav1.ObjectMeta, spec authorizationv1.SubjectAccessReviewSpec) error {
	c := check{errs: new(field.ErrorList)}
	object, path := c.at("spec", "resourceAttributes"), c.at("spec", "nonResourceAttributes")
	switch resource := spec.ResourceAttributes; {
	case resource == nil && spec.NonResourceAttributes == nil:
		object.invalid(resource, "exactly one of nonResourceAttributes or resourceAttributes must be specified")
	case resource != nil && spec.NonResourceAttributes != nil:
		path.invalid(spec.NonResourceAttributes, "cannot be specified in combination with resourceAttributes")
	case meta.Namespace != "" && resource == nil:
		path.invalid(spec.NonResourceAttributes, "disallowed on this kind of request")
	case meta.Namespace != "" && resource.Namespace != meta.Namespace:
		object.at("namespace").invalid(resource.Namespace, "must match metadata.namespace")
	}
	if spec.User == "" && len(spec.Groups) == 0 {
		c.at("spec", "user").invalid(spec.User, "at least one of user or group must be specified")
	}
	if !equality.Semantic.DeepEqual(meta, metav1.ObjectMeta{Namespace: meta.Namespace, ManagedFields: meta.ManagedFields}) {
		c.at("metadata").invalid(meta, "must be empty")
	}
	if len(*c.errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(schema.GroupKind{Group: authorization.Group}, "", *c.errs)
}
