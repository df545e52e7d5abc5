// Package nodestatus registers a node, and keeps telling the control plane that it is alive.
//
// Nobody creates a Node object for a kubelet: the kubelet registers itself. After that it sends two kinds of heartbeat.
// Every ten seconds it renews a Lease, which is a very small object. It updates the Node's status only when something has
// changed, or every five minutes, because a Node is large and many components watch it.
//
// For example, a node loses its network. The Lease is no longer renewed, and after a grace period the node controller sets
// the Node's Ready condition to Unknown. When the network is back, the next heartbeat finds that the status differs from
// what the kubelet sees, and sets Ready to True again.
package nodestatus

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"runtime"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/controller"
	"github.com/orrery-k8s/orrery/internal/node/cri"
	"github.com/orrery-k8s/orrery/internal/node/host"
	"github.com/orrery-k8s/orrery/internal/timing"
)

const (
	// MaxPods is the default number of pods that a node can run.
	MaxPods = 110

	leaseDurationSeconds = 40
)

// A Manager maintains the Node object and the Lease of one node.
type Manager struct {
	Controller *controller.Controller
	Runtime    cri.Runtime
	Host       host.Host

	NodeName         string
	NodeIP           netip.Addr
	PodCIDR          netip.Prefix
	CapacityOverride corev1.ResourceList         // reported in place of what the machine has; may be nil
	Listener         net.Listener                // of the kubelet's server, whose port is reported; may be nil
	RuntimeVersion   string                      // such as "containerd://2.1.4"; it must be set before Run
	RuntimeFeatures  *runtimeapi.RuntimeFeatures // the same; nil for a runtime that reports none

	VolumesInUse    func() []corev1.UniqueVolumeName
	Pressure        func() []corev1.NodeConditionType // the pressure conditions that are true
	PressureChanged <-chan struct{}                   // causes a heartbeat at once
}

// Run registers the node, and then sends heartbeats until the context ends.
func (m *Manager) Run(ctx context.Context) {
	c := m.Controller
	if err := c.RetryWithBackoff(ctx, "register the node", func() error { return m.register(ctx) }); err != nil {
		return
	}
	for {
		if err := c.RetryWithBackoff(ctx, "report that the node is alive", func() error { return m.heartbeat(ctx) }); err != nil {
			return
		}
		select {
		case <-time.After(c.Speed.Of(timing.NodeLeaseRenewInterval)):
		case <-m.PressureChanged:
		case <-ctx.Done():
			return
		}
	}
}

// InitialNode returns the Node object that the kubelet registers.
func (m *Manager) InitialNode() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: m.NodeName,
			Labels: map[string]string{
				corev1.LabelHostname:   m.NodeName,
				corev1.LabelOSStable:   "linux",
				corev1.LabelArchStable: runtime.GOARCH,
			},
		},
		Spec:   corev1.NodeSpec{PodCIDR: m.PodCIDR.String()},
		Status: m.computeStatus(corev1.NodeStatus{}, true, time.Now()),
	}
}

// register creates the Node, unless it exists from an earlier run of the kubelet.
func (m *Manager) register(ctx context.Context) error {
	_, err := m.Controller.Client.CoreV1().Nodes().Create(ctx, m.InitialNode(), metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err == nil {
		m.Controller.Log.Infof(m.Controller.Name, "created Node %s: a node registers itself", m.NodeName)
	}
	m.Controller.Events.Event(m.Reference(), corev1.EventTypeNormal, "Starting", "Starting kubelet.")
	return nil
}

// heartbeat updates the Node's status if that is necessary, and renews the Lease.
func (m *Manager) heartbeat(ctx context.Context) error {
	node, err := m.GetNode(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timing.NodeLeaseTimeout.Default)
	defer cancel()
	_, runtimeErr := m.Runtime.Version(ctx, &runtimeapi.VersionRequest{})
	status := m.computeStatus(node.Status, runtimeErr == nil, time.Now())
	if !equality.Semantic.DeepEqual(status, node.Status) {
		old := node.DeepCopy()
		node.Status = status
		if node, err = m.Controller.Client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
		m.recordConditionChanges(old, node)
	}
	return m.renewLease(ctx, node)
}

// GetNode reads the Node from the API server. If that times out, the connection may have died without being closed. It is
// then dropped, so that all watches start again on a new one.
func (m *Manager) GetNode(ctx context.Context) (*corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, m.Controller.Speed.Of(timing.NodeLeaseTimeout))
	defer cancel()
	node, err := m.Controller.Client.CoreV1().Nodes().Get(ctx, m.NodeName, metav1.GetOptions{})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		m.Controller.Reconnect()
	}
	return node, err
}

func (m *Manager) renewLease(ctx context.Context, node *corev1.Node) error {
	leases := m.Controller.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease, err := leases.Get(ctx, node.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	lease.Name = node.Name
	lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       &node.Name,
		LeaseDurationSeconds: new(int32(leaseDurationSeconds)),
		RenewTime:            new(metav1.NowMicro()),
	}
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{}) // an update creates a Lease that does not exist
	return err
}

// Reference returns the involvedObject for an Event about the node. Its UID is the node's name, because that is what
// "kubectl describe node" searches for.
func (m *Manager) Reference() *corev1.ObjectReference {
	return &corev1.ObjectReference{Kind: "Node", Name: m.NodeName, UID: types.UID(m.NodeName)}
}
