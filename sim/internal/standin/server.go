package standin

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

// serve passes every HTTP, HTTPS, TCP and gRPC probe.
func (s *StandIn) serve(p *kernel.Process) int {
	if p.ParentPID == 0 { // a script must not take the end of an unknown program for a success
		daemon.ExitOnSignal(p, 0, kernel.SIGTERM, kernel.SIGINT, kernel.SIGQUIT)
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if httpserver.IsGRPC(r) {
			httpserver.GRPCAlwaysServing(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, "This is a stand-in for the image %s, in the pod %s.\n", s.Image, p.Container.Hostname)
	})
	ports := s.Ports
	if len(ports) == 0 {
		ports = []uint16{kernel.AllPorts}
	}
	for _, port := range ports {
		listen(p, port, handler)
	}
	p.Notice("%s A stand-in runs in its place. It does none of its work, and answers every request with 200.", s.describe(p))
	p.WaitUntilKilled()
	return kernel.ExitNotSimulated
}

// listen serves a port. If another of the pod's stand-ins has it, this one takes over when that one has exited.
func listen(p *kernel.Process, port uint16, handler http.Handler) {
	const retryInterval = 2 * time.Second
	try := func() bool {
		listener, err := p.Listen("tcp", daemon.AllAddresses(port))
		if err == nil {
			httpserver.Start(p, optionalTLSListener{listener}, handler)
		}
		return err == nil
	}
	if try() {
		return
	}
	p.Go(func() {
		for !try() {
			p.Sleep(retryInterval)
		}
	})
}

// An optionalTLSListener accepts clients with and without TLS on the same port.
type optionalTLSListener struct{ net.Listener }

func (l optionalTLSListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &optionalTLSConn{Conn: conn, stream: sync.OnceValue(func() io.ReadWriter { return startTLSIfAsked(conn) })}, nil
}

// An optionalTLSConn decides at its first use. Accept must not wait for a client that sends nothing.
type optionalTLSConn struct {
	net.Conn
	stream func() io.ReadWriter
}

func (c *optionalTLSConn) Read(buffer []byte) (int, error) { return c.stream().Read(buffer) }
func (c *optionalTLSConn) Write(data []byte) (int, error)  { return c.stream().Write(data) }

// startTLSIfAsked looks at the first byte that the client sends. In HTTP, that is a letter.
func startTLSIfAsked(conn net.Conn) net.Conn {
	const tlsHandshake = 22
	buffered := bufferedConn{conn, bufio.NewReaderSize(conn, 16)}
	if first, err := buffered.reader.Peek(1); err != nil || first[0] != tlsHandshake {
		return buffered
	}
	return tls.Server(buffered, &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return selfSignedCertificate() },
	})
}

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

// selfSignedCertificate is enough for a probe, which does not verify it. No other client trusts it.
var selfSignedCertificate = sync.OnceValues(func() (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: MainProgram}, NotBefore: now, NotAfter: now.AddDate(1, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, err
})
