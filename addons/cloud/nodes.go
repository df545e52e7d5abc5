package cloud

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/addons/internal/hostnet"
	"github.com/orrery-k8s/orrery/internal/api/network"
	"github.com/orrery-k8s/orrery/internal/controller"
)

// nodeController gives each node an ExternalIP. As in a cloud, a node's InternalIP cannot be reached from outside.
type nodeController struct {
	*controller.Controller
	host  hostnet.Network
	nodes controller.Informer[*corev1.Node]
}

func addNodeController(manager *controller.Manager, host hostnet.Network) {
	c := &nodeController{host: host, nodes: controller.InformerFor[corev1.Node](manager)}
	c.Controller = manager.NewController("cloud-node-controller", c.reconcile)
	controller.For(c.Controller, c.nodes)
}

func (c *nodeController) reconcile(ctx context.Context, key controller.Key) error {
	node := c.nodes.Get(key)
	internal := internalIP(node)
	if !internal.IsValid() {
		return nil
	}
	external := corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: c.host.NodeAddress(internal).String()}
	if slices.Contains(node.Status.Addresses, external) {
		return nil
	}
	node = node.DeepCopy()
	isExternal := func(address corev1.NodeAddress) bool { return address.Type == corev1.NodeExternalIP }
	node.Status.Addresses = append(slices.DeleteFunc(node.Status.Addresses, isExternal), external)
	ctx = controller.WithReasonf(ctx, "the host reaches its node ports at %s", external.Address)
	_, err := c.Client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

// internalIP returns a node's address in the cluster's network. The result is not valid for nil, or for a Node that is
// not in that network, such as one that a user has created by hand.
func internalIP(node *corev1.Node) netip.Addr {
	if node == nil {
		return netip.Addr{}
	}
	for _, address := range node.Status.Addresses {
		if ip := network.ParseIPv4(address.Address); address.Type == corev1.NodeInternalIP && network.NodeRange.Contains(ip) {
			return ip
		}
	}
	return netip.Addr{}
}
