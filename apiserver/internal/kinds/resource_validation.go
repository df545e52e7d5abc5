package kinds

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateResources(c check, resources corev1.ResourceRequirements) {
	validateAmounts(c.at("limits"), resources.Limits)
	validateAmounts(c.at("requests"), resources.Requests)
	for _, name := range slices.Sorted(maps.Keys(resources.Requests)) {
		request := resources.Requests[name]
		exact := extendedResource(name) || hugePages(name) // these cannot be shared, or taken back
		switch limit, limited := resources.Limits[name]; {
		case exact && !limited:
			c.at("limits").missing("Limit must be set for non overcommitable resources")
		case exact && !request.Equal(limit):
			c.at("requests").invalid(request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, &limit))
		case limited && request.Cmp(limit) > 0:
			c.at("requests").invalid(request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		}
	}
	names := slices.Collect(maps.Keys(firstOf(resources.Requests, resources.Limits)))
	c.forbiddenIf(slices.ContainsFunc(names, hugePages) && !slices.Contains(names, "cpu") && !slices.Contains(names, "memory"),
		"HugePages require cpu or memory")
}

func validateAmounts(c check, list corev1.ResourceList) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		c, amount := c.key(string(name)), list[name]
		validateContainerResource(c, name)
		validateQuantity(c, amount)
		validateWhole(c, name, amount)
		if hugePages(name) {
			page, _ := resource.ParseQuantity(pageSize.FindString(strings.TrimPrefix(string(name), corev1.ResourceHugePagesPrefix)))
			c.invalidIf(page.Value() <= 0 || amount.Value()%page.Value() != 0, amount.String(),
				fmt.Sprintf("%s is not positive integer multiple of %s", &amount, name))
		}
	}
}

// pageSize leaves out exponents, since 1e999999999 would take long to work out.
var pageSize = regexp.MustCompile(`^\d{1,12}[a-zA-Z]{0,2}$`)

// validateResourceName lets only Kubernetes' own resources go without a domain.
func validateResourceName(c check, name corev1.ResourceName) {
	follows(c, string(name), validation.IsQualifiedName)
	if !strings.Contains(string(name), "/") && name != corev1.ResourceStorage && !standardQuota(name) {
		c.invalid(name, "must be a standard resource type or fully qualified")
	}
}

func validateContainerResource(c check, name corev1.ResourceName) {
	validateResourceName(c, name)
	standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || hugePages(name)
	if !standard && !strings.Contains(string(name), "/") {
		c.invalid(name, "must be a standard resource for containers")
	}
}

func validateQuantity(c check, amount resource.Quantity) {
	if amount.Sign() < 0 {
		c.invalid(amount.String(), "must be greater than or equal to 0")
	}
}

// validateWhole refuses a fraction of something that can only be counted.
func validateWhole(c check, name corev1.ResourceName, amount resource.Quantity) {
	counted := extendedResource(name) && !strings.HasPrefix(string(name), "requests.") || slices.Contains(countedQuotas, name)
	c.invalidIf(counted && amount.MilliValue()%1000 != 0, amount, "must be an integer")
}

// extendedResource reports whether a resource is a device, or something else that Kubernetes only counts.
func extendedResource(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func validateClaimUses(c check, uses []corev1.ResourceClaim, claims map[string]bool) {
	seen := map[string]bool{}
	each(c, uses, func(c check, use corev1.ResourceClaim) {
		if !c.required(use.Name) {
			return
		}
		c.unique(strings.TrimSuffix(use.Name+"/"+use.Request, "/"), seen)
		followsIfSet(c.at("request"), use.Request, validation.IsDNS1123Label)
		if !claims[use.Name] {
			c.add(field.NotFound(c.path, use.Name))
		}
	})
}

func validateResizePolicy(c check, policies []corev1.ContainerResizePolicy, podRestarts corev1.RestartPolicy) {
	seen := map[corev1.ResourceName]bool{}
	for i, policy := range policies {
		once(c.index(i), policy.ResourceName, seen)
		requiredOneOf(c, policy.ResourceName, corev1.ResourceCPU, corev1.ResourceMemory)
		requiredOneOf(c, policy.RestartPolicy, corev1.NotRequired, corev1.RestartContainer)
		c.invalidIf(podRestarts == corev1.RestartPolicyNever && policy.RestartPolicy != corev1.NotRequired, policy.RestartPolicy,
			"must be 'NotRequired' when `restartPolicy` is 'Never'")
	}
}
