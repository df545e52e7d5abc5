package resolver

import (
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// Port is the port of a DNS server.
const Port = 53

// The C library has these limits.
const (
	maxServers  = 3
	maxSearch   = 32
	maxNDots    = 15
	maxTimeout  = 30
	maxAttempts = 5
)

// A Resolver looks up names for one process. It has already read its files, so any goroutine may use it.
type Resolver struct {
	Hosts []Host // from /etc/hosts

	// These come from /etc/resolv.conf, which the kubelet writes.
	Servers  []netip.AddrPort
	Search   []string // the domains that are appended to a name
	NDots    int      // a name with fewer dots is tried with the search domains first
	Timeout  time.Duration
	Attempts int

	process *kernel.Process
}

// A Host is one line of /etc/hosts.
type Host struct {
	Address netip.Addr
	Names   []string
}

// Load reads /etc/hosts and /etc/resolv.conf. That takes system calls, so it must not run in a library's goroutine.
func Load(p *kernel.Process) *Resolver {
	r := &Resolver{NDots: 1, Timeout: 5 * time.Second, Attempts: 2, process: p}
	for _, fields := range readFields(p, "/etc/hosts") {
		if address, err := netip.ParseAddr(fields[0]); err == nil {
			r.Hosts = append(r.Hosts, Host{address, fields[1:]})
		}
	}
	for _, fields := range readFields(p, "/etc/resolv.conf") {
		r.configure(fields[0], fields[1:])
	}
	if len(r.Servers) == 0 {
		r.Servers = []netip.AddrPort{netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), Port)}
	}
	return r
}

// readFields returns the words of each line that has at least two. A file that cannot be read counts as empty.
func readFields(p *kernel.Process, name string) [][]string {
	const maxSize = 64 << 10
	content, _ := p.ReadFile(name)
	defer p.Hold(-int64(len(content)))
	if len(content) > maxSize {
		p.KillForLimit(maxSize>>10, "KiB in "+name)
	}
	p.Work(time.Duration(len(content)) * time.Microsecond)
	var lines [][]string
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) >= 2 {
			lines = append(lines, fields)
		}
	}
	return lines
}

// configure applies one line of /etc/resolv.conf.
func (r *Resolver) configure(keyword string, values []string) {
	switch keyword {
	case "nameserver":
		if address, err := netip.ParseAddr(values[0]); err == nil && address.Is4() && len(r.Servers) < maxServers {
			r.Servers = append(r.Servers, netip.AddrPortFrom(address, Port))
		}
	case "search", "domain":
		r.Search = values[:min(len(values), maxSearch)]
	case "options":
		for _, option := range values {
			r.setOption(option)
		}
	}
}

func (r *Resolver) setOption(option string) {
	name, value, _ := strings.Cut(option, ":")
	number, err := strconv.Atoi(value)
	if err != nil {
		return
	}
	switch name {
	case "ndots":
		r.NDots = min(number, maxNDots)
	case "timeout":
		r.Timeout = time.Duration(min(max(number, 1), maxTimeout)) * time.Second
	case "attempts":
		r.Attempts = min(max(number, 1), maxAttempts)
	}
}

// Candidates returns the full names that are tried for a name, in order. In a pod, ndots is 5. So "web" is first tried as
// "web.default.svc.cluster.local.", and even "example.com" is tried with each search domain before it is tried alone.
func (r *Resolver) Candidates(name string) []string {
	if strings.HasSuffix(name, ".") {
		return []string{name}
	}
	var names []string
	for _, domain := range r.Search {
		if domain = strings.Trim(domain, "."); domain != "" {
			names = append(names, name+"."+domain+".")
		}
	}
	if strings.Count(name, ".") >= r.NDots {
		return append([]string{name + "."}, names...)
	}
	return append(names, name+".")
}
