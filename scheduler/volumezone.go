package scheduler

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// zoneLabels are the labels that say where a node or a PersistentVolume is. Each has a deprecated twin.
var zoneLabels = [][2]string{
	{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone},
	{corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion},
}

// volumeZone keeps a pod in the zone and the region that its bound volumes are labelled with. A node without any such
// label counts as being everywhere, as in a cluster that has just one zone.
func volumeZone(pod *podInfo, node *nodeInfo) []objection {
	isOnNode := func(keys [2]string) bool { return location(node.Labels, keys) != "" }
	if len(pod.storage.bound) == 0 || !slices.ContainsFunc(zoneLabels, isOnNode) {
		return nil
	}
	for _, volume := range pod.storage.bound {
		for _, keys := range zoneLabels {
			// A volume that is in several zones has them all in one value, with "__" between them.
			wanted := location(volume.Labels, keys)
			if wanted != "" && !slices.Contains(strings.Split(wanted, "__"), location(node.Labels, keys)) {
				return node.objects("node(s) had no available volume zone",
					"lacks the label %s=%s, which the volume %s has", keys[0], wanted, volume.Name)
			}
		}
	}
	return nil
}

func location(labels map[string]string, keys [2]string) string {
	if value, found := labels[keys[0]]; found {
		return value
	}
	return labels[keys[1]]
}
