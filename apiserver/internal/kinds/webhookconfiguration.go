package kinds

import (
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type (
	mutators   = registrationv1.MutatingWebhookConfiguration
	validators = registrationv1.ValidatingWebhookConfiguration

	// A Webhook is one of either sort. A validating one only lacks the reinvocationPolicy.
	Webhook = registrationv1.MutatingWebhook
)

// MutatingWebhookConfiguration names servers that may change an object before it is stored.
var MutatingWebhookConfiguration = webhookConfiguration("Mutating", func(m *mutators) {
	for i := range m.Webhooks {
		h := &m.Webhooks[i]
		defaultWebhook(&h.FailurePolicy, &h.MatchPolicy, &h.TimeoutSeconds, &h.NamespaceSelector, &h.ObjectSelector)
		defaultTargets(h.ClientConfig.Service, h.Rules)
		orDefault(&h.ReinvocationPolicy, new(registrationv1.NeverReinvocationPolicy))
	}
})

// ValidatingWebhookConfiguration names servers that may refuse a write.
var ValidatingWebhookConfiguration = webhookConfiguration("Validating", func(v *validators) {
	for i := range v.Webhooks {
		h := &v.Webhooks[i]
		defaultWebhook(&h.FailurePolicy, &h.MatchPolicy, &h.TimeoutSeconds, &h.NamespaceSelector, &h.ObjectSelector)
		defaultTargets(h.ClientConfig.Service, h.Rules)
	}
})

func webhookConfiguration[T Object](sort string, defaults func(T)) *Kind {
	return &Kind{
		GroupVersionKind: registrationv1.SchemeGroupVersion.WithKind(sort + "WebhookConfiguration"),
		Resource:         strings.ToLower(sort) + "webhookconfigurations",
		Categories:       []string{"api-extensions"},
		countsSpecs:      true,
		NeedsVersion:     true,
		anyFinalizer:     true,
		Rules: rules[T]{
			defaults: defaults,
			validate: func(c check, obj T) { validateWebhooks(c.at("webhooks"), Webhooks(obj)) },
			warnings: func(obj T) []string { return webhookWarnings(Webhooks(obj)) },
			columns:  []column[T]{name[T](), number("Webhooks", func(obj T) int { return len(Webhooks(obj)) }), age[T]()},
		},
	}
}

// Webhooks returns those of a configuration of either sort.
func Webhooks(configuration Object) (hooks []Webhook) {
	if mutating, ok := configuration.(*mutators); ok {
		return mutating.Webhooks
	}
	for _, h := range configuration.(*validators).Webhooks {
		hooks = append(hooks, Webhook{
			Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy, MatchPolicy: h.MatchPolicy,
			NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, SideEffects: h.SideEffects,
			TimeoutSeconds: h.TimeoutSeconds, AdmissionReviewVersions: h.AdmissionReviewVersions, MatchConditions: h.MatchConditions,
		})
	}
	return hooks
}

func defaultWebhook(
	onFailure **registrationv1.FailurePolicyType, match **registrationv1.MatchPolicyType, timeout **int32,
	selectors ...**metav1.LabelSelector,
) {
	orDefault(onFailure, new(registrationv1.Fail))
	orDefault(match, new(registrationv1.Equivalent))
	orDefault(timeout, new(int32(10)))
	for _, selector := range selectors {
		orDefault(selector, &metav1.LabelSelector{})
	}
}

func defaultTargets(service *registrationv1.ServiceReference, all []registrationv1.RuleWithOperations) {
	if service != nil {
		orDefault(&service.Port, new(int32(443)))
	}
	for i := range all {
		orDefault(&all[i].Scope, new(registrationv1.AllScopes))
	}
}

var webhookGaps = gaps{
	{"matchConditions", "the webhook is called whenever its rules and selectors match"},
	{"reinvocationPolicy", "the webhook is called once, whatever later ones change"},
}

func webhookWarnings(hooks []Webhook) (warnings []string) {
	for i, hook := range hooks {
		at := fmt.Sprintf("webhooks[%d]", i)
		if hook.ReinvocationPolicy != nil && *hook.ReinvocationPolicy == registrationv1.NeverReinvocationPolicy {
			hook.ReinvocationPolicy = nil
		}
		warnings = append(warnings, webhookGaps.warnings(at, hook)...)
		if slices.ContainsFunc(hook.Rules, namesWhatIsNotStored) {
			warnings = append(warnings, notActedOn(at+".rules", "no webhook hears of a CONNECT, a binding, an eviction or a token"))
		}
	}
	return warnings
}

func namesWhatIsNotStored(rule registrationv1.RuleWithOperations) bool {
	return slices.Contains(rule.Operations, registrationv1.Connect) || slices.ContainsFunc(rule.Resources, func(resource string) bool {
		_, sub, _ := strings.Cut(resource, "/")
		return slices.Contains([]string{"attach", "binding", "eviction", "exec", "portforward", "token"}, sub)
	})
}
