package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Most labels and annotations are only notes. Some well-known ones change what Kubernetes does. Those of them that
// Orrery does not act on earn a warning, as a field would. docs/annotations.md lists the same, and a test compares.

// A metadataGap is such a label or annotation.
type metadataGap struct {
	kind   string // "Pod" stands for pod templates too
	key    string // a "*" at its end stands for any text
	effect string
}

var labelGaps = []metadataGap{
	{"Namespace", "pod-security.kubernetes.io/audit*", "there is no audit log; the modes enforce and warn work"},
	{"ClusterRole", "rbac.authorization.k8s.io/aggregate-to-*", "its rules are not added to that role"},
}

var annotationGaps = []metadataGap{
	{"Namespace", "scheduler.alpha.kubernetes.io/node-selector", "its pods get no node selector"},
	{"Namespace", "scheduler.alpha.kubernetes.io/defaultTolerations", "its pods get no such tolerations"},
	{"Namespace", "scheduler.alpha.kubernetes.io/tolerationsWhitelist", "its pods may have any toleration"},
	{"Node", "scheduler.alpha.kubernetes.io/preferAvoidPods", "the scheduler avoids a node only for its taints"},
	{"Pod", "kubernetes.io/ingress-bandwidth", "its traffic is not limited"},
	{"Pod", "kubernetes.io/egress-bandwidth", "its traffic is not limited"},
	{"Pod", "seccomp.security.alpha.kubernetes.io/pod", "only the field seccompProfile sets a profile"},
	{"Pod", "container.seccomp.security.alpha.kubernetes.io/*", "only the field seccompProfile sets a profile"},
	{"Pod", "container.apparmor.security.beta.kubernetes.io/*", "a pod that asks for a profile is not started"},
	{"Pod", "cluster-autoscaler.kubernetes.io/enable-ds-eviction", "a DaemonSet's pod is not evicted before its node is removed"},
	{"Service", "service.kubernetes.io/topology-mode", "every ready endpoint is used alike"},
	{"Service", "service.kubernetes.io/topology-aware-hints", "every ready endpoint is used alike"},
	{"Service", "service.alpha.kubernetes.io/tolerate-unready-endpoints", "only the field publishNotReadyAddresses does that"},
	{"Service", "service.beta.kubernetes.io/aws-load-balancer-*", "the load balancer is not that cloud's"},
	{"Service", "service.beta.kubernetes.io/azure-*", "the load balancer is not that cloud's"},
	{"Ingress", "nginx.ingress.kubernetes.io/*", "its own Ingress controller does not rewrite, restrict or authenticate requests"},
	{"HorizontalPodAutoscaler", "autoscaling.alpha.kubernetes.io/*", "use the fields of autoscaling/v2"},
	{"PersistentVolume", "volume.beta.kubernetes.io/mount-options", "the volume is mounted without them"},
	{"PersistentVolume", "pv.beta.kubernetes.io/gid", "its pods do not join that group"},
	{"PersistentVolume", "pv.kubernetes.io/migrated-to", "there are no CSI drivers"},
	{"PersistentVolumeClaim", "pv.kubernetes.io/migrated-to", "there are no CSI drivers"},
}

// MetadataWarnings names the labels and annotations of an object, and of its pod template, that are not acted on.
func (k *Kind) MetadataWarnings(obj Object) []string {
	if k.Custom != nil { // it may have the same name as a built-in kind
		return nil
	}
	warnings := metadataWarnings("metadata", k.Kind, obj)
	if path, template := PodTemplateOf(obj); template != nil {
		warnings = append(warnings, metadataWarnings(path+".metadata", "Pod", template)...)
	}
	return warnings
}

func metadataWarnings(path, kind string, metadata metav1.Object) []string {
	return append(
		keyWarnings(path, "label", kind, labelGaps, metadata.GetLabels()),
		keyWarnings(path, "annotation", kind, annotationGaps, metadata.GetAnnotations())...)
}

// keyWarnings gives at most one warning for each gap.
func keyWarnings(path, noun, kind string, gaps []metadataGap, values map[string]string) (warnings []string) {
	keys := slices.Sorted(maps.Keys(values))
	for _, gap := range gaps {
		if gap.kind != kind {
			continue
		}
		prefix, isPattern := strings.CutSuffix(gap.key, "*")
		matches := func(key string) bool { return key == gap.key || isPattern && strings.HasPrefix(key, prefix) }
		if i := slices.IndexFunc(keys, matches); i >= 0 {
			warning := fmt.Sprintf("%s.%ss[%s]: Orrery does not act on this %[2]s: %[4]s", path, noun, keys[i], gap.effect)
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
