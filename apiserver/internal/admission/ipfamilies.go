package admission

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// chooseFamilies settles whether a Service is IPv4, IPv6 or both. The cluster has only IPv4, but a headless Service
// without a selector is just a name for addresses that someone else lists, and those may be of either family.
func chooseFamilies(s, old *corev1.Service) error {
	if errs := checkFamilies(&s.Spec); len(errs) > 0 {
		return invalidService(s, errs...)
	}
	anyFamily := s.Spec.ClusterIP == corev1.ClusterIPNone && len(s.Spec.Selector) == 0
	if s.Spec.IPFamilyPolicy == nil && anyFamily {
		s.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	} else if s.Spec.IPFamilyPolicy == nil {
		s.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
	}
	var errs field.ErrorList
	policy, policyPath := *s.Spec.IPFamilyPolicy, specPath.Child("ipFamilyPolicy")
	if old != nil && len(old.Spec.IPFamilies) == 2 && len(s.Spec.IPFamilies) == 1 && policy != corev1.IPFamilyPolicySingleStack {
		errs = append(errs, field.Invalid(policyPath, policy, "must be 'SingleStack' to release the secondary IP family"))
	}
	for name, count := range map[string]int{"cluster IPs": len(s.Spec.ClusterIPs), "IP families": len(s.Spec.IPFamilies)} {
		if count == 2 && policy == corev1.IPFamilyPolicySingleStack {
			errs = append(errs, field.Invalid(policyPath, policy,
				"must be 'RequireDualStack' or 'PreferDualStack' when multiple "+name+" are specified"))
		}
	}
	for i, address := range s.Spec.ClusterIPs {
		if family := kinds.FamilyOf(address); i >= len(s.Spec.IPFamilies) && family == corev1.IPv6Protocol {
			errs = append(errs,
				field.Invalid(specPath.Child("clusterIPs").Index(i), s.Spec.ClusterIPs, "IPv6 is not configured on this cluster"))
		}
	}
	if len(s.Spec.IPFamilies) == 0 {
		s.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	switch v6 := slices.Index(s.Spec.IPFamilies, corev1.IPv6Protocol); {
	case len(errs) > 0:
	case anyFamily && policy != corev1.IPFamilyPolicySingleStack && v6 == 0:
		s.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv6Protocol, corev1.IPv4Protocol}
	case anyFamily && policy != corev1.IPFamilyPolicySingleStack:
		s.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
	case !anyFamily:
		if policy == corev1.IPFamilyPolicyRequireDualStack {
			errs = append(errs, field.Invalid(policyPath, policy, "this cluster is not configured for dual-stack services"))
		}
		if v6 >= 0 {
			errs = append(errs,
				field.Invalid(specPath.Child("ipFamilies").Index(v6), corev1.IPv6Protocol, "not configured on this cluster"))
		}
	}
	return invalidService(s, errs...)
}

var ipFamilies = []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}

// checkFamilies validates the fields that allocation reads, since it cannot wait for validation.
func checkFamilies(s *corev1.ServiceSpec) (errs field.ErrorList) {
	ips, families := specPath.Child("clusterIPs"), specPath.Child("ipFamilies")
	switch {
	case s.ClusterIP == "" && len(s.ClusterIPs) > 0:
		errs = append(errs, field.Invalid(ips, s.ClusterIPs, "must be empty when `clusterIP` is not specified"))
	case s.ClusterIP != "" && s.ClusterIPs[0] != s.ClusterIP:
		errs = append(errs, field.Invalid(ips, s.ClusterIPs, "first value must match `clusterIP`"))
	}
	for i, family := range s.IPFamilies {
		if !slices.Contains(ipFamilies, family) {
			errs = append(errs, field.NotSupported(families.Index(i), family, ipFamilies))
		}
		if slices.Contains(s.IPFamilies[:i], family) {
			errs = append(errs, field.Duplicate(families.Index(i), family))
		}
	}
	known := []corev1.IPFamilyPolicy{
		corev1.IPFamilyPolicyPreferDualStack,
		corev1.IPFamilyPolicyRequireDualStack,
		corev1.IPFamilyPolicySingleStack,
	}
	if policy := s.IPFamilyPolicy; policy != nil && !slices.Contains(known, *policy) {
		errs = append(errs, field.NotSupported(specPath.Child("ipFamilyPolicy"), *policy, known))
	}
	for i, address := range s.ClusterIPs {
		switch family := kinds.FamilyOf(address); {
		case i == 0 && address == corev1.ClusterIPNone:
			if len(s.ClusterIPs) > 1 {
				errs = append(errs, field.Invalid(ips, s.ClusterIPs, "'None' must be the first and only value"))
			}
		case family == "":
			errs = append(errs, validation.IsValidIP(ips.Index(i), address)...)
		case i > 1 || i == 1 && family == kinds.FamilyOf(s.ClusterIPs[0]):
			errs = append(errs, field.Invalid(ips, s.ClusterIPs, "may specify no more than one IP for each IP family"))
		case i < len(s.IPFamilies) && s.IPFamilies[i] != family && slices.Contains(ipFamilies, s.IPFamilies[i]):
			errs = append(errs, field.Invalid(ips.Index(i), address,
				fmt.Sprintf("expected an %s value as indicated by `ipFamilies[%d]`", s.IPFamilies[i], i)))
		}
	}
	return errs
}
