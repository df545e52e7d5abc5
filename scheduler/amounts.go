package scheduler

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// amounts are resources as plain numbers: thousandths of a CPU, and bytes or pieces of anything else. The three that
// are read for every pod and every node are also kept outside the map.
type amounts struct {
	cpu, memory, pods int64
	all               map[corev1.ResourceName]int64
}

func (a *amounts) of(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return a.cpu
	case corev1.ResourceMemory:
		return a.memory
	case corev1.ResourcePods:
		return a.pods
	}
	return a.all[name]
}

// add adds some more, or with a sign of -1 takes them out.
func (a *amounts) add(more amounts, sign int64) {
	a.cpu, a.memory, a.pods = a.cpu+sign*more.cpu, a.memory+sign*more.memory, a.pods+sign*more.pods
	for name, amount := range more.all {
		a.all[name] += sign * amount
	}
}

// maxAmount, 4 PiB, is more than any node has, and leaves room to add up a node's pods without overflow.
var maxAmount = *resource.NewQuantity(1<<52, resource.BinarySI)

func amountsOf(list corev1.ResourceList) amounts {
	all := map[corev1.ResourceName]int64{}
	for name, quantity := range list {
		switch {
		case quantity.Cmp(maxAmount) > 0:
			all[name] = maxAmount.Value()
		case name == corev1.ResourceCPU:
			all[name] = min(quantity.MilliValue(), maxAmount.Value())
		default:
			all[name] = quantity.Value()
		}
	}
	return amounts{all[corev1.ResourceCPU], all[corev1.ResourceMemory], all[corev1.ResourcePods], all}
}

// quantity shows an amount as a manifest would.
func quantity(name corev1.ResourceName, amount int64) string {
	if name == corev1.ResourceCPU {
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	}
	return resource.NewQuantity(amount, resource.BinarySI).String()
}
