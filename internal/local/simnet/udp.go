package simnet

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"syscall"
)

// UDP has no connections. But the kernel treats the datagrams between two ports as one, which it calls a flow, and
// applies its rules only to the first of them. So a flow is simulated as a stream too. On that stream, each datagram
// follows its length as two bytes. DNS over TCP has the same format.

// Datagrams returns a stream on which one Write sends one datagram, and one Read receives one.
func Datagrams(stream Stream) Stream { return datagramStream{stream} }

type datagramStream struct{ Stream }

// Read discards the part of a datagram that does not fit into the buffer, as a real socket does.
func (s datagramStream) Read(buffer []byte) (int, error) {
	datagram, err := ReadDatagram(s.Stream)
	return copy(buffer, datagram), err
}

func (s datagramStream) Write(datagram []byte) (int, error) {
	if len(datagram) > math.MaxUint16 {
		return 0, syscall.EMSGSIZE
	}
	frame := binary.BigEndian.AppendUint16(nil, uint16(len(datagram)))
	if _, err := s.Stream.Write(append(frame, datagram...)); err != nil {
		return 0, err
	}
	return len(datagram), nil
}

// ReadDatagram reads the next datagram from a stream.
func ReadDatagram(stream io.Reader) ([]byte, error) {
	var length uint16
	if err := binary.Read(stream, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	datagram := make([]byte, length)
	if _, err := io.ReadFull(stream, datagram); err != nil {
		return nil, err
	}
	return datagram, nil
}

// dialUDP returns a client's socket. The socket outlasts its flow: if the first packet was dropped, or the server has
// gone, then the next datagram starts a new flow, which may lead to another pod.
func dialUDP(ctx context.Context, firstHop Handler, packet Packet) (Stream, error) {
	client, socket, err := Pair()
	if err != nil {
		return nil, err
	}
	flow := &udpFlow{firstHop: firstHop, packet: packet, socket: socket}
	if err := flow.start(ctx); err != nil && !errors.Is(err, ErrDropped) {
		_ = client.Close()
		_ = socket.Close()
		return nil, err
	}
	go flow.sendDatagrams(context.WithoutCancel(ctx))
	return Datagrams(withAddresses(client, UDP, packet.From, packet.To)), nil
}

// A udpFlow carries the datagrams of one client's socket.
type udpFlow struct {
	firstHop Handler
	packet   Packet
	socket   Stream // leads to the client

	server Stream        // nil until a flow has started
	ended  chan struct{} // closed when the server has closed its end
}

// start starts a new flow, and forwards its replies.
func (f *udpFlow) start(ctx context.Context) error {
	server, err := f.firstHop(ctx, f.packet)
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	f.server, f.ended = server, ended
	go func() {
		defer close(ended)
		defer server.Close()
		for {
			reply, err := ReadDatagram(server)
			if err != nil {
				return
			}
			_, _ = Datagrams(f.socket).Write(reply)
		}
	}()
	return nil
}

func (f *udpFlow) isOpen() bool {
	select {
	case <-f.ended:
		return false
	default:
		return f.server != nil
	}
}

// sendDatagrams forwards what the client sends, until it closes its socket. UDP allows a datagram to be lost.
func (f *udpFlow) sendDatagrams(ctx context.Context) {
	for {
		datagram, err := ReadDatagram(f.socket)
		if err != nil {
			break
		}
		if f.isOpen() || f.start(ctx) == nil {
			_, _ = Datagrams(f.server).Write(datagram)
		}
	}
	_ = f.socket.Close()
	if f.server != nil {
		_ = f.server.Close()
	}
}
