// Package nodeswitch connects the processes of a simulated cluster, as an Ethernet switch connects machines.
//
// The switch is a directory with a Unix socket for each address. So it needs no address and no port of the host, and no
// process of its own. What travels through it is described in package simnet.
package nodeswitch

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/orrery-k8s/orrery/internal/api/network"
	"github.com/orrery-k8s/orrery/internal/local/simnet"
)

// A Switch connects the nodes, the DNS server and the router, which are all in network.NodeRange.
type Switch struct {
	// Dir has the sockets. Only the cluster's user can enter it.
	Dir string
	// IsDown reports whether the link of an address is down, as it is after "orrery node partition". It may be nil.
	IsDown func(netip.Addr) bool
}

// Uplink is the address that gets the packets for all addresses that are not attached to the switch. On a machine that
// has joined a cluster, it leads to the cluster's switch.
var Uplink = netip.IPv4Unspecified()

// A frame is a packet on its way between two addresses of the switch, as an Ethernet frame is. It is the first thing
// that is sent on a socket. The answer is one byte: the index of its result in results.
type frame struct {
	Sender, Receiver netip.Addr
	Packet           simnet.Packet
}

var results = []error{nil, simnet.ErrRefused, simnet.ErrNoRoute, simnet.ErrDropped, simnet.ErrOutside}

// maxHops does the job of IP's "time to live". Without it, two Services whose endpoints are each other's node ports would
// pass a packet back and forth until the nodes have no file descriptors left.
const maxHops = 8

const (
	// answerTimeout is how long a sender waits for a process that is suspended or overloaded. Then the packet counts as lost.
	answerTimeout = 5 * time.Second
	// linkPollInterval is how often a connection that is cut off checks whether its link is up again.
	linkPollInterval = 200 * time.Millisecond
)

// NextHop returns the address on the switch that a destination is behind. Node N has the pods in 10.244.N.0/24.
func NextHop(destination netip.Addr) (netip.Addr, bool) {
	if !network.PodRange.Contains(destination) {
		return destination, network.NodeRange.Contains(destination)
	}
	node := network.NodeRange.Addr().As4()
	node[3] = destination.As4()[2]
	return netip.AddrFrom4(node), true
}

// DialFromRouter connects to a node or a pod from outside the nodes, as a load balancer does. As on a
// real network, Services' cluster IPs cannot be reached from there.
func (s *Switch) DialFromRouter(ctx context.Context, protocol string, to netip.AddrPort) (net.Conn, error) {
	send := func(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
		return s.Send(ctx, network.RouterIP, packet)
	}
	stream, err := simnet.Dial(ctx, send, protocol, network.RouterIP, to)
	if err != nil {
		return nil, simnet.AsDialError(err, protocol, to)
	}
	return stream, nil
}

// Send passes a packet from one address on the switch to the next hop.
func (s *Switch) Send(ctx context.Context, sender netip.Addr, packet simnet.Packet) (simnet.Stream, error) {
	receiver, found := NextHop(packet.To.Addr())
	if !found {
		return nil, simnet.ErrOutside
	}
	if packet.Hops++; packet.Hops > maxHops {
		return nil, simnet.ErrNoRoute
	}
	return s.send(ctx, frame{Sender: sender, Receiver: receiver, Packet: packet})
}

func (s *Switch) send(ctx context.Context, f frame) (simnet.Stream, error) {
	if s.isCutOff(f) {
		return nil, simnet.ErrDropped
	}
	conn, err := s.DialSocket(f.Receiver)
	if errors.Is(err, fs.ErrNotExist) {
		conn, err = s.DialSocket(Uplink)
	}
	if err != nil && (f.Receiver == network.DNSIP || f.Receiver == network.RouterIP) {
		return nil, simnet.ErrRefused // the router is always there, even if its DNS server is not
	}
	if err != nil {
		return nil, simnet.ErrDropped
	}
	if err := exchange(ctx, conn, f); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// exchange sends a frame, and returns the result that the receiver reports.
func exchange(ctx context.Context, conn net.Conn, f frame) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	encoded, err := json.Marshal(f)
	if err != nil {
		return err
	}
	answer := make([]byte, 1)
	if _, err = simnet.Datagrams(conn.(simnet.Stream)).Write(encoded); err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	if !keepOpen() || err != nil || int(answer[0]) >= len(results) {
		return simnet.ErrDropped
	}
	return results[answer[0]]
}

// Attach gives an address's packets to a handler, until the result is closed.
func (s *Switch) Attach(address netip.Addr, handler simnet.Handler) (io.Closer, error) {
	return s.AttachSocket(address, func(conn simnet.Stream) {
		s.receive(conn, func(ctx context.Context, f frame) (simnet.Stream, error) { return handler(ctx, f.Packet) })
	})
}

// Forward serves a connection that was made to a socket of another machine's switch, and has come through a tunnel.
func (s *Switch) Forward(conn simnet.HalfCloser) { s.receive(conn, s.send) }

// receive serves one connection to a socket: it reads the frame, answers, and then carries the data.
func (s *Switch) receive(conn simnet.HalfCloser, handle func(context.Context, frame) (simnet.Stream, error)) {
	defer conn.Close()
	var f frame
	encoded, err := simnet.ReadDatagram(conn)
	if err != nil || json.Unmarshal(encoded, &f) != nil || !f.Packet.To.Addr().Is4() || !f.Receiver.Is4() || s.isCutOff(f) {
		return // the sender takes the missing answer for a dropped packet
	}
	stream, err := handle(context.Background(), f)
	result := slices.IndexFunc(results, func(known error) bool { return errors.Is(err, known) })
	_, _ = conn.Write([]byte{byte(result)}) // if this fails, so does the first read
	if err == nil {
		SpliceWhileUp(conn, stream, func() bool { return s.isCutOff(f) })
	}
}

// LinkIsDown reports whether an address is disconnected from the switch.
func (s *Switch) LinkIsDown(address netip.Addr) bool { return s.IsDown != nil && s.IsDown(address) }

func (s *Switch) isCutOff(f frame) bool { return s.LinkIsDown(f.Sender) || s.LinkIsDown(f.Receiver) }

// SpliceWhileUp is simnet.Splice for a connection over a link that may go down. The connection then hangs, and
// continues when the link is up again, as a TCP connection does.
func SpliceWhileUp(a, b simnet.HalfCloser, isDown func() bool) {
	simnet.Splice(link{a, isDown}, link{b, isDown})
}

// A link holds back what it has read while it is down.
type link struct {
	simnet.HalfCloser
	isDown func() bool
}

func (l link) Read(buffer []byte) (int, error) {
	n, err := l.HalfCloser.Read(buffer)
	for l.isDown() {
		time.Sleep(linkPollInterval)
	}
	return n, err
}

// RuleFile returns the file in which a node's proxy keeps its rules, for that node to read.
func (s *Switch) RuleFile(node netip.Addr) string {
	return filepath.Join(s.Dir, node.String()+".rules")
}

// Reset removes the rules of a node, as a reboot does.
func (s *Switch) Reset(node netip.Addr) error { return os.RemoveAll(s.RuleFile(node)) }
