package netclients

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

// There are three programs with the name nslookup, and tutorials show the output of all of them.

// nslookupArgs is the command line of nslookup.
type nslookupArgs struct {
	name, server string
	recordTypes  []uint16 // A and AAAA, unless the user asks for another
	timeout      time.Duration
}

func parseNslookupArgs(p *kernel.Process) nslookupArgs {
	args := nslookupArgs{recordTypes: []uint16{dns.TypeA, dns.TypeAAAA}, timeout: 5 * time.Second}
	var operands []string
	for _, arg := range p.Args[1:] {
		switch flag, value, _ := strings.Cut(arg, "="); flag {
		case "-type", "-ty", "-querytype", "-query", "-q":
			recordType, isKnown := parseRecordType(value)
			if !isKnown {
				p.Exit(p.Fail(1, "invalid query type %q", value))
			}
			args.recordTypes = []uint16{recordType}
		case "-timeout":
			args.timeout = timeoutOf(float64(max(mustParseNumber(p, value), 1)))
		default:
			if strings.HasPrefix(arg, "-") {
				p.Exit(p.NotSimulated("nslookup %s", arg))
			}
			operands = append(operands, arg)
		}
	}
	if len(operands) == 0 || len(operands) > 2 {
		p.Exit(p.FailUsage("[-type=QUERY_TYPE] HOST [DNS_SERVER]"))
	}
	args.name = operands[0]
	if len(operands) == 2 {
		args.server = operands[1]
	}
	return args
}

// useServer replaces the servers of /etc/resolv.conf if the user has named one, as busybox does.
func (a nslookupArgs) useServer(p *kernel.Process, r *resolver.Resolver) {
	if a.server != "" {
		r.Servers = []netip.AddrPort{netip.AddrPortFrom(mustResolve(p, a.server, a.server), resolver.Port)}
	}
}

// nslookup is that of busybox since version 1.29. It surprises many users in two ways. It uses the search domains only for
// a name without a dot, so "web.default" is not found. And it asks for all of them, and fails if any name does not exist.
func nslookup(p *kernel.Process) int {
	args := parseNslookupArgs(p)
	c := newDNSClient(p)
	c.Attempts, c.Timeout = 2, args.timeout/2
	args.useServer(p, c.Resolver)
	names := []string{args.name}
	if reverse, isAddress := reverseName(args.name); isAddress {
		names, args.recordTypes = []string{reverse}, []uint16{dns.TypePTR}
	} else if !strings.Contains(args.name, ".") && len(c.Search) > 0 {
		names = nil
		for _, domain := range c.Search {
			names = append(names, args.name+"."+domain)
		}
	}

	code, hasShownServer := 0, false
	for _, recordType := range args.recordTypes {
		for _, name := range names {
			a, err := c.ask(name, recordType)
			if err != nil {
				if describeDNSError(err) == "connection refused" {
					p.Fail(1, "write to '%s': Connection refused", cmp.Or(args.server, c.Servers[0].Addr().String()))
				}
				p.Print(";; connection timed out; no servers could be reached\n\n")
				return 1
			}
			if !hasShownServer {
				p.Printf("Server:\t\t%s\nAddress:\t%s\n\n", cmp.Or(args.server, a.server.Addr().String()), a.server)
				hasShownServer = true
			}
			code = max(code, printBusyboxAnswer(p, a, name))
		}
	}
	return code
}

func printBusyboxAnswer(p *kernel.Process, a answer, name string) int {
	if a.Rcode != dns.RcodeSuccess {
		p.Printf("** server can't find %s: %s\n\n", strings.TrimSuffix(name, "."), dns.RcodeToString[a.Rcode])
		return 1
	}
	if !a.Authoritative {
		p.Print("Non-authoritative answer:\n")
	}
	for _, record := range a.Answer {
		p.Print(strings.TrimSuffix(describeRecord(p, record), ".") + "\n")
	}
	p.Print("\n")
	return 0
}

// describeRecord formats a record as nslookup does.
func describeRecord(p *kernel.Process, record dns.RR) string {
	var label string
	switch recordType := record.Header().Rrtype; recordType {
	case dns.TypeA, dns.TypeAAAA:
		return fmt.Sprintf("Name:\t%s\nAddress: %s", ownerOf(record), dataOf(record))
	case dns.TypeCNAME:
		label = "canonical name"
	case dns.TypePTR:
		label = "name"
	case dns.TypeSRV:
		label = "service"
	case dns.TypeTXT:
		label = "text"
	case dns.TypeNS:
		label = "nameserver"
	default:
		p.Exit(p.NotSimulated("nslookup for a record of the type %s", dns.Type(recordType)))
	}
	return fmt.Sprintf("%s\t%s = %s", ownerOf(record), label, dataOf(record))
}

// oldNslookup is that of busybox 1.28. It asks the C library, and so finds exactly the names that other programs find.
func oldNslookup(p *kernel.Process) int {
	if len(p.Args) < 2 || strings.HasPrefix(p.Args[1], "-") {
		return p.FailUsage("[HOST] [SERVER]")
	}
	args := parseNslookupArgs(p)
	r := resolver.Load(p)
	args.useServer(p, r)
	printHost(p, r, "Server:", r.Servers[0].Addr().String())
	p.Print("\n")
	return printHost(p, r, "Name:", args.name)
}

// printHost prints the addresses of a name, each with the name that a reverse lookup gives.
func printHost(p *kernel.Process, r *resolver.Resolver, label, name string) int {
	addresses, err := r.LookupHost(p.Context(), name)
	exitIfOutside(p, name, err)
	if err != nil {
		return p.Fail(1, "can't resolve '%s'", name)
	}
	p.Printf("%-10s %s\n", label, name)
	for i, address := range addresses {
		line := fmt.Sprintf("Address %d: %s", i+1, address)
		if names, err := r.LookupAddress(p.Context(), address); err == nil {
			line += " " + names[0]
		}
		p.Print(line + "\n")
	}
	return 0
}

// bindNslookup is that of BIND, which comes with dig.
func bindNslookup(p *kernel.Process) int {
	if len(p.Args) == 1 {
		return p.NotSimulated("the prompt of nslookup")
	}
	args := parseNslookupArgs(p)
	c := newBINDClient(p, 3)
	c.Timeout = args.timeout
	if args.server != "" {
		c.useServer(args.server)
	}
	reverse, isAddress := reverseName(args.name)
	if isAddress {
		args.name, args.recordTypes = reverse, []uint16{dns.TypePTR}
	}
	a, err := c.search(args.name, args.recordTypes[0])
	if err != nil {
		p.Print(";; no servers could be reached\n\n")
		return 1
	}
	defer p.Print("\n")
	if !isAddress {
		p.Printf("Server:\t\t%s\nAddress:\t%s#53\n\n", cmp.Or(args.server, a.server.Addr().String()), a.server.Addr())
	}
	name := strings.TrimSuffix(args.name, ".")
	switch {
	case a.Rcode != dns.RcodeSuccess:
		p.Printf("** server can't find %s: %s\n", name, dns.RcodeToString[a.Rcode])
		return 1
	case len(a.Answer) == 0:
		p.Printf("*** Can't find %s: No answer\n", name)
	case !a.Authoritative:
		p.Print("Non-authoritative answer:\n")
	}
	for _, record := range a.Answer {
		p.Print(describeRecord(p, record) + "\n")
	}
	return 0
}
