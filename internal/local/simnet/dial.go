package simnet

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// The protocols.
const (
	TCP  = "tcp"
	UDP  = "udp"
	ICMP = "icmp" // a ping; it has no ports
)

// A Packet is the first packet of a connection.
type Packet struct {
	Protocol string
	From, To netip.AddrPort
	Hops     int // how often it has crossed the switch
}

// What can happen to a packet, other than being accepted.
var (
	ErrRefused error = syscall.ECONNREFUSED // nothing listens on the port, or a rule has rejected it
	ErrNoRoute error = syscall.EHOSTUNREACH // nothing has the address
	ErrDropped       = errors.New("the packet was dropped")
	ErrOutside       = errors.New("the address is outside the cluster, which is not simulated")
)

// A Handler is one hop of a packet. If the packet is accepted in the end, it returns the client's end of the connection.
type Handler func(ctx context.Context, packet Packet) (Stream, error)

// maxRetransmissions is how often Linux sends a dropped first packet again. It waits twice as long each time.
const maxRetransmissions = 6

// Dial opens a connection from an address, through a first hop.
//
// Nobody tells a client that its packet was dropped. So Dial keeps trying until the context ends, or for about two
// minutes. For UDP it returns at once, and each Write on the result sends one datagram.
func Dial(ctx context.Context, firstHop Handler, protocol string, from netip.Addr, to netip.AddrPort) (Stream, error) {
	packet := Packet{Protocol: protocol, From: netip.AddrPortFrom(from, ephemeralPort()), To: to}
	if protocol == UDP {
		return dialUDP(ctx, firstHop, packet)
	}
	for attempt := range maxRetransmissions + 1 {
		stream, err := firstHop(ctx, packet)
		if err == nil {
			return withAddresses(stream, protocol, packet.From, packet.To), nil
		}
		if !errors.Is(err, ErrDropped) {
			return nil, err
		}
		select {
		case <-time.After(time.Second << attempt):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, syscall.ETIMEDOUT
}

// ephemeralPort returns a port for a client, from the range that Linux uses.
func ephemeralPort() uint16 { return uint16(32768 + rand.IntN(28232)) }

// AsDialError words an error of Dial as package net would, for the Go programs that show it to users.
func AsDialError(err error, protocol string, to netip.AddrPort) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = os.NewSyscallError("connect", errno)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = os.ErrDeadlineExceeded
	}
	return &net.OpError{Op: "dial", Net: protocol, Addr: netAddr(protocol, to), Err: err}
}
