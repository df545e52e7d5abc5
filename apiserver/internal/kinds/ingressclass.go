package kinds

import (
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
)

type ingressClass = networkingv1.IngressClass

// IngressClass names the controller that serves the Ingresses of a class.
var IngressClass = &Kind{
	GroupVersionKind: networkingv1.SchemeGroupVersion.WithKind("IngressClass"),
	Resource:         "ingressclasses",
	countsSpecs:      true,
	Rules: rules[*ingressClass]{
		defaults: func(class *ingressClass) {
			if parameters := class.Spec.Parameters; parameters != nil {
				orDefault(&parameters.Scope, new(networkingv1.IngressClassParametersReferenceScopeCluster))
			}
		},
		validate: validateIngressClass,
		validateUpdate: func(c check, class, old *ingressClass) {
			c.at("spec", "controller").immutable(class.Spec.Controller, old.Spec.Controller)
		},
		columns: []column[*ingressClass]{
			name[*ingressClass](),
			text("Controller", func(class *ingressClass) string { return class.Spec.Controller }),
			text("Parameters", func(class *ingressClass) string {
				switch p := class.Spec.Parameters; {
				case p == nil:
					return orNone("")
				case p.APIGroup == nil:
					return p.Kind + "/" + p.Name
				default:
					return p.Kind + "." + *p.APIGroup + "/" + p.Name
				}
			}),
			age[*ingressClass](),
		},
	},
}

func validateIngressClass(c check, class *ingressClass) {
	controller := c.at("spec", "controller")
	controller.noLongerThan(len(class.Spec.Controller), 250)
	c.add(validation.IsDomainPrefixedPath(controller.path, class.Spec.Controller)...)
	c, p := c.at("spec", "parameters"), class.Spec.Parameters
	if p == nil {
		return
	}
	validateReference(c, p.APIGroup, p.Kind, p.Name)
	switch *p.Scope {
	case networkingv1.IngressClassParametersReferenceScopeNamespace:
		c.at("namespace").missingIf(p.Namespace == nil, "`parameters.scope` is set to 'Namespace'")
		followsIfGiven(c.at("namespace"), p.Namespace, validation.IsDNS1123Label)
	case networkingv1.IngressClassParametersReferenceScopeCluster:
		c.at("namespace").forbiddenIf(p.Namespace != nil, "`parameters.scope` is set to 'Cluster'")
	default:
		oneOf(c.at("scope"), *p.Scope, "Cluster", "Namespace")
	}
}

// validateReference checks a reference to an object of any kind. Its parts must be fit for a URL.
func validateReference(c check, group *string, kind, name string) {
	followsIfGiven(c.at("apiGroup"), group, validation.IsDNS1123Subdomain)
	c.at("kind").named(kind, content.IsPathSegmentName)
	c.at("name").named(name, content.IsPathSegmentName)
}
