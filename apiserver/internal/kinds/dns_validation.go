package kinds

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// validateNames checks what ends up in a pod's /etc/hostname, /etc/hosts and /etc/resolv.conf.
func validateNames(c check, spec *corev1.PodSpec) {
	followsIfSet(c.at("hostname"), spec.Hostname, validation.IsDNS1123Label)
	followsIfSet(c.at("subdomain"), spec.Subdomain, validation.IsDNS1123Label)
	each(c.at("hostAliases"), spec.HostAliases, func(c check, alias corev1.HostAlias) {
		c.at("ip").ip(alias.IP)
		each(c.at("hostnames"), alias.Hostnames, func(c check, name string) { follows(c, name, validation.IsDNS1123Subdomain) })
	})
	oneOf(c.at("dnsPolicy"), spec.DNSPolicy, corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	switch c, config := c.at("dnsConfig"), spec.DNSConfig; {
	case spec.DNSPolicy == corev1.DNSNone && config == nil:
		c.missing("must provide `dnsConfig` when `dnsPolicy` is None")
	case spec.DNSPolicy == corev1.DNSNone && len(config.Nameservers) == 0:
		c.at("nameservers").missing("must provide at least one DNS nameserver when `dnsPolicy` is None")
	case config != nil:
		validateResolver(c, config)
	}
}

// validateResolver holds to the limits of the C library's resolver.
func validateResolver(c check, config *corev1.PodDNSConfig) {
	c.at("nameservers").invalidIf(len(config.Nameservers) > 3, config.Nameservers, "must not have more than 3 nameservers")
	each(c.at("nameservers"), config.Nameservers, check.ip)
	c.at("searches").invalidIf(len(config.Searches) > 32, config.Searches, "must not have more than 32 search paths")
	each(c.at("searches"), config.Searches, func(c check, domain string) {
		if domain != "." {
			follows(c, strings.TrimSuffix(domain, "."), validation.IsDNS1123SubdomainWithUnderscore)
		}
	})
	for i, option := range config.Options {
		c.at("options").index(i).missingIf(option.Name == "", "must not be empty")
	}
}
