package nginx

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

func checkListen(l *loader, d *directive) error {
	added := listen{server: d.parent}
	for _, option := range d.args[1:] {
		switch {
		case option == "default_server" || option == "default":
			added.isDefault = true
		case option == "ssl":
			added.isTLS = true
		case option == "quic" || option == "proxy_protocol":
			return d.notSimulated()
		case !isListed(option, "http2 bind deferred reuseport", "ipv6only= backlog= so_keepalive= rcvbuf= sndbuf= fastopen="):
			return invalidParameter(option)
		}
	}
	text := d.args[0]
	if slices.Contains(d.args, "ipv6only=off") {
		text = strings.Replace(text, "[::]", "*", 1)
	}
	if strings.HasPrefix(text, "[") {
		return nil // pods have only IPv4 addresses
	}
	if strings.HasPrefix(text, "unix:") {
		return d.notSimulated()
	}
	var err error
	if added.address, err = l.parseListenAddress(text); err != nil {
		return fmt.Errorf(`%w in %q of the "listen" directive`, err, text)
	}
	for _, other := range l.listensOn(added.address) {
		if other.server == added.server {
			return fmt.Errorf("a duplicate listen %s", added.address)
		}
		if other.isDefault && added.isDefault {
			return fmt.Errorf("a duplicate default server for %s", added.address)
		}
	}
	l.listens = append(l.listens, added)
	return nil
}

// parseListenAddress parses a port, a host, or both.
func (l *loader) parseListenAddress(text string) (netip.AddrPort, error) {
	if strings.Trim(text, "0123456789") == "" {
		text = "*:" + text
	}
	host, port, err := splitHostPort(text, 80)
	if err != nil || host == "*" {
		return daemon.AllAddresses(port), err
	}
	addresses, err := resolver.LookupHost(l.process.Context(), l.process, host)
	if err != nil {
		return netip.AddrPort{}, errors.New("host not found")
	}
	return netip.AddrPortFrom(addresses[0], port), nil
}

func splitHostPort(text string, defaultPort uint16) (host string, port uint16, err error) {
	if !strings.Contains(text, ":") {
		return text, defaultPort, nil
	}
	host, portText, _ := net.SplitHostPort(text)
	number, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.New("invalid port")
	}
	return host, uint16(number), nil
}

func checkServerName(_ *loader, d *directive) error {
	if slices.ContainsFunc(d.args, func(name string) bool { return strings.HasPrefix(name, "~") }) {
		return d.notSimulated()
	}
	return nil
}

// namesOf returns the names of a server.
func namesOf(server *directive) []string {
	var names []string
	for _, d := range server.own("server_name") {
		names = append(names, d.args...)
	}
	if names == nil {
		return []string{""}
	}
	return names
}

// checkServers adds the default port, loads the certificates, and warns of a server that another one hides.
func (l *loader) checkServers() error {
	servers := l.http.own("server")
	for _, server := range servers {
		if len(server.own("listen")) == 0 {
			port := uint16(80)
			if l.process.User.UID != 0 {
				port = 8000
			}
			l.listens = append(l.listens, listen{address: daemon.AllAddresses(port), server: server})
		}
		if err := l.loadCertificate(server); err != nil {
			return err
		}
	}
	slices.SortStableFunc(l.listens, func(a, b listen) int { return slices.Index(servers, a.server) - slices.Index(servers, b.server) })

	isTaken := map[string]bool{}
	for _, listen := range l.listens {
		l.process.Work(time.Duration(len(l.all)) * 5 * time.Microsecond)
		listens := l.listensOn(listen.address)
		if server := selectServer(listens, "\x00"); usesTLS(listens) && l.certificates[server] == nil {
			return server.locate(errors.New(`no "ssl_certificate" is defined for the "listen ... ssl" directive`))
		}
		for _, name := range namesOf(listen.server) {
			l.hold(64)
			place := fmt.Sprintf("%q on %s", name, listen.address)
			if isTaken[place] {
				logAtStart(l.process, "warn", "conflicting server name "+place+", ignored")
			}
			isTaken[place] = true
		}
	}
	return nil
}

func (l *loader) loadCertificate(server *directive) error {
	certificateFile, keyFile := server.value("ssl_certificate", ""), server.value("ssl_certificate_key", "")
	if certificateFile == "" {
		return nil
	}
	if keyFile == "" {
		return fmt.Errorf(`no "ssl_certificate_key" is defined for certificate %q`, certificateFile)
	}
	certificateFile, keyFile = l.resolve(certificateFile), l.resolve(keyFile)
	certificate, err := l.readPEM(certificateFile, "PEM_read_bio_X509_AUX")
	if err != nil {
		return fmt.Errorf("cannot load certificate %q: %w", certificateFile, err)
	}
	key, err := l.readPEM(keyFile, "PEM_read_bio_PrivateKey")
	if err != nil {
		return fmt.Errorf("cannot load certificate key %q: %w", keyFile, err)
	}
	l.process.Work(20 * time.Millisecond)
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return fmt.Errorf("SSL_CTX_use_PrivateKey(%q) failed (SSL: %s)", keyFile, strings.TrimPrefix(err.Error(), "tls: "))
	}
	l.certificates[server] = &pair
	return nil
}

// readPEM reads a certificate or a key. Its errors name the function of OpenSSL that would have failed.
func (l *loader) readPEM(name, function string) ([]byte, error) {
	content, err := l.readFile(name)
	if err != nil {
		const format = "BIO_new_file() failed (SSL: error:8%07X:system library::%w:calling fopen(%s, r))"
		return nil, fmt.Errorf(format, daemon.Errno(err), err, name)
	}
	if block, _ := pem.Decode(content); block == nil {
		return nil, fmt.Errorf("%s() failed (SSL: error:0480006C:PEM routines::no start line)", function)
	}
	return content, nil
}
