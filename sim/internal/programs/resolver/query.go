package resolver

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"

	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// Query asks each DNS server in turn for the records of a full name, until one replies.
func (r *Resolver) Query(ctx context.Context, name string, recordType uint16) (*dns.Msg, error) {
	query := new(dns.Msg).SetQuestion(name, recordType)
	if _, err := query.Pack(); err != nil { // a name that is too long cannot exist
		return new(dns.Msg).SetRcode(query, dns.RcodeNameError), nil //nolint:nilerr // the reply has the error
	}
	failure := ErrNoAnswer
	for range r.Attempts {
		for _, server := range r.Servers {
			reply, err := r.Exchange(ctx, "udp", server, query)
			if err == nil && reply.Truncated {
				reply, err = r.Exchange(ctx, "tcp", server, query)
			}
			if err == nil {
				return reply.Msg, nil
			}
			if errors.Is(err, kernel.ErrOutside) {
				failure = err
			}
		}
	}
	return nil, failure
}

// A Reply is a DNS server's message.
type Reply struct {
	*dns.Msg
	Size int // in bytes
}

// Exchange sends one query, and waits for the reply. After r.Timeout, the error is kernel.ErrTimedOut.
func (r *Resolver) Exchange(ctx context.Context, protocol string, server netip.AddrPort, query *dns.Msg) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	reply, err := r.exchange(ctx, protocol, server, query)
	if err != nil && ctx.Err() != nil {
		return Reply{}, kernel.ErrTimedOut
	}
	return reply, err
}

func (r *Resolver) exchange(ctx context.Context, protocol string, server netip.AddrPort, query *dns.Msg) (Reply, error) {
	message, err := query.Pack()
	if err != nil {
		return Reply{}, err
	}
	conn, err := r.process.Dial(ctx, protocol, server)
	if err != nil {
		return Reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	roundTrip := roundTripUDP
	if protocol == "tcp" {
		roundTrip = roundTripTCP
	}
	if message, err = roundTrip(conn, message); err != nil {
		return Reply{}, err
	}
	reply := Reply{new(dns.Msg), len(message)}
	if err := reply.Unpack(message); err != nil {
		return Reply{}, err
	}
	if reply.Id != query.Id || !reply.Response {
		return Reply{}, dns.ErrId
	}
	return reply, nil
}

func roundTripUDP(conn kernel.Conn, query []byte) ([]byte, error) {
	if _, err := conn.Write(query); err != nil {
		return nil, err
	}
	reply := make([]byte, dns.DefaultMsgSize)
	n, err := conn.Read(reply)
	return reply[:n], err
}

// roundTripTCP puts its length before each message, because TCP has no datagrams.
func roundTripTCP(conn kernel.Conn, query []byte) ([]byte, error) {
	if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(query))), query...)); err != nil {
		return nil, err
	}
	var length uint16
	if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	reply := make([]byte, length)
	_, err := io.ReadFull(conn, reply)
	return reply, err
}
