package admission

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// priority gives a pod the priority of its class, or of the class that is the default.
func priority(w *Write, pod *corev1.Pod) error {
	class := defaultPriorityClass(w.Cache)
	if name := pod.Spec.PriorityClassName; name != "" {
		item := w.Cache.Get(kinds.PriorityClass, "", name)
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
	for _, class := range cache.All[*schedulingv1.PriorityClass](c, kinds.PriorityClass, "") {
		if class.GlobalDefault && (!lowest.GlobalDefault || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

func oneDefaultPriority(w *Write, class *schedulingv1.PriorityClass) error {
	if other := defaultPriorityClass(w.Cache); class.GlobalDefault && other.GlobalDefault && other.Name != class.Name {
		return fmt.Errorf("PriorityClass %s is already marked as default. Only one default can exist", other.Name)
	}
	return nil
}

func keepSystemPriorities(w *Write) error {
	if w.Kind == kinds.PriorityClass && w.Object == nil && kinds.SystemPriorities[w.Old.GetName()] != 0 {
		return errors.New("this is a system priority class and cannot be deleted")
	}
	return nil
}
