package kinds

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

// ReviewVersions are those of AdmissionReview that the server can send. They differ in nothing but their name.
var ReviewVersions = []string{"v1", "v1beta1"}

func validateWebhooks(c check, hooks []Webhook) {
	names := map[string]bool{}
	each(c, hooks, func(c check, h Webhook) {
		c.add(validation.IsFullyQualifiedName(c.at("name").path, h.Name)...)
		each(c.at("rules"), h.Rules, validateWebhookRule)
		oneOfIfSet(c.at("failurePolicy"), h.FailurePolicy, registrationv1.Fail, registrationv1.Ignore)
		oneOfIfSet(c.at("matchPolicy"), h.MatchPolicy, registrationv1.Equivalent, registrationv1.Exact)
		c.at("sideEffects").missingIf(h.SideEffects == nil, "must specify one of None, NoneOnDryRun")
		oneOfIfSet(c.at("sideEffects"), h.SideEffects, registrationv1.SideEffectClassNone, registrationv1.SideEffectClassNoneOnDryRun)
		seconds := *h.TimeoutSeconds
		c.at("timeoutSeconds").invalidIf(seconds < 1 || seconds > 30, seconds, "the timeout value must be between 1 and 30 seconds")
		c.at("namespaceSelector").selector(h.NamespaceSelector)
		c.at("objectSelector").selector(h.ObjectSelector)
		oneOfIfSet(c.at("reinvocationPolicy"), h.ReinvocationPolicy,
			registrationv1.IfNeededReinvocationPolicy, registrationv1.NeverReinvocationPolicy)
		switch target := h.ClientConfig; {
		case (target.URL == nil) == (target.Service == nil):
			c.at("clientConfig").missing("exactly one of url or service is required")
		case target.URL != nil:
			validateWebhookURL(c.at("clientConfig", "url"), *target.URL)
		default:
			validateWebhookService(c.at("clientConfig", "service"), target.Service)
		}
		validateReviewVersions(c.at("admissionReviewVersions"), h.AdmissionReviewVersions)
		if h.Name != "" {
			c.at("name").unique(h.Name, names)
		}
	})
}

func validateReviewVersions(c check, versions []string) {
	for i, version := range versions {
		c.index(i).invalidIf(slices.Contains(versions[:i], version), version, "duplicate version")
		follows(c.index(i), version, validation.IsDNS1035Label)
	}
	known := slices.ContainsFunc(versions, func(version string) bool { return slices.Contains(ReviewVersions, version) })
	c.missingIf(len(versions) == 0, "must specify one of v1, v1beta1")
	c.invalidIf(len(versions) > 0 && !known, versions, "must include at least one of v1, v1beta1")
}

func validateWebhookRule(c check, rule registrationv1.RuleWithOperations) {
	wildcardAlone(c.at("operations"), rule.Operations, "operations")
	each(c.at("operations"), rule.Operations, func(c check, operation registrationv1.OperationType) {
		oneOf(c, operation, "*", registrationv1.Connect, registrationv1.Create, registrationv1.Delete, registrationv1.Update)
	})
	wildcardAlone(c.at("apiGroups"), rule.APIGroups, "API groups")
	wildcardAlone(c.at("apiVersions"), rule.APIVersions, "API versions")
	each(c.at("apiVersions"), rule.APIVersions, func(c check, version string) { c.required(version) })
	c.at("resources").missingIf(len(rule.Resources) == 0, "")
	each(c.at("resources"), rule.Resources, func(c check, resource string) { c.required(resource) })
	c.at("resources").invalidIf(len(rule.Resources) > 1 && slices.Contains(rule.Resources, "*/*"), rule.Resources,
		"if '*/*' is present, must not specify other resources")
	oneOfIfSet(c.at("scope"), rule.Scope, registrationv1.AllScopes, registrationv1.ClusterScope, registrationv1.NamespacedScope)
}

func wildcardAlone[T ~string](c check, values []T, what string) {
	c.missingIf(len(values) == 0, "")
	c.invalidIf(len(values) > 1 && slices.Contains(values, "*"), values, "if '*' is present, must not specify other "+what)
}

func validateWebhookURL(c check, text string) {
	const form = "; desired format: https://host[/path]"
	u, err := url.Parse(text)
	if err != nil {
		c.missing("url must be a valid URL: " + err.Error() + form)
		return
	}
	c.invalidIf(u.Scheme != "https", u.Scheme, "'https' is the only allowed URL scheme"+form)
	c.invalidIf(u.Host == "", u.Host, "host must be specified"+form)
	c.invalidIf(u.User != nil, u.User.String(), "user information is not permitted in the URL")
	c.invalidIf(u.Fragment != "", u.Fragment, "fragments are not permitted in the URL")
	c.invalidIf(u.RawQuery != "", u.RawQuery, "query parameters are not permitted in the URL")
}

func validateWebhookService(c check, service *registrationv1.ServiceReference) {
	c.at("name").required(service.Name)
	c.at("namespace").required(service.Namespace)
	for _, complaint := range validation.IsValidPortNum(int(*service.Port)) {
		c.at("port").invalid(*service.Port, "port is not valid: "+complaint)
	}
	path := ptr.Deref(service.Path, "")
	if path == "" || path == "/" {
		return
	}
	c.at("path").invalidIf(path[0] != '/', path, "must start with a '/'")
	for i, segment := range strings.Split(strings.TrimSuffix(path[1:], "/"), "/") {
		if segment == "" {
			c.at("path").invalid(path, fmt.Sprintf("segment[%d] may not be empty", i))
			continue
		}
		for _, complaint := range validation.IsDNS1123Subdomain(segment) {
			c.at("path").invalid(path, fmt.Sprintf("segment[%d]: %s", i, complaint))
		}
	}
}
