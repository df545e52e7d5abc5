package simnet

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

// Each connection that waits for a server to accept it takes a file descriptor, even after its client has gone.
const (
	maxBacklog = 128  // how many may wait at one listener
	maxWaiting = 2048 // how many may wait at all listeners of the process
)

var allWaiting atomic.Int64

// backlog returns how many connections may wait at a listener at present. That is only a part of the room that is left, so
// that servers that never accept a connection leave some for the others.
func backlog() int { return min(maxBacklog, (maxWaiting-int(allWaiting.Load()))/8) }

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
	if len(l.waiting) >= backlog() {
		return nil, ErrDropped
	}
	client, server, err := Pair()
	if err != nil {
		return nil, ErrDropped // the process has no file descriptor left, so the client should try again
	}
	l.waiting = append(l.waiting, withAddresses(server, packet.Protocol, packet.To, packet.From))
	allWaiting.Add(1)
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
	allWaiting.Add(-1)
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
	allWaiting.Add(-int64(len(l.waiting)))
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
