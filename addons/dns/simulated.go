package dns

import (
	"context"
	"io"
	"net/netip"

	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
	"github.com/orrery-k8s/orrery/internal/local/simnet/nodeswitch"
)

// listenOnSwitch opens the port of an address in a simulated network. One listener serves both protocols, because
// simulated UDP has the format of DNS over TCP.
func listenOnSwitch(nodeSwitch *nodeswitch.Switch, ip netip.Addr) (sockets, error) {
	listener := simnet.NewListener(simnet.TCP, netip.AddrPortFrom(ip, port))
	attachment, err := nodeSwitch.Attach(ip, func(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
		if packet.To != netip.AddrPortFrom(ip, port) {
			return nil, simnet.ErrRefused
		}
		return listener.Deliver(ctx, packet)
	})
	if err != nil {
		return sockets{}, err
	}
	return sockets{servers: []*dns.Server{{Listener: listener}}, closers: []io.Closer{attachment, listener}}, nil
}

// answerForSimulatedInternet takes the place of the host's DNS servers, which a simulated pod must not reach. It refuses
// to answer for a name that may exist, and the simulated programs then say that the internet is not simulated.
func answerForSimulatedInternet(query *dns.Msg) *dns.Msg {
	question := query.Question[0]
	response := new(dns.Msg).SetReply(query)
	response.RecursionAvailable = true
	switch {
	case simnet.IsSite(question.Name):
		if question.Qtype == dns.TypeA {
			header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: 30}
			response.Answer = []dns.RR{&dns.A{Hdr: header, A: simnet.SiteIP.AsSlice()}}
		}
	case dns.CountLabel(question.Name) == 1 || dns.IsSubDomain("local.", question.Name):
		response.Rcode = dns.RcodeNameError // no host on the internet has such a name
	default:
		response.Rcode = dns.RcodeRefused
	}
	return response
}
