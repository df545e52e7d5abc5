package netclients_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// The tests run in one pod. A second pod, which is also the stand-in for a real site, serves DNS, HTTP and HTTPS.
const (
	serverAddress = "10.244.2.5"
	siteAddress   = "203.0.113.10"
	resolvConf    = "search default.svc.cluster.local svc.cluster.local cluster.local\nnameserver 10.244.2.5\noptions ndots:5\n"

	zone = `web.default.svc.cluster.local. 30 A 10.244.2.5
		5.2.244.10.in-addr.arpa. 30 PTR web.default.svc.cluster.local.
		_http._tcp.web.default.svc.cluster.local. 30 SRV 0 100 80 web.default.svc.cluster.local.
		alias.default.svc.cluster.local. 30 CNAME web.default.svc.cluster.local.
		external.default.svc.cluster.local. 30 CNAME kubernetes.io.
		dropped.default.svc.cluster.local. 30 A 10.9.9.9
		example.com. 30 A 203.0.113.10`
)

// newCluster starts the servers, and returns a function that runs a script in a new container.
func newCluster(t *testing.T) func(t *testing.T, script string) simtest.Result {
	var network simtest.Network
	server, site, client := network.AddPod(serverAddress), network.AddPod(siteAddress), network.AddPod("10.244.1.2")
	certificate, key := newCertificate(t)
	pair, err := tls.X509KeyPair(certificate, key)
	check(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert}
	web := &http.Server{Handler: newWebHandler(), ErrorLog: log.New(io.Discard, "", 0)}
	t.Cleanup(func() { _ = web.Close() })
	secure := tls.NewListener(listen(t, server, "tcp", 443), config)
	for _, l := range []net.Listener{listen(t, server, "tcp", 80), listen(t, site, "tcp", 80), secure} {
		go func() { _ = web.Serve(l) }()
	}
	go serveDNS(listen(t, server, "udp", 53))
	overTCP := &dns.Server{Listener: listen(t, server, "tcp", 53), Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		_ = w.WriteMsg(answer(query))
	})}
	go func() { _ = overTCP.ActivateAndServe() }()

	return func(t *testing.T, script string) simtest.Result {
		config := simtest.Config(
			memfs.Entry{Path: "/etc/resolv.conf", Mode: 0o644, Content: resolvConf},
			memfs.Entry{Path: "/cert", Mode: 0o644, Content: string(certificate)},
			memfs.Entry{Path: "/key", Mode: 0o644, Content: string(key)},
		)
		config.Network = client
		return simtest.Exec(t, simtest.NewContainer(t, config), "sh", "-c", "true; "+script+"; exit $?")
	}
}

func listen(t *testing.T, pod kernel.Network, protocol string, port uint16) net.Listener {
	listener, err := pod.Listen(protocol, netip.AddrPortFrom(netip.IPv4Unspecified(), port))
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// newCertificate returns a self-signed certificate for the name "web", and its key, both as PEM.
func newCertificate(t *testing.T) (certificate, key []byte) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "web"}, DNSNames: []string{"web"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func newWebHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Date"] = nil
		_, _ = fmt.Fprintln(w, "hello")
	})
	mux.HandleFunc("/echo/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s %s%s %q %q %q\n", r.Method, r.Host, r.RequestURI,
			r.Header.Get("Authorization"), r.Header.Get("Content-Type"), body)
	})
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code"))
		w.Header().Set("Location", r.URL.Query().Get("to"))
		http.Error(w, http.StatusText(code), code)
	})
	mux.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/loop", http.StatusFound) })
	mux.HandleFunc("/user", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(w, r.TLS.PeerCertificates[0].Subject)
	})
	mux.HandleFunc("/close", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/short", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") })
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/watch", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(w, "event")
		w.(http.Flusher).Flush()
		if !r.URL.Query().Has("once") {
			<-r.Context().Done()
		}
	})
	return mux
}

func serveDNS(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			buffer := make([]byte, dns.MinMsgSize)
			n, _ := conn.Read(buffer)
			var query dns.Msg
			if query.Unpack(buffer[:n]) == nil {
				reply := answer(&query)
				reply.Truncate(dns.MinMsgSize)
				message, _ := reply.Pack()
				_, _ = conn.Write(message)
			}
		}()
	}
}

// answer replies as the cluster's DNS server does. The name "many" has more addresses than fit into a datagram.
func answer(query *dns.Msg) *dns.Msg {
	text := zone
	for i := range 60 {
		text += fmt.Sprintf("\nmany.default.svc.cluster.local. 30 A 10.244.3.%d", i)
	}
	reply := new(dns.Msg).SetRcode(query, dns.RcodeRefused)
	reply.Authoritative = true
	name, recordType := query.Question[0].Name, query.Question[0].Qtype
	if strings.HasSuffix(name, ".local.") || strings.HasSuffix(name, ".arpa.") {
		reply.Rcode = dns.RcodeNameError
	}
	for range 2 { // once more for the target of an alias
		wanted := name + " "
		name = ""
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, wanted) {
				continue
			}
			reply.Rcode = dns.RcodeSuccess
			record, _ := dns.NewRR(line)
			alias, isAlias := record.(*dns.CNAME)
			if isAlias {
				name = alias.Target
			}
			if isAlias || record.Header().Rrtype == recordType {
				reply.Answer = append(reply.Answer, record)
			}
		}
	}
	return reply
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
