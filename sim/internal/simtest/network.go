package simtest

import (
	"context"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
	"github.com/orrery-k8s/orrery/sim/internal/netstack"
)

var (
	podRange = netip.MustParsePrefix("10.0.0.0/8")
	// Blackhole is an address whose packets are dropped.
	Blackhole = netip.MustParseAddr("10.9.9.9")
)

// A Network connects pods directly, without nodes or rules. Its zero value is ready to use. Addresses that do not begin
// with 10 are outside the cluster.
type Network struct {
	pods        sync.Map // of *netstack.Namespace, by address
	connections atomic.Int64
}

// AddPod returns the namespace of a new pod, for the Network of a container's configuration.
func (n *Network) AddPod(address string) *netstack.Namespace {
	subnet := netip.PrefixFrom(netip.MustParseAddr(address), 24)
	pod := netstack.New(netstack.Config{Address: subnet, Gateway: subnet.Masked().Addr().Next(), Send: n.send, Connections: &n.connections})
	n.pods.Store(subnet.Addr(), pod)
	return pod
}

func (n *Network) send(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
	to := packet.To.Addr()
	pod, found := n.pods.Load(to)
	switch {
	case found:
		return pod.(*netstack.Namespace).Deliver(ctx, packet)
	case to == Blackhole:
		return nil, simnet.ErrDropped
	case podRange.Contains(to):
		return nil, simnet.ErrNoRoute
	}
	return nil, simnet.ErrOutside
}
