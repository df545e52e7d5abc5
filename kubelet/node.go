package kubelet

import (
	"context"
	"maps"
	"runtime"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/timing"
	"github.com/orrery-k8s/orrery/internal/version"
)

const (
	maxPods      = 110
	leaseSeconds = 40
)

// heartbeat registers the node, and then says every ten seconds that it is alive. It says so in a Lease and not in
// the Node, because a Node is large and everyone watches it.
func (k *kubelet) heartbeat(ctx context.Context) {
	if k.Insist(ctx, "register the node", func() error { return k.register(ctx) }) != nil {
		return
	}
	for k.Insist(ctx, "report that the node is alive", func() error { return k.beat(ctx) }) == nil {
		select {
		case <-time.After(k.Speed.Of(timing.Heartbeat)):
		case <-ctx.Done():
			return
		}
	}
}

func (k *kubelet) register(ctx context.Context) error {
	name := k.options.NodeName
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
		}},
		Spec: corev1.NodeSpec{PodCIDR: k.options.PodCIDR.String()},
	}
	node.Status = k.nodeStatus(node.Status, nil, time.Now())
	switch _, err := k.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); {
	case err == nil:
		k.Log.Tell(k.Name, "created Node %s: a node registers itself", name)
	case !apierrors.IsAlreadyExists(err):
		return err
	}
	// Events about a node have its name for a UID, which is what "kubectl describe node" looks for.
	k.Events.Event(&corev1.ObjectReference{Kind: "Node", Name: name, UID: types.UID(name)}, corev1.EventTypeNormal, "Starting", "Starting kubelet.")
	return nil
}

func (k *kubelet) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	node, err := k.Client.CoreV1().Nodes().Get(ctx, k.options.NodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	_, trouble := k.runtime.Version(ctx, &runtimeapi.VersionRequest{})
	if status := k.nodeStatus(node.Status, trouble, time.Now()); !equality.Semantic.DeepEqual(status, node.Status) {
		node.Status = status
		if node, err = k.Client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return k.renewLease(ctx, node)
}

func (k *kubelet) renewLease(ctx context.Context, node *corev1.Node) error {
	leases := k.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease, err := leases.Get(ctx, node.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	lease.Name, lease.OwnerReferences = node.Name, []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: new(metav1.NowMicro())}
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{}) // which creates a Lease that is not there
	return err
}

// nodeStatus returns the status to report, which equals the old one unless there is news or that is five minutes old.
// trouble is why the runtime does not answer, or nil.
func (k *kubelet) nodeStatus(old corev1.NodeStatus, trouble error, now time.Time) corev1.NodeStatus {
	status := *old.DeepCopy()
	machine := k.machine()
	status.Capacity = corev1.ResourceList{}
	maps.Copy(status.Capacity, old.Capacity) // an administrator may have added resources of their own
	maps.Copy(status.Capacity, corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(machine.cpus, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(machine.memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(machine.disk, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(maxPods, resource.DecimalSI),
	})
	status.Allocatable = status.Capacity
	status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: k.options.NodeIP.String()}, {Type: corev1.NodeHostName, Address: k.options.NodeName},
	}
	status.NodeInfo = corev1.NodeSystemInfo{
		OperatingSystem: "linux", Architecture: runtime.GOARCH, OSImage: machine.os, KernelVersion: machine.kernel,
		KubeletVersion: version.Kubernetes, ContainerRuntimeVersion: k.version.RuntimeName + "://" + strings.TrimPrefix(k.version.RuntimeVersion, "v"),
	}

	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
	if trouble != nil {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", "container runtime is down"
	}
	// Pressure means that an eviction threshold has been crossed, and this kubelet has none.
	for _, condition := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		ready,
	} {
		setNodeCondition(&status, condition, now, k.Speed.Of(timing.NodeStatus))
	}
	return status
}

func setNodeCondition(status *corev1.NodeStatus, condition corev1.NodeCondition, now time.Time, maxAge time.Duration) {
	condition.LastHeartbeatTime, condition.LastTransitionTime = timestamp(now.UnixNano()), timestamp(now.UnixNano())
	for i, old := range status.Conditions {
		if old.Type != condition.Type {
			continue
		}
		if old.Status == condition.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
		if old.Status != condition.Status || now.Sub(old.LastHeartbeatTime.Time) >= maxAge {
			status.Conditions[i] = condition
		}
		return
	}
	status.Conditions = append(status.Conditions, condition)
}

// A machine is what a node has to offer. Real nodes all report the whole host, as kind's do.
type machine struct {
	cpus, memory, disk int64
	os, kernel         string
}

func (k *kubelet) machine() machine {
	if k.simulated() {
		return machine{cpus: 4, memory: 8 << 30, disk: 100 << 30, os: "Orrery (simulated)", kernel: "simulated"}
	}
	return hostMachine(k.options.PodLogDir)
}
