package resolver

import (
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// The Internet is not simulated, and the cluster's DNS server refuses the names that it would otherwise forward. Such a
// name is either a typing error, as "web.wrongnamespace" is, or a real site. The top-level domain tells which.

const publicDomains = "com org io net dev edu gov info app ai sh co me cloud tech xyz ch cn de eu fr in jp br ru uk us"

// standInAddress serves a page in place of the few real sites that the official tutorials download from.
const standInAddress = "203.0.113.10"

// IsPublic reports whether a name ends in a well-known top-level domain.
func IsPublic(name string) bool {
	labels := dns.SplitDomainName(strings.ToLower(name))
	return len(labels) >= 2 && slices.Contains(strings.Fields(publicDomains), labels[len(labels)-1])
}

// LeadsOutside reports whether a reply lacks its answer only because the Internet is not simulated. The question may name
// a real site, or an ExternalName Service may be an alias of one.
func LeadsOutside(reply *dns.Msg) bool {
	if len(reply.Question) == 0 {
		return false
	}
	question := reply.Question[0]
	if len(reply.Answer) == 0 {
		return reply.Rcode == dns.RcodeRefused && IsPublic(question.Name)
	}
	alias, isAlias := reply.Answer[len(reply.Answer)-1].(*dns.CNAME)
	return isAlias && question.Qtype == dns.TypeA && IsPublic(alias.Target)
}

// DeclineOutside reports kernel.ErrOutside, and returns the exit code for it.
func DeclineOutside(p *kernel.Process, host string) int {
	return p.NotSimulated("a connection to %s, which is outside the cluster", host)
}

// NoticeStandIn tells the user if a connection leads to the stand-in for a real site.
func NoticeStandIn(p *kernel.Process, host string, conn kernel.Conn) {
	if strings.HasPrefix(conn.RemoteAddr().String(), standInAddress+":") {
		p.Notice("%s: %s is simulated; this is not the real site", p.Name(), host)
	}
}
