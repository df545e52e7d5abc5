package servers_test

import (
	"fmt"
	"io"
	"net/netip"
	"strings"
	"testing"
)

const heldTooMuch = "killed: the simulator allows 16 MiB"

func TestNginxAsItsOwnUpstream(t *testing.T) {
	t.Parallel()
	c := start(t, nginxWith("server { access_log off; location / { proxy_pass http://127.0.0.1; } }")).waitForLog(nginxReady)
	c.wantAnswer(80, "GET /", "502 502 Bad Gateway")
	c.wantAnswer(80, "GET /"+strings.Repeat("\nA: b", 4000), "no response")
	c.wantExit(137, heldTooMuch)
}

func TestNginxDeclinesAHugePattern(t *testing.T) {
	start(t, nginxWith(`server { location ~ "(`+strings.Repeat("ab", 200)+`){1000}" {} }`)).wantExit(127, "not simulated")
	start(t, nginxWith(`server { location ~ "^/[a-f0-9]{4}$" { return 200 id; } }`)).waitForLog(nginxReady).
		wantAnswer(80, "GET /12ab", "200 id")
}

func TestNginxDoesNotCompleteWhatWasCutOff(t *testing.T) {
	conf := "server { location / { proxy_pass http://" + clientAddress + "; } }"
	c := start(t, nginxWith(conf)).waitForLog(nginxReady)

	upload, err := c.client.Dial(t.Context(), "tcp", netip.MustParseAddrPort(serverAddress+":80"))
	check(t, err)
	defer upload.Close()
	fmt.Fprint(upload, "POST / HTTP/1.1\r\nHost: web\r\nContent-Length: 10\r\n\r\nhalf")
	check(t, upload.CloseWrite())
	if answer, _ := io.ReadAll(upload); !strings.HasPrefix(string(answer), "HTTP/1.1 400") {
		t.Errorf("half a request has got %q", answer)
	}

	backend, err := c.client.Listen("tcp", netip.MustParseAddrPort("0.0.0.0:80"))
	check(t, err)
	defer backend.Close()
	go func() {
		if conn, err := backend.Accept(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")
		}
	}()
	c.wantScript("curl -s localhost", "half[18]")
	c.waitForLog("upstream prematurely closed connection while reading upstream")
}

func TestRedisCountsItsReplies(t *testing.T) {
	c := start(t, spec{image: "redis"}).waitForLog(redisReady)
	conn, err := c.dial(t.Context(), "tcp", serverAddress+":6379")
	check(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "set k %s\nmget%s\n", strings.Repeat("x", 100_000), strings.Repeat(" k", 200))
	c.wantExit(137, heldTooMuch)
}
