package netclients

import (
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

// A dnsClient sends the queries of nslookup, dig and host. Unlike other programs, these ignore /etc/hosts.
type dnsClient struct {
	*resolver.Resolver
	p          *kernel.Process
	serverName string // as it was typed, or ""
	protocol   string
	usesEDNS   bool
	// showsErrors says whether each failed attempt is printed, as BIND's programs do.
	showsErrors bool
}

// An answer is a reply, and how it has arrived.
type answer struct {
	resolver.Reply
	server   netip.AddrPort
	protocol string
	delay    time.Duration
}

func newDNSClient(p *kernel.Process) *dnsClient {
	return &dnsClient{Resolver: resolver.Load(p), p: p, protocol: "udp"}
}

// newBINDClient returns a client for dig, host and BIND's nslookup.
func newBINDClient(p *kernel.Process, attempts int) *dnsClient {
	c := newDNSClient(p)
	c.showsErrors, c.Attempts = true, attempts
	return c
}

// useServer replaces the servers of /etc/resolv.conf, or ends the process with BIND's message.
func (c *dnsClient) useServer(name string) {
	addresses, err := c.LookupHost(c.p.Context(), name)
	exitIfOutside(c.p, name, err)
	if err != nil {
		c.p.Exit(c.p.Fail(1, "couldn't get address for '%s': not found", name))
	}
	c.serverName, c.Servers = name, []netip.AddrPort{netip.AddrPortFrom(addresses[0], resolver.Port)}
}

// ask sends a query for a full name, until a server replies.
func (c *dnsClient) ask(name string, recordType uint16) (answer, error) {
	query := new(dns.Msg).SetQuestion(dns.Fqdn(name), recordType)
	if c.usesEDNS {
		query.SetEdns0(1232, false)
	}
	if _, err := query.Pack(); err != nil {
		c.p.Exit(c.p.Fail(1, "'%s' is not a legal name", name))
	}
	err := resolver.ErrNoAnswer
	for range c.Attempts {
		for _, server := range c.Servers {
			var a answer
			if a, err = c.askServer(server, query); err == nil {
				return a, nil
			}
			if c.showsErrors {
				c.p.Printf(";; communications error to %s#%d: %s\n", server.Addr(), server.Port(), describeDNSError(err))
			}
		}
	}
	return answer{}, err
}

func (c *dnsClient) askServer(server netip.AddrPort, query *dns.Msg) (answer, error) {
	c.p.Work(time.Millisecond)
	start := time.Now()
	a := answer{server: server, protocol: c.protocol}
	var err error
	a.Reply, err = c.Exchange(c.p.Context(), a.protocol, server, query)
	if err == nil && a.Truncated {
		a.protocol = "tcp"
		a.Reply, err = c.Exchange(c.p.Context(), a.protocol, server, query)
	}
	exitIfOutside(c.p, server.Addr().String(), err)
	if err != nil {
		return answer{}, err
	}
	a.delay = time.Since(start)
	if resolver.LeadsOutside(a.Msg) && len(a.Answer) == 0 {
		name := strings.TrimSuffix(query.Question[0].Name, ".")
		c.p.Exit(c.p.NotSimulated("a lookup of %s, which is outside the cluster", name))
	}
	// A real cluster forwards a name that it does not know, and the Internet's servers say that it does not exist.
	if a.Rcode == dns.RcodeRefused {
		a.Rcode = dns.RcodeNameError
		if len(a.Answer) > 0 {
			a.Rcode = dns.RcodeSuccess
		}
	}
	return a, nil
}

func describeDNSError(err error) string {
	switch {
	case errors.Is(err, kernel.ErrTimedOut):
		return "timed out"
	case errors.Is(err, kernel.ErrNoRoute):
		return "host unreachable"
	}
	return "connection refused"
}

// search tries the search domains, and returns the answer for the first name that exists, or else the last answer.
func (c *dnsClient) search(name string, recordType uint16) (answer, error) {
	var a answer
	for _, candidate := range c.Candidates(name) {
		var err error
		if a, err = c.ask(candidate, recordType); err != nil || a.Rcode == dns.RcodeSuccess {
			return a, err
		}
	}
	return a, nil
}

// reverseName returns the name under which an address has its PTR record, if the text is an address.
func reverseName(text string) (string, bool) {
	name, err := dns.ReverseAddr(text)
	return name, err == nil
}

// parseRecordType accepts a name such as "srv".
func parseRecordType(text string) (uint16, bool) {
	recordType, found := dns.StringToType[strings.ToUpper(text)]
	return recordType, found
}

// ownerOf returns the name that a record belongs to, without the final dot.
func ownerOf(record dns.RR) string { return strings.TrimSuffix(record.Header().Name, ".") }

// dataOf returns a record's value, such as its address.
func dataOf(record dns.RR) string {
	return strings.TrimPrefix(record.String(), record.Header().String())
}
