package dns

import (
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/yaml"

	"github.com/orrery-k8s/orrery/internal/controller"
)

func testZone(t *testing.T) zone {
	var cluster struct {
		Services map[string]*corev1.Service
		Slices   []*discoveryv1.EndpointSlice
	}
	if err := yaml.UnmarshalStrict([]byte(`
services:
  ns/web:   {metadata: {namespace: ns, name: web}, spec: {clusterIP: 10.96.0.5, ports: [{name: http, protocol: TCP, port: 80}]}}
  ns/peers: {metadata: {namespace: ns, name: peers}, spec: {clusterIP: None, ports: [{name: http, protocol: TCP, port: 80}]}}
  ns/empty: {metadata: {namespace: ns, name: empty}, spec: {clusterIP: None}}
  ns/alias: {spec: {type: ExternalName, externalName: web.ns.svc.cluster.local}}
  ns/far:   {spec: {type: ExternalName, externalName: far.example}}
  ns/loop: {spec: {type: ExternalName, externalName: loop.ns.svc.cluster.local}}
slices:
- metadata: {namespace: ns, labels: {kubernetes.io/service-name: peers}}
  addressType: IPv4
  ports: [{name: http, port: 8080}]
  endpoints:
  - {addresses: [10.244.1.2], hostname: a}
  - {addresses: [10.244.1.3]}
  - {addresses: [10.244.1.4], hostname: unready, conditions: {ready: false}}`), &cluster); err != nil {
		t.Fatal(err)
	}
	return zone{
		service: func(key controller.Key) *corev1.Service { return cluster.Services[key.String()] },
		slicesOfService: func(key controller.Key) []*discoveryv1.EndpointSlice {
			return map[string][]*discoveryv1.EndpointSlice{"peers": cluster.Slices}[key.Name]
		},
		namespace: func(key controller.Key) *corev1.Namespace { return map[string]*corev1.Namespace{"ns": {}}[key.Name] },
		servicesByIP: func(ip string) []*corev1.Service {
			return map[string][]*corev1.Service{"10.96.0.5": {cluster.Services["ns/web"]}}[ip]
		},
		slicesByIP: func(string) []*discoveryv1.EndpointSlice { return cluster.Slices },
	}
}

func TestResolve(t *testing.T) {
	s := &server{zone: testZone(t), forward: serverFailure}
	for query, want := range map[string]string{ // ~ stands for .cluster.local.
		"A web.ns.svc~":                "10.96.0.5",
		"A WEB.Ns.svc~":                "10.96.0.5",
		"AAAA web.ns.svc~":             "",
		"A web.other.svc~":             "NXDOMAIN",
		"A web.ns.svc.ns.svc~":         "NXDOMAIN",
		"A ns.svc~":                    "",
		"A web~":                       "NXDOMAIN",
		"A peers.ns.svc~":              "10.244.1.2, 10.244.1.3",
		"A empty.ns.svc~":              "NXDOMAIN",
		"A a.peers.ns.svc~":            "10.244.1.2",
		"A 10-244-1-3.peers.ns.svc~":   "10.244.1.3",
		"A unready.peers.ns.svc~":      "NXDOMAIN",
		"A 10-244-1-9.ns.pod~":         "10.244.1.9",
		"A nonsense.ns.pod~":           "NXDOMAIN",
		"SRV _http._tcp.web.ns.svc~":   "0 100 80 web.ns.svc~",
		"SRV _http._udp.web.ns.svc~":   "NXDOMAIN",
		"SRV web.ns.svc~":              "0 100 80 web.ns.svc~",
		"SRV _http._tcp.peers.ns.svc~": "0 50 8080 10-244-1-3.peers.ns.svc~, 0 50 8080 a.peers.ns.svc~",
		"A alias.ns.svc~":              "10.96.0.5, web.ns.svc~",
		"CNAME alias.ns.svc~":          "web.ns.svc~",
		"A far.ns.svc~":                "far.example.",
		"A loop.ns.svc~":               "SERVFAIL",
		"PTR 5.0.96.10.in-addr.arpa.":  "web.ns.svc~",
		"PTR 2.1.244.10.in-addr.arpa.": "a.peers.ns.svc~",
		"PTR 9.1.244.10.in-addr.arpa.": "NXDOMAIN",
		"PTR x.y.z.w.in-addr.arpa.":    "SERVFAIL",
		"A far.example.":               "SERVFAIL",
		"A .":                          "SERVFAIL",
	} {
		recordType, name, _ := strings.Cut(strings.ReplaceAll(query, "~", "."+domain), " ")
		response := s.resolve(new(dns.Msg).SetQuestion(name, dns.StringToType[recordType]))
		var got []string
		for _, record := range response.Answer {
			got = append(got, strings.TrimPrefix(record.String(), record.Header().String()))
		}
		slices.Sort(got)
		if response.Rcode != dns.RcodeSuccess {
			got = append(got, dns.RcodeToString[response.Rcode])
		}
		if _, err := response.Pack(); err != nil || strings.ReplaceAll(strings.Join(got, ", "), "."+domain, "~") != want {
			t.Errorf("%s: got %q (%v), want %q", query, got, err, want)
		}
	}
}
