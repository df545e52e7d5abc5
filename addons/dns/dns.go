package dns

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/miekg/dns"
	"k8s.io/client-go/rest"

	"github.com/orrery-k8s/orrery/internal/api/network"
	"github.com/orrery-k8s/orrery/internal/controller"
	"github.com/orrery-k8s/orrery/internal/local/netns"
	"github.com/orrery-k8s/orrery/internal/local/simnet/nodeswitch"
)

// Options configures a DNS server.
type Options struct {
	Config  *rest.Config       // how to reach the API server
	Network *os.File           // the network namespace that connects the nodes
	Switch  *nodeswitch.Switch // takes its place if the nodes are simulated
	Offline bool               // whether it must not forward queries to the host's DNS servers
	Log     io.Writer
}

const port = 53

type server struct {
	zone    zone
	forward resolver // answers the queries for names outside the cluster
}

// Run serves DNS until the context ends.
func Run(ctx context.Context, options Options) error {
	manager, err := controller.NewManager("dns", options.Config, 1, options.Log)
	if err != nil {
		return err
	}
	s := &server{zone: newZone(manager), forward: askHostServers}
	listen := func(ip netip.Addr) (sockets, error) { return listenInNamespace(options.Network, ip) }
	if options.Offline {
		s.forward = serverFailure
	}
	if options.Switch != nil {
		s.forward = answerForSimulatedInternet
		listen = func(ip netip.Addr) (sockets, error) { return listenOnSwitch(options.Switch, ip) }
	}
	resolvers := map[netip.Addr]resolver{
		network.DNSIP: s.resolve,
		// Nodes, and pods whose dnsPolicy is Default, ask the router. It does not know the cluster's names.
		network.RouterIP: s.forward,
	}
	var servers []*dns.Server
	for ip, handler := range resolvers {
		opened, err := listen(ip)
		if err != nil {
			return fmt.Errorf("listening in the cluster's network: %w", err)
		}
		defer opened.close()
		for _, server := range opened.servers {
			server.Handler = handler
			servers = append(servers, server)
		}
	}

	// Until the caches are filled, queries wait in the sockets. A response before that would be a false "no such name".
	manager.Run(ctx, func(ctx context.Context) {
		for _, server := range servers {
			go func() { _ = server.ActivateAndServe() }() // returns when its socket is closed
		}
		<-ctx.Done()
	})
	return nil
}

// sockets are the open ports of one address, each in a server that has no handler yet.
type sockets struct {
	servers []*dns.Server
	closers []io.Closer
}

func (s sockets) close() {
	for _, closer := range s.closers {
		_ = closer.Close()
	}
}

// listenInNamespace opens a UDP and a TCP socket in a network namespace.
func listenInNamespace(namespace *os.File, ip netip.Addr) (sockets, error) {
	address := netip.AddrPortFrom(ip, port).String()
	var opened sockets
	err := netns.Within(func() error {
		udp, err := net.ListenPacket("udp", address)
		if err != nil {
			return err
		}
		tcp, err := net.Listen("tcp", address)
		if err != nil {
			return errors.Join(err, udp.Close())
		}
		opened = sockets{servers: []*dns.Server{{PacketConn: udp}, {Listener: tcp}}, closers: []io.Closer{udp, tcp}}
		return nil
	}, namespace)
	return opened, err
}

// A resolver returns the response to a query that has exactly one question.
type resolver func(query *dns.Msg) *dns.Msg

// ServeDNS sends a resolver's response, cut to the size that the client can receive.
func (resolve resolver) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	if len(query.Question) != 1 { // the library checks only the number in the header
		_ = w.WriteMsg(new(dns.Msg).SetRcodeFormatError(query))
		return
	}
	response := resolve(query)
	maxSize := dns.MinMsgSize
	if edns := query.IsEdns0(); edns != nil { // with the extension EDNS, a client can accept larger datagrams
		maxSize = max(maxSize, int(edns.UDPSize()))
		if response.IsEdns0() == nil {
			response.SetEdns0(dns.MinMsgSize, false)
		}
	}
	if w.LocalAddr().Network() == "tcp" {
		maxSize = dns.MaxMsgSize
	}
	response.Truncate(maxSize) // a truncated response tells the client to ask again over TCP
	_ = w.WriteMsg(response)
}

// maxCNAMEs ends a loop of ExternalName Services that point to each other.
const maxCNAMEs = 8

// resolve answers a pod's query. An ExternalName Service is an alias, or CNAME record. resolve follows it to the final
// address, because the resolver in a container does not.
func (s *server) resolve(query *dns.Msg) *dns.Msg {
	name := query.Question[0].Name
	recordType := query.Question[0].Qtype
	var cnames []dns.RR
	for range maxCNAMEs {
		response, inZone := s.zone.respond(name, recordType)
		if !inZone {
			forwarded := query.Copy()
			forwarded.Question[0].Name = name
			response = s.forward(forwarded)
		}
		if cname := onlyCNAME(response); cname != nil && inZone && recordType != dns.TypeCNAME {
			cnames = append(cnames, cname)
			name = cname.Target
			continue
		}
		if len(cnames) > 0 {
			response.Answer = slices.Concat(cnames, response.Answer)
			response.Rcode = dns.RcodeSuccess // the name in the query does exist, even if its target does not
		}
		response.RecursionAvailable = true
		return response.SetRcode(query, response.Rcode)
	}
	return serverFailure(query)
}

// onlyCNAME returns the record of a response that consists of one CNAME, or nil.
func onlyCNAME(response *dns.Msg) *dns.CNAME {
	if len(response.Answer) != 1 {
		return nil
	}
	cname, _ := response.Answer[0].(*dns.CNAME)
	return cname
}

// askHostServers asks the host's DNS servers. It reads their addresses each time, because a laptop moves between networks.
func askHostServers(query *dns.Msg) *dns.Msg {
	config, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		return serverFailure(query)
	}
	for _, upstream := range config.Servers {
		if response := askUpstream(query, net.JoinHostPort(upstream, config.Port)); response != nil {
			return response
		}
	}
	return serverFailure(query)
}

// askUpstream asks one server over UDP, and again over TCP if the response was truncated. It returns nil on failure.
func askUpstream(query *dns.Msg, address string) *dns.Msg {
	for _, protocol := range []string{"udp", "tcp"} {
		client := dns.Client{Net: protocol, Timeout: 2 * time.Second}
		response, _, err := client.Exchange(query, address)
		if err != nil {
			return nil
		}
		if !response.Truncated {
			return response
		}
	}
	return nil
}

func serverFailure(query *dns.Msg) *dns.Msg {
	return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
}
