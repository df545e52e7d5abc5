package kinds

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/internal/pods"
)

// A gap is a field that Orrery accepts and stores, but does not act on as Kubernetes would. Whoever sets it gets a
// warning, so that nobody learns something false. docs/differences.md lists the same fields, and a test compares.
type gap struct {
	path   string // JSON names with dots between; a list stands for each of its items, and * for any field
	effect string
}

type gaps []gap

// podGaps are those of a pod's spec. What it says of containers holds for init containers too.
var podGaps = gaps{
	{"volumes.emptyDir.sizeLimit", "it holds only with medium: Memory, and no pod is evicted for passing it"},
	{"volumes.projected.sources.clusterTrustBundle", "the file is left out"},
	{"volumes.projected.sources.podCertificate", "the files are left out"},
	{"volumes.*.defaultUser", "the files belong to root"},
	{"volumes.*.items.user", "the file belongs to root"},
	{"volumes.projected.sources.*.user", "the file belongs to root"},
	{"volumes.projected.sources.*.items.user", "the file belongs to root"},
	{"containers.*.httpGet.protocol", "the probe speaks HTTP/1.1"},
	{"containers.*.grpc.mode", "the probe does not use TLS"},
	{"containers.lifecycle.*.httpGet.protocol", "the hook speaks HTTP/1.1"},
	{"containers.resources.limits.ephemeral-storage", "no pod is evicted for passing it"},
	{"containers.env.valueFrom.fileKeyRef", "the container is not started"},
	{"containers.lifecycle.stopSignal", "the container gets its image's stop signal"},
	{"containers.resizePolicy", "containers cannot be resized"},
	{"containers.restartPolicyRules", "the restartPolicy applies, whatever the exit code"},
	{"containers.resources.claims", "no device is allocated"},
	{"containers.volumeDevices", "no device is attached"},
	{"topologySpreadConstraints", "the scheduler spreads an owner's pods over nodes, and no further"},
	{"priorityClassName", "it sets the pod's place in the scheduler's queue, but no pod is preempted"},
	{"schedulingGroup", "pods are scheduled one by one"},
	{"resourceClaims", "no device is allocated"},
	{"resources", "only the containers' own limits are enforced"},
	{"evictionResponders", "nobody is asked before an eviction"},
	{"hostnameOverride", "the host name is spec.hostname or the pod's name"},
}

var serviceGaps = gaps{
	{"trafficDistribution", "every ready endpoint is used alike"},
	{"loadBalancerIP", "the load balancer gets the next free address"},
}

var ingressGaps = gaps{
	{"tls", "only plain HTTP is served"},
	{"defaultBackend.resource", "only a Service can be a backend"},
	{"rules.http.paths.backend.resource", "only a Service can be a backend"},
}

var definitionGaps = gaps{
	{"conversion.webhook", "an object is shown in another version by changing its apiVersion alone"},
}

var webhookGaps = gaps{
	{"matchConditions", "the webhook is called whenever its rules and selectors match"},
	{"reinvocationPolicy", "the webhook is called once, whatever later ones change"},
}

// podWarnings adds to podGaps what the kubelet will refuse to run.
func podWarnings(prefix string, spec *corev1.PodSpec) []string {
	warnings := podGaps.warnings(prefix, spec)
	for i, volume := range spec.Volumes {
		if kind := pods.VolumeType(&volume); !slices.Contains(pods.VolumeTypes, kind) {
			at := fmt.Sprintf("%s.volumes[%d].%s", prefix, i, kind)
			warnings = append(warnings, notActedOn(at, "it cannot be mounted, so the pod is not started"))
		}
	}
	for _, path := range pods.Unenforceable(spec) {
		warnings = append(warnings, notActedOn(prefix+"."+path, "it cannot be enforced, so the pod is not started"))
	}
	return warnings
}

// warnings returns a warning for each gap that obj falls into. prefix is the path to obj.
func (g gaps) warnings(prefix string, obj any) []string {
	var warnings []string
	for _, gap := range g {
		at, found := firstSet(reflect.ValueOf(obj), prefix, gap.path)
		if rest, ok := strings.CutPrefix(gap.path, "containers."); ok && !found {
			at, found = firstSet(reflect.ValueOf(obj), prefix, "initContainers."+rest)
		}
		if found {
			warnings = append(warnings, notActedOn(strings.TrimPrefix(at, "."), gap.effect))
		}
	}
	return warnings
}

func notActedOn(path, effect string) string {
	return fmt.Sprintf("%s: Orrery does not act on this field: %s", path, effect)
}

// firstSet follows a path from v, which is found at "at", and returns the first place where it leads to a value.
func firstSet(v reflect.Value, at, path string) (string, bool) {
	switch {
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			return "", false
		}
		if path == "" {
			return at, true // an explicit false or 0 counts
		}
		return firstSet(v.Elem(), at, path)
	case v.Kind() == reflect.Slice && path == "":
		return at, v.Len() > 0
	case path == "":
		return at, !v.IsZero()
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			if place, found := firstSet(v.Index(i), fmt.Sprintf("%s[%d]", at, i), path); found {
				return place, true
			}
		}
		return "", false
	}
	step, rest, _ := strings.Cut(path, ".")
	switch v.Kind() {
	case reflect.Map:
		return at + "[" + step + "]", v.MapIndex(reflect.ValueOf(step).Convert(v.Type().Key())).IsValid()
	case reflect.Struct:
		for name, value := range jsonFields(v) {
			if (step == name || step == "*") && !value.IsZero() {
				if place, found := firstSet(value, at+"."+name, rest); found {
					return place, true
				}
			}
		}
	}
	return "", false
}
