package simnet

import (
	"context"
	"net"
	"net/netip"
	"sync"
)

// backlog is how many connections may wait for a server to accept them.
const backlog = 128

// A Listener is an open port. It implements net.Listener, and the connections that it accepts are Streams.
type Listener struct {
	address net.Addr

	mu      sync.Mutex
	changed *sync.Cond
	waiting []Stream
	closed  bool
}

// NewListener returns a listener. It gets the packets that its owner passes to Deliver.
func NewListener(protocol string, address netip.AddrPort) *Listener {
	l := &Listener{address: netAddr(protocol, address)}
	l.changed = sync.NewCond(&l.mu)
	return l
}

// Deliver is the last hop of a packet. As in Linux, the connection is open before the server has accepted it.
func (l *Listener) Deliver(_ context.Context, packet Packet) (Stream, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, ErrRefused
	}
	if len(l.waiting) >= backlog {
		return nil, ErrDropped
	}
	client, server, err := Pair()
	if err != nil {
		return nil, ErrDropped // the process has no file descriptor left, so the client should try again
	}
	l.waiting = append(l.waiting, withAddresses(server, packet.Protocol, packet.To, packet.From))
	l.changed.Signal()
	return client, nil
}

// Accept waits for a connection. For UDP, see [Datagrams].
func (l *Listener) Accept() (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.waiting) == 0 && !l.closed {
		l.changed.Wait()
	}
	if l.closed {
		return nil, net.ErrClosed
	}
	stream := l.waiting[0]
	l.waiting = l.waiting[1:]
	return stream, nil
}

// Close closes the port, and the connections that have not been accepted.
func (l *Listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, stream := range l.waiting {
		_ = stream.Close()
	}
	l.waiting = nil
	l.changed.Broadcast()
	return nil
}

// Addr returns the address that the listener was created with.
func (l *Listener) Addr() net.Addr { return l.address }

// AnswerPing is the last hop of an ICMP packet. The answer is a connection that has already ended.
func AnswerPing() (Stream, error) {
	client, server, err := Pair()
	if err != nil {
		return nil, ErrDropped
	}
	return client, server.Close()
}
