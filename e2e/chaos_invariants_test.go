package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orrery-k8s/orrery/store"
)

// A ledger follows etcd's history, and knows who holds what.
type ledger struct {
	nodeOf  map[types.UID]string
	demands map[string]demand   // by key
	holds   map[string][]string // the same
}

type demand struct {
	node string
	cpu  int64
}

// checkEveryRevision checks what must never be, not even for a moment.
func checkEveryRevision(writes []store.Entry) error {
	l := ledger{map[types.UID]string{}, map[string]demand{}, map[string][]string{}}
	for _, write := range writes {
		var err error
		delete(l.demands, write.Key)
		delete(l.holds, write.Key)
		switch resource, _, _ := strings.Cut(strings.TrimPrefix(write.Key, "/registry/"), "/"); resource {
		case "pods":
			err = enter(write, l.pod)
		case "services":
			err = enter(write, l.service)
		case "persistentvolumeclaims":
			err = enter(write, l.claim)
		case "nodes":
			err = enter(write, l.node)
		}
		if err != nil {
			return fmt.Errorf("at revision %d, of %s: %w", write.Revision, write.Key, err)
		}
	}
	return nil
}

func enter[T any](write store.Entry, rule func(key string, obj *T) error) error {
	if write.Value == nil {
		return nil
	}
	obj := new(T)
	if err := json.Unmarshal(write.Value, obj); err != nil {
		return err
	}
	return rule(write.Key, obj)
}

func (l ledger) pod(key string, pod *corev1.Pod) error {
	node := pod.Spec.NodeName
	if first := l.nodeOf[pod.UID]; first != "" && first != node {
		return fmt.Errorf("it was bound twice: to %q, and to %q", first, node)
	}
	if l.nodeOf[pod.UID] = node; node == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	var own, total int64
	for _, container := range pod.Spec.Containers {
		own += container.Resources.Requests.Cpu().MilliValue()
	}
	l.demands[key] = demand{node, own}
	for _, other := range l.demands {
		if other.node == node {
			total += other.cpu
		}
	}
	if total > nodeCPU {
		return fmt.Errorf("%s is overcommitted, with %dm of %dm: %v", node, total, nodeCPU, l.demands)
	}
	return nil
}

func (l ledger) service(key string, service *corev1.Service) error {
	things := []string{"the address " + service.Spec.ClusterIP}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			things = append(things, fmt.Sprint("the node port ", port.NodePort))
		}
	}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		things = append(things, "the address "+ingress.IP)
	}
	return l.take(key, things...)
}

func (l ledger) claim(key string, claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.VolumeName == "" {
		return nil
	}
	return l.take(key, "the volume "+claim.Spec.VolumeName)
}

// node counts on every disk being ReadWriteOnce.
func (l ledger) node(key string, node *corev1.Node) error {
	var things []string
	for _, disk := range node.Status.VolumesAttached {
		things = append(things, "the attachment of "+string(disk.Name))
	}
	return l.take(key, things...)
}

func (l ledger) take(key string, things ...string) error {
	for other, held := range l.holds {
		for _, thing := range things {
			if slices.Contains(held, thing) {
				return fmt.Errorf("%s has two holders: the other is %s", thing, other)
			}
		}
	}
	l.holds[key] = things
	return nil
}
