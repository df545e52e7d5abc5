package eviction

import corev1 "k8s.io/api/core/v1"

// A Pod is a pod together with its usage of one resource.
type Pod struct {
	*corev1.Pod
	Usage
}

// Usage is how many bytes of memory or of disk space a pod uses.
type Usage struct {
	Total      int64            // what is compared with the pod's requests and limits
	Containers map[string]int64 // parts of Total, by name. On disk, a container's are its writable layer and its logs.
	EmptyDirs  map[string]int64 // parts of Total, by name

	// Other is disk space that no request or limit covers: what the pod has written to PersistentVolumes and hostPaths,
	// and the writable layers of its earlier containers.
	Other int64
}

// An Eviction is the decision to end a pod and to free what it uses. Of a pod that has finished already, only the dead
// containers and their logs are removed.
type Eviction struct {
	Pod     *corev1.Pod
	Message string

	// NodePressure is false if the pod has passed a limit of its own.
	NodePressure bool
}

// systemCriticalPriority is the priority of the class system-cluster-critical.
const systemCriticalPriority = 2_000_000_000

// critical reports whether a pod is never evicted or rejected. A static pod has no controller to replace it.
func critical(pod *corev1.Pod) bool {
	static := pod.Annotations["kubernetes.io/config.source"] == "file" && pod.ResourceVersion == "" // anyone can add an annotation
	return static || priority(pod) >= systemCriticalPriority
}

func priority(pod *corev1.Pod) int32 {
	if pod.Spec.Priority == nil {
		return 0
	}
	return *pod.Spec.Priority
}
