package nginx

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

// An upstream is the servers that requests are passed to. nginx looks up their names only when it reads its
// configuration. So it does not start if a Service does not exist yet, and it never sees a headless Service's new pods.
type upstream struct {
	servers []netip.AddrPort // each as often as its weight says
	backups []netip.AddrPort
	turn    atomic.Uint64
}

// inOrder returns the servers to try for one request. Each request begins with the next one.
func (u *upstream) inOrder() []netip.AddrPort {
	first := (u.turn.Add(1) - 1) % uint64(len(u.servers))
	return slices.Compact(slices.Concat(u.servers[first:], u.servers[:first], u.backups))
}

func checkUpstream(l *loader, d *directive) error {
	if l.upstreamNamed(d.args[0]) != nil {
		return fmt.Errorf("duplicate upstream %q", d.args[0])
	}
	d.upstream = &upstream{}
	return nil
}

func (c *config) upstreamNamed(name string) *upstream {
	for _, d := range c.http.own("upstream") {
		if d.args[0] == name {
			return d.upstream
		}
	}
	return nil
}

func checkUpstreamServer(l *loader, d *directive) error {
	const maxWeight = 100
	weight, list := 1, &d.parent.upstream.servers
	for _, option := range d.args[1:] {
		name, value, _ := strings.Cut(option, "=")
		switch name {
		case "weight":
			if weight, _ = strconv.Atoi(value); weight < 1 {
				return invalidParameter(option)
			}
		case "backup":
			list = &d.parent.upstream.backups
		case "down":
			weight = 0
		case "max_fails", "fail_timeout":
		case "resolve", "max_conns":
			return d.notSimulated()
		default:
			return invalidParameter(option)
		}
	}
	if weight > maxWeight {
		return d.notSimulated()
	}
	addresses, err := l.lookup(d, d.args[0], 80)
	if errors.Is(err, errHostNotFound) {
		return fmt.Errorf("%w in upstream %q", err, d.args[0])
	}
	l.hold(32 * weight * len(addresses))
	*list = append(*list, slices.Repeat(addresses, weight)...)
	return err
}

var errHostNotFound = errors.New("host not found")

// lookup resolves a host with an optional port.
func (l *loader) lookup(d *directive, hostPort string, defaultPort uint16) ([]netip.AddrPort, error) {
	if isListed(hostPort, "", "unix: [") {
		return nil, d.notSimulated()
	}
	host, port, err := splitHostPort(hostPort, defaultPort)
	if err != nil {
		return nil, fmt.Errorf("%w in upstream %q", err, hostPort)
	}
	addresses, err := resolver.LookupHost(l.process.Context(), l.process, host)
	if resolver.IsLookupError(err) {
		return nil, errHostNotFound
	}
	if err != nil {
		return nil, notSimulatedError{"the upstream " + host + ", which is outside the cluster,"}
	}
	return withPort(addresses, port), nil
}

func withPort(addresses []netip.Addr, port uint16) []netip.AddrPort {
	var result []netip.AddrPort
	for _, address := range addresses {
		if address.Is4() {
			result = append(result, netip.AddrPortFrom(address, port))
		}
	}
	return result
}

func checkResolver(l *loader, d *directive) error {
	servers, err := l.lookup(d, d.args[0], 53)
	if errors.Is(err, errHostNotFound) {
		return fmt.Errorf("%w in resolver %q", err, d.args[0])
	}
	d.upstream = &upstream{servers: servers}
	return err
}

// A target is the URL of a proxy_pass.
type target struct{ scheme, hostPort, uri string }

func parseTarget(text string) (t target, isValid bool) {
	t.scheme, t.hostPort, _ = strings.Cut(text, "://")
	if i := strings.IndexAny(t.hostPort, "/?"); i >= 0 {
		t.hostPort, t.uri = t.hostPort[:i], t.hostPort[i:]
	}
	return t, (t.scheme == "http" || t.scheme == "https") && t.hostPort != ""
}

func checkProxyPass(_ *loader, d *directive) error {
	if strings.Contains(d.args[0], "$") {
		return nil
	}
	target, isValid := parseTarget(d.args[0])
	if !isValid {
		return errors.New("invalid URL prefix")
	}
	if target.uri != "" && (d.parent.pattern != nil || strings.HasPrefix(d.parent.args[1], "@")) {
		return errors.New(`"proxy_pass" cannot have URI part in location given by regular expression, ` +
			`or inside named location, or inside "if" statement, or inside "limit_except" block`)
	}
	return nil
}

func checkProxyRedirect(_ *loader, d *directive) error {
	if len(d.args) > 1 {
		return d.notSimulated()
	}
	if d.args[0] != "off" && d.args[0] != "default" {
		return invalidParameter(d.args[0])
	}
	return nil
}

// findUpstream finds the servers of a proxy_pass that has no variables.
func (l *loader) findUpstream(d *directive) error {
	target, _ := parseTarget(d.args[0])
	if d.upstream = l.upstreamNamed(target.hostPort); d.upstream != nil {
		return nil
	}
	servers, err := l.lookup(d, target.hostPort, defaultPort(target.scheme))
	if errors.Is(err, errHostNotFound) || (err == nil && len(servers) == 0) {
		host, _, _ := strings.Cut(target.hostPort, ":")
		err = fmt.Errorf("host not found in upstream %q", host)
	}
	if err != nil {
		return d.locate(err)
	}
	d.upstream = &upstream{servers: servers}
	return nil
}

// resolveUpstream finds the servers of a proxy_pass with variables, for one request. For that, nginx has a resolver of its
// own, which does not read /etc/resolv.conf. So it needs the full name of a Service.
func (r *request) resolveUpstream(target target) (*upstream, error) {
	if named := r.config.upstreamNamed(target.hostPort); named != nil {
		return named, nil
	}
	host, port, err := splitHostPort(target.hostPort, defaultPort(target.scheme))
	if err != nil {
		return nil, fmt.Errorf("%w in upstream %q", err, target.hostPort)
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return &upstream{servers: []netip.AddrPort{netip.AddrPortFrom(address, port)}}, nil
	}
	configured := r.block.inherited("resolver")
	if configured == nil {
		return nil, fmt.Errorf("no resolver defined to resolve %s", host)
	}
	own := resolver.Load(r.process)
	own.Servers, own.Hosts = configured[0].upstream.servers, nil
	addresses, err := own.LookupHost(r.Context(), strings.TrimSuffix(host, ".")+".")
	if err != nil && !resolver.IsLookupError(err) {
		resolver.DeclineOutside(r.process, host)
	}
	if servers := withPort(addresses, port); len(servers) > 0 {
		return &upstream{servers: servers}, nil
	}
	return nil, fmt.Errorf("%s could not be resolved (3: Host not found)", host)
}
