// Package resolver does for a simulated program what the C library does for a real one: it turns a name into addresses.
// It looks in the container's /etc/hosts, and then asks the DNS servers that /etc/resolv.conf lists. The queries are real
// DNS messages on the pod's network, so a NetworkPolicy that blocks port 53 also breaks lookups. Only IPv4 is simulated.
//
// A program calls [Dial], and handles three errors of its own besides those of [kernel.Process.Dial]:
//
//	ErrNoSuchName      the name does not exist
//	ErrNoAnswer        no DNS server has answered
//	kernel.ErrOutside  the name or the address is outside the cluster; the program calls [DeclineOutside]
package resolver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// These errors have the C library's wording, because the programs print them.
var (
	ErrNoSuchName = errors.New("Name or service not known")
	ErrNoAnswer   = errors.New("Temporary failure in name resolution")
)

// IsLookupError reports whether an error says that a name could not be resolved, for either reason.
func IsLookupError(err error) bool {
	return errors.Is(err, ErrNoSuchName) || errors.Is(err, ErrNoAnswer)
}

// LookupHost returns the addresses of a name, of which there is at least one. It makes system calls: see [Load].
func LookupHost(ctx context.Context, p *kernel.Process, name string) ([]netip.Addr, error) {
	return Load(p).LookupHost(ctx, name)
}

// Dial connects to "host:port". It makes system calls: see [Load].
func Dial(ctx context.Context, p *kernel.Process, protocol, hostPort string) (kernel.Conn, error) {
	conn, err := Load(p).Dial(ctx, protocol, hostPort)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(hostPort)
	NoticeStandIn(p, host, conn)
	return conn, nil
}

// Dial connects to "host:port". It tries each of the host's addresses, and returns the error of the last.
func (r *Resolver) Dial(ctx context.Context, protocol, hostPort string) (kernel.Conn, error) {
	host, portText, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("bad port '%s'", portText)
	}
	addresses, err := r.LookupHost(ctx, host)
	for _, address := range addresses {
		var conn kernel.Conn
		conn, err = r.process.Dial(ctx, protocol, netip.AddrPortFrom(address, uint16(port)))
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// LookupHost returns the addresses of a name, of which there is at least one. The name may also be an address.
func (r *Resolver) LookupHost(ctx context.Context, name string) ([]netip.Addr, error) {
	result, err := r.Lookup(ctx, name)
	return result.Addresses, err
}

// A Result is what is known about a name.
type Result struct {
	Names     []string // the full name that has the addresses, and then its aliases
	Addresses []netip.Addr
}

// Lookup is like LookupHost, but also returns the full name.
func (r *Resolver) Lookup(ctx context.Context, name string) (Result, error) {
	if address, err := netip.ParseAddr(name); err == nil {
		if !address.Is4() {
			return Result{}, kernel.ErrAddressNotAvailable
		}
		return Result{[]string{name}, []netip.Addr{address}}, nil
	}
	if result := r.lookupInHosts(name); len(result.Addresses) > 0 {
		return result, nil
	}
	if _, isValid := dns.IsDomainName(name); !isValid {
		return Result{}, ErrNoSuchName
	}
	failure := ErrNoSuchName
	for _, candidate := range r.Candidates(name) {
		reply, err := r.Query(ctx, candidate, dns.TypeA)
		if err != nil {
			return Result{}, err
		}
		if result := resultOf(reply); len(result.Addresses) > 0 {
			return result, nil
		}
		if LeadsOutside(reply) {
			failure = kernel.ErrOutside
		}
		if reply.Rcode == dns.RcodeServerFailure {
			failure = ErrNoAnswer
		}
	}
	return Result{}, failure
}

func (r *Resolver) lookupInHosts(name string) Result {
	var result Result
	isName := func(other string) bool { return strings.EqualFold(other, name) }
	for _, host := range r.Hosts {
		if host.Address.Is4() && slices.ContainsFunc(host.Names, isName) {
			result.Addresses = append(result.Addresses, host.Address)
			if result.Names == nil {
				result.Names = host.Names
			}
		}
	}
	return result
}

func resultOf(reply *dns.Msg) Result {
	var result Result
	for _, record := range reply.Answer {
		if name := strings.TrimSuffix(record.Header().Name, "."); !slices.Contains(result.Names, name) {
			result.Names = slices.Insert(result.Names, 0, name)
		}
		if a, isA := record.(*dns.A); isA {
			if address, isValid := netip.AddrFromSlice(a.A.To4()); isValid {
				result.Addresses = append(result.Addresses, address)
			}
		}
	}
	return result
}

// LookupAddress returns the names of an address, of which there is at least one.
func (r *Resolver) LookupAddress(ctx context.Context, address netip.Addr) ([]string, error) {
	for _, host := range r.Hosts {
		if host.Address == address {
			return host.Names, nil
		}
	}
	reverseName, err := dns.ReverseAddr(address.String())
	if err != nil {
		return nil, ErrNoSuchName
	}
	reply, err := r.Query(ctx, reverseName, dns.TypePTR)
	if err != nil {
		return nil, err
	}
	for _, record := range reply.Answer {
		if pointer, isPointer := record.(*dns.PTR); isPointer {
			return []string{strings.TrimSuffix(pointer.Ptr, ".")}, nil
		}
	}
	return nil, ErrNoSuchName
}
