package kernel

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// These errors have Linux's wording, because the programs print them.
var (
	ErrRefused             = errors.New("Connection refused")
	ErrTimedOut            = errors.New("Connection timed out")
	ErrNoRoute             = errors.New("No route to host")
	ErrAddressInUse        = errors.New("Address already in use")
	ErrAddressNotAvailable = errors.New("Cannot assign requested address")
)

// ErrOutside is the error for an address outside the cluster. A program that gets it calls NotSimulated.
var ErrOutside = errors.New("a connection to an address outside the cluster")

// A Network is the network namespace of a pod, which all its containers share. A protocol is "tcp", "udp" or "icmp".
//
// UDP is simulated as a connection for each client, on which one Write sends one datagram, and one Read receives one.
// To dial "icmp" is to ping: it succeeds if the address answers.
type Network interface {
	// Dial connects to an address. If the packets are dropped, it waits until ctx ends, or for two minutes.
	Dial(ctx context.Context, protocol string, to netip.AddrPort) (Conn, error)
	// Listen opens a port. The address 0.0.0.0 stands for all addresses, and [AllPorts] for every port that nothing else
	// listens on.
	Listen(protocol string, at netip.AddrPort) (net.Listener, error)
	// Sockets lists the ports that are open, and the connections.
	Sockets() []Socket
	// Interface returns the pod's address with the length of its subnet, and its default gateway.
	Interface() (address netip.Prefix, gateway netip.Addr)
}

// AllPorts is the port for a server that stands in for an unknown one.
const AllPorts = 0

// A Conn is a connection. Its addresses are of the type *net.TCPAddr or *net.UDPAddr.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// A Socket is what netstat shows.
type Socket struct {
	Protocol      string
	Local, Remote netip.AddrPort // Remote is the zero value for a listener
}

// Dial opens a connection that is closed when the process exits, if not before. Any goroutine may use it: after the
// process has been killed, its calls return errors.
func (p *Process) Dial(ctx context.Context, protocol string, to netip.AddrPort) (Conn, error) {
	p.unpaidWork.Add(int64(connectionCost))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	conn, err := p.Container.Network.Dial(ctx, protocol, to)
	if err != nil {
		return nil, err
	}
	return p.ownConn(conn)
}

// Listen opens a port that is closed when the process exits, if not before. The connections that it accepts are Conns.
func (p *Process) Listen(protocol string, at netip.AddrPort) (net.Listener, error) {
	if !p.mayListenOn(at.Port()) {
		return nil, memfs.ErrPermission
	}
	listener, err := p.Container.Network.Listen(protocol, at)
	if err != nil {
		return nil, err
	}
	owned := &ownedListener{listener, p}
	return owned, p.own(owned)
}

// maxSockets is how many sockets a process may have open.
const maxSockets = 256

// own records a socket of the process. It closes the socket if it returns an error.
func (p *Process) own(socket io.Closer) error {
	p.Container.mu.Lock()
	hasRoom := !p.exited && len(p.sockets) < maxSockets
	if hasRoom {
		p.sockets[socket] = true
	}
	p.Container.mu.Unlock()
	if !hasRoom {
		_ = socket.Close()
		return ErrTooManyFiles
	}
	return nil
}

func (p *Process) disown(socket io.Closer) {
	p.Container.mu.Lock()
	defer p.Container.mu.Unlock()
	delete(p.sockets, socket)
}

func (p *Process) ownConn(conn Conn) (Conn, error) {
	owned := &ownedConn{conn, p}
	if err := p.own(owned); err != nil {
		return nil, err
	}
	return owned, nil
}

type ownedListener struct {
	net.Listener
	process *Process
}

func (l *ownedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if owned, err := l.process.ownConn(conn.(Conn)); err == nil {
			return owned, nil
		}
	}
}

func (l *ownedListener) Close() error {
	l.process.disown(l)
	return l.Listener.Close()
}

type ownedConn struct {
	Conn
	process *Process
}

// Write adds to what the process has to pay at its next system call. It cannot pay here, because the calling goroutine
// may belong to a library, and must not be ended.
func (c *ownedConn) Write(data []byte) (int, error) {
	c.process.unpaidWork.Add(int64(callCost + time.Duration(len(data))*byteCost))
	return c.Conn.Write(data)
}

func (c *ownedConn) Close() error {
	c.process.disown(c)
	return c.Conn.Close()
}
