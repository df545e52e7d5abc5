package sim

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
	"github.com/orrery-k8s/orrery/sim/internal/netstack"
)

// Connect attaches the node to the switch, so that other nodes and the host can reach its pods.
func (m *Machine) Connect() error { return m.router.Attach() }

// Dial connects the kubelet to a port of the node or of a pod, for a probe or a hook. The connection is in the simulated
// network, so it cannot reach the host.
func (m *Machine) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	if err != nil {
		return nil, fmt.Errorf("dial tcp %s: no such host: a simulated node resolves no name but localhost", address)
	}
	return dial(ctx, m.router.Node(), to)
}

func dial(ctx context.Context, from *netstack.Namespace, to netip.AddrPort) (simnet.Stream, error) {
	stream, err := from.Connect(ctx, simnet.TCP, to)
	if err != nil {
		return nil, simnet.AsDialError(err, simnet.TCP, to)
	}
	return stream, nil
}

// PortForward implements portforward.PortForwarder. It serves one forwarded connection. As in containerd, that comes
// from inside the pod, so it reaches a server that listens only on localhost, and no NetworkPolicy applies.
func (s *sandbox) PortForward(ctx context.Context, _, _ string, port int32, client io.ReadWriteCloser) error {
	server, err := dial(ctx, s.network, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port)))
	if err != nil {
		return err
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.CloseWrite()
	}()
	_, _ = io.Copy(client, server) // either side may hang up at any time
	return nil
}
