package kinds

import (
	"fmt"
	"reflect"
	"strings"
)

// A gap is a field that Orrery accepts and stores, but does not act on as Kubernetes would. Whoever sets it gets a
// warning, so that nobody learns something false. docs/differences.md lists the same fields, and a test compares.
type gap struct {
	path   string // JSON names with dots between; a list stands for each of its items
	effect string
}

type gaps []gap

var podGaps = gaps{
	{"volumes", "no volume is mounted"},
	{"initContainers", "init containers and sidecars are not run"},
	{"containers.envFrom", "the variables are not set"},
	{"containers.env.valueFrom", "the variable is not set"},
	{"containers.livenessProbe", "the container is never probed"},
	{"containers.readinessProbe", "the container is ready as soon as it runs"},
	{"containers.startupProbe", "the container is never probed"},
	{"containers.lifecycle", "hooks are not run"},
	{"containers.ports.hostPort", "no port of the node is opened"},
	{"containers.resizePolicy", "containers cannot be resized"},
	{"containers.restartPolicy", "the pod's restartPolicy applies"},
	{"containers.restartPolicyRules", "the pod's restartPolicy applies"},
	{"containers.resources.claims", "no device is allocated"},
	{"containers.volumeDevices", "no device is attached"},
	{"containers.securityContext", "it cannot be enforced, so the container is not started"},
	{"securityContext", "it cannot be enforced, so the containers are not started"},
	{"runtimeClassName", "it cannot be enforced, so the containers are not started"},
	{"hostUsers", "if false it cannot be enforced, so the containers are not started"},
	{"hostNetwork", "the pod gets a network of its own"},
	{"hostPID", "each container sees only its own processes"},
	{"hostIPC", "the pod gets an IPC namespace of its own"},
	{"shareProcessNamespace", "each container sees only its own processes"},
	{"activeDeadlineSeconds", "the pod is not stopped"},
	{"imagePullSecrets", "images are pulled without credentials"},
	{"affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution", "the scheduler does not weigh it"},
	{"affinity.podAffinity", "the scheduler does not look at it"},
	{"affinity.podAntiAffinity", "the scheduler does not look at it"},
	{"topologySpreadConstraints", "the scheduler spreads an owner's pods over nodes, and no further"},
	{"priorityClassName", "every pod has priority 0, and none is preempted"},
	{"schedulingGroup", "pods are scheduled one by one"},
	{"resourceClaims", "no device is allocated"},
	{"resources", "only the containers' own limits are enforced"},
	{"evictionResponders", "nobody is asked before an eviction"},
	{"hostAliases", "/etc/hosts is not written"},
	{"dnsConfig", "there is no DNS in the cluster"},
	{"subdomain", "there is no DNS in the cluster"},
	{"setHostnameAsFQDN", "there is no DNS in the cluster"},
	{"hostnameOverride", "the host name is spec.hostname or the pod's name"},
}

var accountGaps = gaps{
	{"imagePullSecrets", "images are pulled without credentials"},
}

// warnings returns a warning for each gap that obj falls into. prefix is the path to obj.
func (g gaps) warnings(prefix string, obj any) []string {
	var warnings []string
	for _, gap := range g {
		if at, found := firstSet(reflect.ValueOf(obj), prefix, gap.path); found {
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
		if path == "" && v.Elem().Kind() != reflect.Struct {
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
	name, rest, _ := strings.Cut(path, ".")
	return firstSet(v.FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) }), at+"."+name, rest)
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}
