package netclients

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/netio"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

// A curlConnection can serve several requests.
type curlConnection struct {
	net.Conn
	reader *bufio.Reader
	server string
	number int
}

func serverOf(l location) string { return l.scheme + "://" + l.host() + ":" + l.port() }

// connection returns a connection to the server of the current URL.
func (t *transfer) connection() (conn *curlConnection, isReused bool, err error) {
	server := serverOf(t.location)
	if conn, t.idle = t.idle, nil; conn != nil {
		if conn.server == server {
			t.trace("* Re-using existing connection #%d with host %s", conn.number, t.location.host())
			return conn, true, nil
		}
		_ = conn.Close()
	}
	ctx, cancel := context.WithTimeout(t.p.Context(), min(t.connectTimeout, t.maxTime-t.elapsed()))
	defer cancel()
	addresses, err := t.resolve(ctx)
	if err != nil {
		return nil, false, err
	}
	t.times.resolved = t.elapsed()
	socket, err := t.connect(ctx, addresses)
	if err != nil {
		return nil, false, err
	}
	t.times.connected = t.elapsed()
	conn = &curlConnection{Conn: socket, server: server, number: t.connections}
	t.connections++
	t.newConnects++
	if t.location.scheme == "https" {
		if conn.Conn, err = t.secure(ctx, socket); err != nil {
			_ = socket.Close()
			return nil, false, err
		}
		t.times.secured = t.elapsed()
	}
	conn.reader = bufio.NewReaderSize(conn.Conn, bufferSize)
	return conn, false, nil
}

func (t *transfer) resolve(ctx context.Context) ([]netip.Addr, error) {
	host := t.location.host()
	name := host
	if host == "localhost" { // curl does not look this name up
		name = "127.0.0.1"
	}
	for _, entry := range t.flags.Values("resolve") {
		for _, pattern := range []string{host, "*"} {
			if addresses, matches := strings.CutPrefix(entry, pattern+":"+t.location.port()+":"); matches {
				t.trace("* Added %s to DNS cache", entry)
				name, _, _ = strings.Cut(addresses, ",")
			}
		}
	}
	addresses, err := resolver.LookupHost(ctx, t.p, name)
	exitIfOutside(t.p, host, err)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, curlErrorf(curlTimedOut, "Resolving timed out after %d milliseconds", t.elapsed().Milliseconds())
	case err != nil:
		return nil, curlErrorf(curlCannotResolve, "Could not resolve host: %s", host)
	}
	return addresses, nil
}

// connect tries each address in turn.
func (t *transfer) connect(ctx context.Context, addresses []netip.Addr) (net.Conn, error) {
	host := t.location.host()
	port, _ := strconv.Atoi(t.location.port())
	deadline, _ := ctx.Deadline()
	var err error
	for i, address := range addresses {
		to := netip.AddrPortFrom(address, uint16(port))
		t.trace("*   Trying %s...", to)
		var conn net.Conn
		if conn, err = dial(t.p, "tcp", host, to, time.Until(deadline)/time.Duration(len(addresses)-i)); err == nil {
			t.trace("* Connected to %s (%s) port %d (#%d)", host, address, port, t.connections)
			return conn, nil
		}
		if !netio.IsTimeout(err) {
			t.trace("* connect to %s port %d failed: %v", address, port, err)
		}
	}
	const format = "Failed to connect to %s port %d after %d ms: %s"
	elapsed := t.elapsed().Milliseconds()
	switch {
	case netio.IsTimeout(err) && t.maxTime <= t.connectTimeout:
		return nil, curlErrorf(curlTimedOut, "Connection timed out after %d milliseconds", elapsed)
	case netio.IsTimeout(err):
		return nil, curlErrorf(curlTimedOut, format, host, port, elapsed, "Timeout was reached")
	case errors.Is(err, kernel.ErrTimedOut):
		return nil, curlErrorf(curlTimedOut, format, host, port, elapsed, "Couldn't connect to server")
	}
	failure := asCurlError(curlErrorf(curlCannotConnect, format, host, port, elapsed, "Couldn't connect to server"))
	failure.isRefusal = errors.Is(err, kernel.ErrRefused)
	return nil, &failure
}

