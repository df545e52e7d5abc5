package loop

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Pods returns the process's cache of pods, and so on for the other kinds.
func (p *Process) Pods() Cache[*corev1.Pod] { return p.PodsWhere("") }

// PodsWhere returns a cache of the pods that match a field selector.
func (p *Process) PodsWhere(selector string) Cache[*corev1.Pod] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "pods", &corev1.Pod{}, selector)
}

func (p *Process) Nodes() Cache[*corev1.Node] { return p.NodesWhere("") }

func (p *Process) NodesWhere(selector string) Cache[*corev1.Node] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "nodes", &corev1.Node{}, selector)
}

func (p *Process) NodeLeases() Cache[*coordinationv1.Lease] {
	selector := "metadata.namespace=" + corev1.NamespaceNodeLease
	return typedCache(p, p.client.CoordinationV1().RESTClient(), "leases", &coordinationv1.Lease{}, selector)
}

func (p *Process) Namespaces() Cache[*corev1.Namespace] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "namespaces", &corev1.Namespace{}, "")
}

func (p *Process) ServiceAccounts() Cache[*corev1.ServiceAccount] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "serviceaccounts", &corev1.ServiceAccount{}, "")
}

func (p *Process) ConfigMapsWhere(selector string) Cache[*corev1.ConfigMap] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "configmaps", &corev1.ConfigMap{}, selector)
}

func (p *Process) Services() Cache[*corev1.Service] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "services", &corev1.Service{}, "")
}

func (p *Process) Endpoints() Cache[*corev1.Endpoints] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "endpoints", &corev1.Endpoints{}, "")
}

func (p *Process) Ingresses() Cache[*networkingv1.Ingress] {
	return typedCache(p, p.client.NetworkingV1().RESTClient(), "ingresses", &networkingv1.Ingress{}, "")
}

func (p *Process) IngressClasses() Cache[*networkingv1.IngressClass] {
	return typedCache(p, p.client.NetworkingV1().RESTClient(), "ingressclasses", &networkingv1.IngressClass{}, "")
}

func (p *Process) NetworkPolicies() Cache[*networkingv1.NetworkPolicy] {
	return typedCache(p, p.client.NetworkingV1().RESTClient(), "networkpolicies", &networkingv1.NetworkPolicy{}, "")
}

func (p *Process) Claims() Cache[*corev1.PersistentVolumeClaim] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, "")
}

func (p *Process) Volumes() Cache[*corev1.PersistentVolume] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "persistentvolumes", &corev1.PersistentVolume{}, "")
}

func (p *Process) StorageClasses() Cache[*storagev1.StorageClass] {
	return typedCache(p, p.client.StorageV1().RESTClient(), "storageclasses", &storagev1.StorageClass{}, "")
}

func (p *Process) ResourceQuotas() Cache[*corev1.ResourceQuota] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "resourcequotas", &corev1.ResourceQuota{}, "")
}

func (p *Process) Deployments() Cache[*appsv1.Deployment] {
	return typedCache(p, p.client.AppsV1().RESTClient(), "deployments", &appsv1.Deployment{}, "")
}

func (p *Process) ReplicaSets() Cache[*appsv1.ReplicaSet] {
	return typedCache(p, p.client.AppsV1().RESTClient(), "replicasets", &appsv1.ReplicaSet{}, "")
}

func (p *Process) ReplicationControllers() Cache[*corev1.ReplicationController] {
	return typedCache(p, p.client.CoreV1().RESTClient(), "replicationcontrollers", &corev1.ReplicationController{}, "")
}

func (p *Process) DaemonSets() Cache[*appsv1.DaemonSet] {
	return typedCache(p, p.client.AppsV1().RESTClient(), "daemonsets", &appsv1.DaemonSet{}, "")
}

func (p *Process) StatefulSets() Cache[*appsv1.StatefulSet] {
	return typedCache(p, p.client.AppsV1().RESTClient(), "statefulsets", &appsv1.StatefulSet{}, "")
}

func (p *Process) ControllerRevisions() Cache[*appsv1.ControllerRevision] {
	return typedCache(p, p.client.AppsV1().RESTClient(), "controllerrevisions", &appsv1.ControllerRevision{}, "")
}

func (p *Process) Jobs() Cache[*batchv1.Job] {
	return typedCache(p, p.client.BatchV1().RESTClient(), "jobs", &batchv1.Job{}, "")
}

func (p *Process) CronJobs() Cache[*batchv1.CronJob] {
	return typedCache(p, p.client.BatchV1().RESTClient(), "cronjobs", &batchv1.CronJob{}, "")
}

func (p *Process) Autoscalers() Cache[*autoscalingv2.HorizontalPodAutoscaler] {
	return typedCache(p, p.client.AutoscalingV2().RESTClient(), "horizontalpodautoscalers", &autoscalingv2.HorizontalPodAutoscaler{}, "")
}

func (p *Process) DisruptionBudgets() Cache[*policyv1.PodDisruptionBudget] {
	return typedCache(p, p.client.PolicyV1().RESTClient(), "poddisruptionbudgets", &policyv1.PodDisruptionBudget{}, "")
}

func typedCache[T Object](p *Process, client rest.Interface, resource string, example T, selector string) Cache[T] {
	source := cache.NewFilteredListWatchFromClient(client, resource, metav1.NamespaceAll,
		func(options *metav1.ListOptions) { options.FieldSelector = selector })
	return Cache[T]{p.informerFor(cacheID{resource: client.APIVersion().WithResource(resource), selector: selector}, source, example)}
}
