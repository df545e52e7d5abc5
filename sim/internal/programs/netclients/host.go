package netclients

import (
	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

func host(p *kernel.Process) int {
	flags := getopt.Parse(p, "4 t= W=")
	if len(flags.Operands) == 0 {
		return p.FailUsage("[-t type] [-W time] hostname [server]")
	}
	c := newBINDClient(p, 2)
	c.Timeout = timeoutOf(float64(max(mustParseNumber(p, flags.Value("W", "5")), 1)))
	if len(flags.Operands) > 1 {
		c.useServer(flags.Operands[1])
	}
	name := flags.Operands[0]
	recordType, isKnown := parseRecordType(flags.Value("t", "A"))
	if !isKnown {
		return p.Fail(1, "invalid type: %s", flags.Value("t", ""))
	}
	if reverse, isAddress := reverseName(name); isAddress {
		name, recordType = reverse, dns.TypePTR
	}

	a, err := c.search(name, recordType)
	if err != nil {
		p.Print(";; no servers could be reached\n")
		return 1
	}
	if c.serverName != "" {
		p.Printf("Using domain server:\nName: %s\nAddress: %s#53\nAliases: \n\n", c.serverName, a.server.Addr())
	}
	if a.Rcode != dns.RcodeSuccess {
		p.Printf("Host %s not found: %d(%s)\n", name, a.Rcode, dns.RcodeToString[a.Rcode])
		return 1
	}
	if len(a.Answer) == 0 && len(a.Question) > 0 && flags.Has("t") {
		fullName := a.Question[0].Name
		p.Printf("%s has no %s record\n", fullName[:len(fullName)-1], dns.Type(recordType))
	}
	for _, record := range a.Answer {
		p.Printf("%s %s %s\n", ownerOf(record), hostPhrase(record.Header().Rrtype), dataOf(record))
	}
	return 0
}

// hostPhrase returns what host prints between a record's name and its value.
func hostPhrase(recordType uint16) string {
	switch recordType {
	case dns.TypeA:
		return "has address"
	case dns.TypeAAAA:
		return "has IPv6 address"
	case dns.TypeCNAME:
		return "is an alias for"
	case dns.TypePTR:
		return "domain name pointer"
	case dns.TypeTXT:
		return "descriptive text"
	case dns.TypeNS:
		return "name server"
	}
	return "has " + dns.Type(recordType).String() + " record"
}