// secure performs the TLS handshake.
func (t *transfer) secure(ctx context.Context, socket net.Conn) (net.Conn, error) {
	config, err := t.tlsConfig()
	if err != nil {
		return nil, err
	}
	t.p.Work(handshakeCost)
	conn := tls.Client(socket, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, t.describeHandshake(err)
	}
	state := conn.ConnectionState()
	version := strings.Replace(tls.VersionName(state.Version), " ", "v", 1)
	t.trace("* SSL connection using %s / %s", version, tls.CipherSuiteName(state.CipherSuite))
	const dateFormat = "Jan _2 15:04:05 2006 GMT"
	certificate := state.PeerCertificates[0]
	t.trace("* Server certificate:\n*  subject: %s", certificate.Subject)
	t.trace("*  start date: %s", certificate.NotBefore.UTC().Format(dateFormat))
	t.trace("*  expire date: %s", certificate.NotAfter.UTC().Format(dateFormat))
	t.trace("*  issuer: %s", certificate.Issuer)
	if !t.flags.Has("k") {
		t.trace("*  SSL certificate verify ok.")
	}
	return conn, nil
}

// tlsConfig trusts only the certificates in the container's files. RootCAs is never nil, which would mean the host's.
func (t *transfer) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: t.location.host(), RootCAs: x509.NewCertPool(), InsecureSkipVerify: true}
	if !t.flags.Has("k") {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyServer(state.PeerCertificates, config) }
		name := t.flags.Value("cacert", cmp.Or(t.p.Getenv("CURL_CA_BUNDLE"), t.p.Getenv("SSL_CERT_FILE")))
		content := t.readPEM(cmp.Or(name, "/etc/ssl/certs/ca-certificates.crt"))
		if !config.RootCAs.AppendCertsFromPEM(content) && name != "" {
			return nil, curlErrorf(curlBadCAFile, "error setting certificate file: %s", name)
		}
	}
	if name := t.flags.Value("E", ""); name != "" {
		content := t.readPEM(name)
		if len(content) == 0 {
			return nil, curlErrorf(curlBadClientCert, "could not load PEM client certificate from %s", name)
		}
		keyName := t.flags.Value("key", name)
		certificate, err := tls.X509KeyPair(content, t.readPEM(keyName))
		if err != nil {
			return nil, curlErrorf(curlBadClientCert, "unable to set private key file: '%s' type PEM", keyName)
		}
		// Unlike Go, curl sends its certificate even if the server names other authorities.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
	}
	return config, nil
}

// verifyServer takes the place of Go's own check. Unlike Go, curl accepts the host as the common name of a certificate
// that has no alternative names, and tutorials make such certificates.
func verifyServer(chain []*x509.Certificate, config *tls.Config) error {
	options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	server := chain[0]
	if _, err := server.Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	if len(server.DNSNames) > 0 || len(server.IPAddresses) > 0 {
		return server.VerifyHostname(config.ServerName)
	}
	name := server.Subject.CommonName
	withName := x509.Certificate{DNSNames: []string{name}} // for Go's matching of wildcards
	if name != config.ServerName && withName.VerifyHostname(config.ServerName) != nil {
		const format = "SSL: certificate subject name '%s' does not match target host name '%s'"
		return curlErrorf(curlUntrustedServer, format, name, config.ServerName)
	}
	return nil
}

// readPEM returns nothing for a file that cannot be read. It pays for parsing the content.
func (t *transfer) readPEM(name string) []byte {
	content, _ := t.p.ReadFile(name)
	t.p.Work(time.Duration(len(content)) * time.Microsecond)
	return content
}

func (t *transfer) describeHandshake(err error) error {
	host := t.location.host()
	var unknown x509.UnknownAuthorityError
	var invalid x509.CertificateInvalidError
	switch {
	case errors.As(err, new(*curlError)):
		return err
	case netio.IsTimeout(err):
		return curlErrorf(curlTimedOut, "SSL connection timeout")
	case errors.As(err, new(x509.HostnameError)):
		return curlErrorf(curlUntrustedServer, "SSL: no alternative certificate subject name matches target host name '%s'", host)
	case errors.As(err, &unknown) && unknown.Cert.Subject.String() == unknown.Cert.Issuer.String():
		return curlErrorf(curlUntrustedServer, "SSL certificate problem: self-signed certificate")
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return curlErrorf(curlUntrustedServer, "SSL certificate problem: certificate has expired")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return curlErrorf(curlUntrustedServer, "SSL certificate problem: unable to get local issuer certificate")
	case errors.As(err, new(tls.RecordHeaderError)): // the server speaks plain HTTP
		return curlErrorf(curlHandshakeFailed, "OpenSSL/3.0.22: error:0A00010B:SSL routines::wrong version number")
	}
	return curlErrorf(curlHandshakeFailed, "OpenSSL SSL_connect: SSL_ERROR_SYSCALL in connection to %s:%s", host, t.location.port())
}
