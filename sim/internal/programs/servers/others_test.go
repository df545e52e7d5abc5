package servers_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func TestApache(t *testing.T) {
	for _, image := range []string{"httpd", "httpd:2.4-alpine"} {
		c := start(t, spec{image: image}).waitForLog("resuming normal operations")
		c.wantAnswer(80, "GET /", "200 <html><body><h1>It works!</h1></body></html>")
		c.wantAnswer(80, "GET /nope", "404 404 Not Found")
		c.waitForLog(`"GET /nope HTTP/1.1" 404 196`)
		c.wantScript("chmod 600 htdocs/index.html; mkdir htdocs/d", "")
		c.wantAnswer(80, "GET /", "403 403 Forbidden")
		c.wantAnswer(80, "GET /d", "301 http://web/d/ 301 Moved Permanently")
		c.wantAnswer(80, "GET /d/", "200 Index of /d")
		start(t, spec{image: image, pod: c.Network}).wantExit(1, "(98)Address already in use: AH00072: make_sock")
		c.SendSignal(kernel.SIGWINCH)
		c.wantExit(0, "caught SIGWINCH, shutting down gracefully")
	}
	edited := func(script string) spec {
		return spec{image: "httpd", args: []string{"sh", "-c", script + " conf/httpd.conf; httpd-foreground"}}
	}
	start(t, edited("sed -i 's/Listen 80/Listen 8080/'")).waitForPort(8080)
	start(t, edited("echo ProxyPass / http://a/ >>")).wantExit(kernel.ExitNotSimulated, "not simulated")
	start(t, spec{image: "httpd", user: &memfs.User{UID: 1000}}).wantExit(1, "(13)Permission denied: AH00099: could not create")
}

const agnhost = "registry.k8s.io/e2e-test-images/agnhost:2.53"

func TestNetexec(t *testing.T) {
	c := start(t, spec{image: agnhost, args: []string{"netexec", "--http-port=80", "--delay-shutdown", "999"}}).waitForLog("UDP server")
	for request, want := range map[string]string{
		"/hostname":                 "200 box",
		"/echo?msg=a&code=418":      "418 a",
		"/readyz":                   "200 ok",
		"/shell?cmd=echo+a%3Bfalse": `200 {"error":"exit status 1","output":"a\n"}`,
		"/dial?host=server&port=80&request=hostname&tries=2":      `200 {"responses":["box","box"]}`,
		"/dial?host=server&port=8081&request=echo+a&protocol=udp": `200 {"responses":["a"]}`,
	} {
		c.wantAnswer(80, "GET "+request, want)
	}
	client := c.startClient(agnhost)
	client.wantScript("/agnhost connect server:80", "")
	client.wantScript("agnhost connect server:81", "REFUSED\n[1]")
	client.wantScript("agnhost connect 10.9.9.9:80 --timeout=10ms", "TIMEOUT\n[1]")
	client.wantScript("agnhost webhook", "agnhost webhook: not simulated; it needs real containers\n[127]")

	c.SendSignal(kernel.SIGTERM)
	c.waitForLog("Sleeping 999 seconds").wantAnswer(80, "GET /readyz", "503 shutting down")
	c.ask(80, "GET /exit?code=7")
	c.wantExit(7, "")
}

func TestOtherServersOfAgnhost(t *testing.T) {
	start(t, spec{image: agnhost, args: []string{"serve-hostname"}}).waitForPort(9376).wantAnswer(9376, "GET /", "200 box")
	start(t, spec{image: agnhost, args: []string{"liveness"}}).waitForPort(8080).wantAnswer(8080, "GET /healthz", "200 ok")
	start(t, spec{image: agnhost, args: []string{"porter"}, env: []string{"SERVE_PORT_81=a"}}).waitForPort(81).wantAnswer(81, "GET /", "200 a")
	webserver := spec{image: agnhost, args: []string{"test-webserver"}, files: map[string]string{"/a": "b"}}
	start(t, webserver).waitForPort(80).wantAnswer(80, "GET /a", "200 b")
	start(t, spec{image: agnhost}).waitForLog("Paused")
}

// checkHealth makes the call of a gRPC probe, and returns the call's status and the response's message.
func (c *container) checkHealth(port, service string) string {
	transport := &http.Transport{DialContext: c.dial, Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	message := string([]byte{0, 0, 0, 0, byte(2 + len(service)), 0x0a, byte(len(service))}) + service
	url := "http://" + serverAddress + ":" + port + "/grpc.health.v1.Health/Check"
	response, err := (&http.Client{Transport: transport}).Post(url, "application/grpc", strings.NewReader(message))
	check(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(c.t, err)
	return response.Header.Get("Grpc-Status") + response.Trailer.Get("Grpc-Status") + " " + string(body)
}

func TestGRPCHealth(t *testing.T) {
	const serving, notServing, notFound = "0 \x00\x00\x00\x00\x02\x08\x01", "0 \x00\x00\x00\x00\x02\x08\x02", "5 "
	want := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	c := start(t, spec{image: agnhost, args: []string{"grpc-health-checking", "--service=shop"}}).waitForPort(5000)
	want(c.checkHealth("5000", "shop"), serving)
	want(c.checkHealth("5000", ""), notFound)
	c.ask(8080, "GET /make-not-serving")
	want(c.checkHealth("5000", "shop"), notServing)

	command := "etcd --data-dir /var/lib/etcd --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://127.0.0.1:2379"
	c = start(t, spec{image: "registry.k8s.io/etcd:3.5.1-0", command: strings.Fields(command)}).waitForPort(2379)
	want(c.checkHealth("2379", ""), serving)
}

func TestServersThatOnlyListen(t *testing.T) {
	start(t, spec{image: "memcached:1.6-alpine", args: []string{"-m", "64"}, user: &memfs.User{UID: 11211}}).waitForPort(11211)
	start(t, spec{image: "mongo:7"}).waitForPort(27017)
}
