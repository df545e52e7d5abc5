package nodeswitch

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
)

var (
	node1 = netip.MustParseAddr("172.28.0.1")
	node2 = netip.MustParseAddr("172.28.0.2")
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// attachNode2 attaches a node on which port 80 answers with the address that the packet was for.
func attachNode2(t *testing.T, s *Switch) {
	attachment, err := s.Attach(node2, func(_ context.Context, packet simnet.Packet) (simnet.Stream, error) {
		if packet.To.Port() != 80 {
			return nil, simnet.ErrRefused
		}
		client, server, err := simnet.Pair()
		if err != nil {
			return nil, err
		}
		defer server.Close()
		_, err = io.WriteString(server, packet.To.String())
		return client, err
	})
	check(t, err)
	t.Cleanup(func() { check(t, attachment.Close()) })
}

func expect(t *testing.T, s *Switch, to string, want error) {
	t.Helper()
	stream, err := s.Send(t.Context(), node1, simnet.Packet{Protocol: simnet.TCP, To: netip.MustParseAddrPort(to)})
	if !errors.Is(err, want) {
		t.Fatalf("to %s: got %v, want %v", to, err, want)
	}
	if err == nil {
		defer stream.Close()
		if answer, _ := io.ReadAll(stream); string(answer) != to {
			t.Errorf("to %s: the answer is %q", to, answer)
		}
	}
}

func TestSend(t *testing.T) {
	var isPartitioned atomic.Bool
	s := &Switch{
		Dir:    filepath.Join(t.TempDir(), strings.Repeat("longer than the path of a socket ", 4)),
		IsDown: func(ip netip.Addr) bool { return ip == node2 && isPartitioned.Load() },
	}
	attachNode2(t, s)
	expect(t, s, "172.28.0.2:80", nil)
	expect(t, s, "10.244.2.9:80", nil)
	expect(t, s, "10.244.2.9:81", simnet.ErrRefused)
	expect(t, s, "10.244.3.9:80", simnet.ErrDropped)
	expect(t, s, "172.28.0.253:53", simnet.ErrRefused)
	expect(t, s, "127.0.0.1:80", simnet.ErrOutside)
	isPartitioned.Store(true)
	expect(t, s, "10.244.2.9:80", simnet.ErrDropped)
}

func TestAnUplinkLeadsToAnotherSwitch(t *testing.T) {
	joined, cluster := &Switch{Dir: t.TempDir()}, &Switch{Dir: t.TempDir()}
	attachNode2(t, cluster)
	uplink, err := joined.AttachSocket(Uplink, func(conn simnet.Stream) { cluster.Forward(conn) })
	check(t, err)
	defer uplink.Close()
	expect(t, joined, "10.244.2.9:80", nil)
	expect(t, joined, "10.244.2.9:81", simnet.ErrRefused)
	expect(t, joined, "10.244.3.9:80", simnet.ErrDropped)
}

func TestARoutingLoopEnds(t *testing.T) {
	s := &Switch{Dir: t.TempDir()}
	var crossings atomic.Int64
	attachment, err := s.Attach(node2, func(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
		if crossings.Add(1) > maxHops {
			return nil, simnet.ErrRefused
		}
		return s.Send(ctx, node2, packet)
	})
	check(t, err)
	defer attachment.Close()
	expect(t, s, "172.28.0.2:80", simnet.ErrNoRoute)
}
