package registry

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/internal/pods"
)

// An admissionStep may change a new object or refuse it. Unlike defaults and validation, it is the cluster's policy,
// and may look at other objects.
type admissionStep func(c *cache.Cache, kind *kinds.Kind, obj kinds.Object) error

// admission runs in this order. The functions have the names of Kubernetes' admission plugins.
var admission = []admissionStep{
	namespaceLifecycle,
	only(serviceAccount),
	only(taintNodesByCondition),
	only(priority),
	only(oneDefaultPriority),
	only(defaultTolerationSeconds),
}

func (r *Registry) admit(kind *kinds.Kind, obj kinds.Object) error {
	for _, step := range admission {
		if err := step(r.Cache, kind, obj); err != nil {
			return err
		}
	}
	return nil
}

// only makes a step for one kind, whose errors are refusals.
func only[T kinds.Object](step func(*cache.Cache, T) error) admissionStep {
	return func(c *cache.Cache, kind *kinds.Kind, obj kinds.Object) error {
		if typed, ok := obj.(T); ok {
			if err := step(c, typed); err != nil {
				return forbidden(kind, obj, err)
			}
		}
		return nil
	}
}

func forbidden(kind *kinds.Kind, obj kinds.Object, why error) *apierrors.StatusError {
	return apierrors.NewForbidden(kind.GroupResource(), cmp.Or(obj.GetGenerateName(), obj.GetName()), why)
}

// namespaceLifecycle keeps objects out of namespaces that do not exist, or are being emptied.
func namespaceLifecycle(c *cache.Cache, kind *kinds.Kind, obj kinds.Object) error {
	if !kind.Namespaced {
		return nil
	}
	name := obj.GetNamespace()
	namespace := c.Get(kinds.Namespace, "", name)
	if namespace == nil {
		return apierrors.NewNotFound(kinds.Namespace.GroupResource(), name)
	}
	if namespace.Object.GetDeletionTimestamp() == nil {
		return nil
	}
	err := forbidden(kind, obj, fmt.Errorf("unable to create new content in namespace %s because it is being terminated", name))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace", Message: "namespace " + name + " is being terminated",
	}}
	return err
}

// serviceAccount gives every pod an identity that exists, and that identity's credentials for pulling images.
func serviceAccount(c *cache.Cache, pod *corev1.Pod) error {
	if pods.Mirror(pod) { // a kubelet could otherwise get at any Secret, by making up a pod that uses it
		return pods.CheckStandsAlone(&pod.Spec)
	}
	name := cmp.Or(pod.Spec.ServiceAccountName, "default")
	pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = name, name
	account := c.Get(kinds.ServiceAccount, pod.Namespace, name)
	if account == nil {
		return fmt.Errorf("error looking up service account %s/%s: serviceaccount %q not found", pod.Namespace, name, name)
	}
	if len(pod.Spec.ImagePullSecrets) == 0 {
		pod.Spec.ImagePullSecrets = slices.Clone(account.Object.(*corev1.ServiceAccount).ImagePullSecrets)
	}
	return nil
}

// taintNodesByCondition keeps pods off a new node until the node controller has seen that it is ready.
func taintNodesByCondition(_ *cache.Cache, node *corev1.Node) error {
	notReady := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&notReady) }) {
		node.Spec.Taints = append(node.Spec.Taints, notReady)
	}
	return nil
}

// priority gives a pod the priority of its class, or of the class that is the default.
func priority(c *cache.Cache, pod *corev1.Pod) error {
	class := defaultPriorityClass(c)
	if name := pod.Spec.PriorityClassName; name != "" {
		item := c.Get(kinds.PriorityClass, "", name)
		if item == nil {
			return fmt.Errorf("no PriorityClass with name %s was found", name)
		}
		class = item.Object.(*schedulingv1.PriorityClass)
	}
	if given := pod.Spec.Priority; given != nil && *given != class.Value {
		return fmt.Errorf("the integer value of priority (%d) must not be provided in pod spec; "+
			"priority admission controller computed %d from the given PriorityClass name", *given, class.Value)
	}
	if given := pod.Spec.PreemptionPolicy; given != nil && *given != *class.PreemptionPolicy {
		return fmt.Errorf("the string value of PreemptionPolicy (%s) must not be provided in pod spec; "+
			"priority admission controller computed %s from the given PriorityClass name", *given, *class.PreemptionPolicy)
	}
	pod.Spec.PriorityClassName, pod.Spec.Priority, pod.Spec.PreemptionPolicy = class.Name, new(class.Value), new(*class.PreemptionPolicy)
	return nil
}

func defaultPriorityClass(c *cache.Cache) *schedulingv1.PriorityClass {
	lowest := &schedulingv1.PriorityClass{PreemptionPolicy: new(corev1.PreemptLowerPriority)}
	for _, class := range all[*schedulingv1.PriorityClass](c, kinds.PriorityClass, "") {
		if class.GlobalDefault && (!lowest.GlobalDefault || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

func oneDefaultPriority(c *cache.Cache, class *schedulingv1.PriorityClass) error {
	if other := defaultPriorityClass(c); class.GlobalDefault && other.GlobalDefault && other.Name != class.Name {
		return fmt.Errorf("PriorityClass %s is already marked as default. Only one default can exist", other.Name)
	}
	return nil
}

// all returns the objects of a kind in a namespace.
func all[T kinds.Object](c *cache.Cache, kind *kinds.Kind, namespace string) (objects []T) {
	items, _ := c.List(kind, func(obj kinds.Object) bool { return obj.GetNamespace() == namespace })
	for _, item := range items {
		objects = append(objects, item.Object.(T))
	}
	return objects
}

// defaultTolerationSeconds is where the five minutes come from that a pod may stay on a dead node.
func defaultTolerationSeconds(_ *cache.Cache, pod *corev1.Pod) error {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		covers := func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}
		if !slices.ContainsFunc(pod.Spec.Tolerations, covers) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
	return nil
}
