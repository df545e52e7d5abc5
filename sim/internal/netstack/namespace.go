// Package netstack is the network namespace of a simulated pod or node: its address, its open ports and its connections.
//
// All containers of a pod share one namespace. That is why they reach each other on localhost, and why two of them cannot
// listen on the same port.
package netstack

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// Each connection takes file descriptors of the kubelet. One pod must not take them all, or the probes of the others fail.
const (
	maxConnectionsOfNode = 1024
	maxConnectionsOfPod  = 384
)

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// A Config describes a namespace's network interface.
type Config struct {
	Address netip.Prefix // with the length of its subnet
	Gateway netip.Addr
	// Send gets the packets that leave the namespace.
	Send simnet.Handler
	// Connections counts the open connections of all the node's namespaces.
	Connections *atomic.Int64
}

// A Namespace implements kernel.Network.
type Namespace struct {
	config Config

	mu          sync.Mutex
	listeners   map[endpoint]*listener
	connections map[*connection]bool
}

// An endpoint is what a listener is bound to.
type endpoint struct {
	protocol string
	address  netip.AddrPort
}

// New returns a namespace in which nothing listens.
func New(config Config) *Namespace {
	return &Namespace{config: config, listeners: map[endpoint]*listener{}, connections: map[*connection]bool{}}
}

// Interface implements kernel.Network.
func (n *Namespace) Interface() (netip.Prefix, netip.Addr) { return n.config.Address, n.config.Gateway }

// Dial implements kernel.Network.
func (n *Namespace) Dial(ctx context.Context, protocol string, to netip.AddrPort) (kernel.Conn, error) {
	stream, err := n.Connect(ctx, protocol, to)
	switch {
	case errors.Is(err, simnet.ErrRefused):
		return nil, kernel.ErrRefused
	case errors.Is(err, simnet.ErrNoRoute):
		return nil, kernel.ErrNoRoute
	case errors.Is(err, simnet.ErrOutside):
		return nil, kernel.ErrOutside
	case errors.Is(err, syscall.ETIMEDOUT):
		return nil, kernel.ErrTimedOut
	case err != nil:
		return nil, err
	}
	return n.track(stream)
}

// Connect is Dial for the runtime's own connections, such as those of probes. Its errors are those of package simnet.
func (n *Namespace) Connect(ctx context.Context, protocol string, to netip.AddrPort) (simnet.Stream, error) {
	ip := to.Addr().Unmap()
	if ip.IsUnspecified() || ip == netip.IPv6Loopback() {
		ip = localhost
	}
	to = netip.AddrPortFrom(ip, to.Port())
	if ip.IsLoopback() {
		return simnet.Dial(ctx, n.Deliver, protocol, localhost, to)
	}
	return simnet.Dial(ctx, n.config.Send, protocol, n.config.Address.Addr(), to)
}

// Deliver passes a packet that has arrived to the server that listens on its port.
func (n *Namespace) Deliver(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
	if packet.Protocol == simnet.ICMP {
		return simnet.AnswerPing()
	}
	server := n.listenerFor(packet)
	if server == nil {
		return nil, simnet.ErrRefused
	}
	return server.Deliver(ctx, packet)
}

// listenerFor returns the listener that matches a packet most exactly, or nil. A server that is bound to 127.0.0.1 does
// not match a packet to the pod's address, which is a common reason for "connection refused".
func (n *Namespace) listenerFor(packet simnet.Packet) *listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, address := range []netip.AddrPort{
		packet.To,
		netip.AddrPortFrom(netip.IPv4Unspecified(), packet.To.Port()),
		netip.AddrPortFrom(netip.IPv4Unspecified(), kernel.AllPorts),
	} {
		if found := n.listeners[endpoint{packet.Protocol, address}]; found != nil {
			return found
		}
	}
	return nil
}

// Listen implements kernel.Network.
func (n *Namespace) Listen(protocol string, at netip.AddrPort) (net.Listener, error) {
	ip := at.Addr().Unmap()
	if !ip.IsValid() || ip.IsUnspecified() {
		ip = netip.IPv4Unspecified()
	} else if !ip.IsLoopback() && ip != n.config.Address.Addr() {
		return nil, kernel.ErrAddressNotAvailable
	}
	bound := endpoint{protocol, netip.AddrPortFrom(ip, at.Port())}

	n.mu.Lock()
	defer n.mu.Unlock()
	for other := range n.listeners {
		if bound.overlaps(other) {
			return nil, kernel.ErrAddressInUse
		}
	}
	n.listeners[bound] = &listener{Listener: simnet.NewListener(protocol, bound.address), namespace: n, bound: bound}
	return n.listeners[bound], nil
}

func (e endpoint) overlaps(other endpoint) bool {
	a, b := e.address.Addr(), other.address.Addr()
	return e.protocol == other.protocol && e.address.Port() == other.address.Port() &&
		(a == b || a.IsUnspecified() || b.IsUnspecified())
}

// Sockets implements kernel.Network. The listeners come first.
func (n *Namespace) Sockets() []kernel.Socket {
	n.mu.Lock()
	defer n.mu.Unlock()
	var sockets []kernel.Socket
	for bound := range n.listeners {
		sockets = append(sockets, kernel.Socket{Protocol: bound.protocol, Local: bound.address})
	}
	for conn := range n.connections {
		local, _ := netip.ParseAddrPort(conn.LocalAddr().String())
		remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
		sockets = append(sockets, kernel.Socket{Protocol: conn.LocalAddr().Network(), Local: local, Remote: remote})
	}
	slices.SortFunc(sockets, func(a, b kernel.Socket) int {
		return cmp.Or(a.Remote.Compare(b.Remote), a.Local.Compare(b.Local), cmp.Compare(a.Protocol, b.Protocol))
	})
	return sockets
}

// A listener frees its port when it is closed.
type listener struct {
	*simnet.Listener
	namespace *Namespace
	bound     endpoint
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		stream := conn.(simnet.Stream)
		if l.bound.protocol == simnet.UDP {
			stream = simnet.Datagrams(stream)
		}
		if tracked, err := l.namespace.track(stream); err == nil {
			return tracked, nil
		}
	}
}

func (l *listener) Close() error {
	l.namespace.mu.Lock()
	defer l.namespace.mu.Unlock()
	if l.namespace.listeners[l.bound] == l {
		delete(l.namespace.listeners, l.bound)
	}
	return l.Listener.Close()
}

// A connection is listed by Sockets until it is closed.
type connection struct {
	simnet.Stream
	namespace *Namespace
}

// track records a new connection. It closes the connection if the pod or the node has too many.
func (n *Namespace) track(stream simnet.Stream) (kernel.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.config.Connections.Add(1) > maxConnectionsOfNode || len(n.connections) >= maxConnectionsOfPod {
		n.config.Connections.Add(-1)
		_ = stream.Close()
		return nil, kernel.ErrTooManyFiles
	}
	conn := &connection{stream, n}
	n.connections[conn] = true
	return conn, nil
}

func (c *connection) Close() error {
	c.namespace.mu.Lock()
	defer c.namespace.mu.Unlock()
	if c.namespace.connections[c] {
		delete(c.namespace.connections, c)
		c.namespace.config.Connections.Add(-1)
	}
	return c.Stream.Close()
}
