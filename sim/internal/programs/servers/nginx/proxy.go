package nginx

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/netio"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

const maxResponseHeaderBytes = 64 << 10

// proxy passes the request on to another server. If that cannot be reached, the client gets 502, or 504 after a timeout.
func (r *request) proxy(d *directive) {
	target, isValid := parseTarget(r.expand(d.args[0]))
	if !isValid {
		r.logError("invalid URL prefix in %q", r.expand(d.args[0]))
		r.fail(http.StatusInternalServerError)
		return
	}
	upstream := d.upstream
	if upstream == nil {
		var err error
		if upstream, err = r.resolveUpstream(target); err != nil {
			r.logError("%v", err)
			r.fail(http.StatusBadGateway)
			return
		}
	}
	r.proxyHostName = strings.TrimSuffix(target.hostPort, fmt.Sprint(":", defaultPort(target.scheme)))
	uri := r.upstreamURI(d, target)
	body, err := r.readBody()
	if err != nil {
		r.fail(http.StatusBadRequest)
		return
	}
	if int64(len(body)) > r.maxBodySize() {
		r.fail(http.StatusRequestEntityTooLarge)
		return
	}

	status := http.StatusBadGateway
	for _, address := range upstream.inOrder() {
		r.upstreamURL = target.scheme + "://" + address.String() + uri
		r.variables["upstream_addr"] = address.String()
		status = r.tryUpstream(address, target, r.upstreamRequest(uri, body))
		if r.status != 0 {
			return
		}
		if r.Context().Err() != nil {
			r.status = statusClientClosed
			return
		}
		r.variables["upstream_status"] = strconv.Itoa(status)
	}
	r.upstreamURL = ""
	r.fail(status)
}

// upstreamURI returns what to ask the other server for. If proxy_pass has a path, even "/", that replaces the location's
// part of the request's path.
func (r *request) upstreamURI(d *directive, target target) string {
	switch {
	case target.uri != "" && d.upstream == nil:
		return target.uri
	case target.uri != "" && strings.HasPrefix(r.uri, d.parent.args[1]):
		return target.uri + escapePath(strings.TrimPrefix(r.uri, d.parent.args[1])) + r.query()
	case r.uri == r.URL.Path && r.args == r.URL.RawQuery:
		return r.RequestURI
	}
	return escapePath(r.uri) + r.query()
}

// readBody reads the request's body. It stops when that is larger than client_max_body_size.
func (r *request) readBody() ([]byte, error) {
	const chunk = 4 << 10
	var body bytes.Buffer
	for r.ContentLength != 0 && int64(body.Len()) <= r.maxBodySize() {
		r.hold(chunk)
		_, err := io.CopyN(&body, r.Body, chunk)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return body.Bytes(), nil
}

func (r *request) upstreamRequest(uri string, body []byte) []byte {
	header := r.Header.Clone()
	for _, name := range []string{"Expect", "Keep-Alive", "TE", "Upgrade"} {
		header.Del(name)
	}
	header.Set("Host", r.proxyHostName)
	header.Set("Connection", "close")
	if len(body) > 0 {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	for _, d := range r.block.inherited("proxy_set_header") {
		header.Del(d.args[0])
		if value := r.expand(d.args[1]); value != "" {
			header.Set(d.args[0], value)
		}
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s %s HTTP/%s\r\n", r.Method, uri, r.block.value("proxy_http_version", "1.0"))
	_ = header.Write(&text)
	text.WriteString("\r\n")
	text.Write(body)
	return text.Bytes()
}

// tryUpstream asks one server, and passes its response on. If there is none, it returns the status for the failure.
func (r *request) tryUpstream(address netip.AddrPort, target target, text []byte) int {
	started := time.Now()
	defer func() { r.variables["upstream_response_time"] = seconds(time.Since(started)) }()
	ctx, cancel := context.WithTimeout(r.Context(), parseTime(r.block.value("proxy_connect_timeout", "60s")))
	defer cancel()
	var conn net.Conn
	conn, err := r.process.Dial(ctx, "tcp", address)
	if errors.Is(err, kernel.ErrOutside) {
		resolver.DeclineOutside(r.process, target.hostPort)
		return http.StatusBadGateway
	}
	if err != nil {
		isTimeout := ctx.Err() != nil || errors.Is(err, kernel.ErrTimedOut)
		return r.logUpstreamFailure(isTimeout, "connect() failed "+reason(err), "connecting to upstream")
	}
	defer conn.Close()
	plain := conn
	defer context.AfterFunc(r.Context(), func() { _ = plain.Close() })()
	if target.scheme == "https" {
		r.process.Work(tlsCost)
		conn = tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) // nginx checks no certificate unless it is told to
	}

	timeout := parseTime(r.block.value("proxy_read_timeout", "60s"))
	deadline := time.Now().Add(timeout)
	_ = conn.SetDeadline(deadline)
	_, _ = conn.Write(text)
	limited := &io.LimitedReader{R: conn, N: maxResponseHeaderBytes}
	reply, err := http.ReadResponse(bufio.NewReader(limited), r.Request)
	if err != nil || reply.StatusCode < http.StatusOK {
		problem := "upstream sent no valid HTTP/1.0 header"
		if limited.N == maxResponseHeaderBytes {
			problem = "upstream prematurely closed connection"
		} else if err == nil {
			r.process.NotSimulated("nginx: passing on a response with the status %d", reply.StatusCode)
		}
		return r.logUpstreamFailure(!time.Now().Before(deadline), problem, "reading response header from upstream")
	}
	limited.N = 1 << 62
	limited.R = netio.IdleReader{Conn: conn, Timeout: timeout}
	r.passOn(reply, target)
	return 0
}

func (r *request) logUpstreamFailure(isTimeout bool, problem, step string) int {
	switch {
	case r.Context().Err() != nil:
		return statusClientClosed
	case isTimeout:
		r.logError("upstream timed out %s while %s", reason(kernel.ErrTimedOut), step)
		return http.StatusGatewayTimeout
	}
	r.logError("%s while %s", problem, step)
	return http.StatusBadGateway
}

func (r *request) passOn(reply *http.Response, target target) {
	r.variables["upstream_status"] = strconv.Itoa(reply.StatusCode)
	if r.block.value("proxy_intercept_errors", "off") == "on" && r.errorPageFor(reply.StatusCode) != nil {
		r.fail(reply.StatusCode)
		return
	}
	reply.Header.Del("Connection")
	for _, d := range r.block.inherited("proxy_hide_header") {
		reply.Header.Del(d.args[0])
	}
	// A redirect to the upstream's own name becomes one to nginx.
	from, to := target.scheme+"://"+target.hostPort+"/", "/"
	if target.uri != "" {
		from, to = target.scheme+"://"+target.hostPort+target.uri, r.block.args[1]
	}
	if rest, found := strings.CutPrefix(reply.Header.Get("Location"), from); found && r.block.value("proxy_redirect", "") != "off" {
		reply.Header.Set("Location", r.absoluteURL(to+rest))
	}
	w := response{r}
	w.Header()["Content-Type"] = nil // so that Go does not guess one
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	r.copyBody(reply.Body)
}

// copyBody passes on the body of a response. If the upstream fails, the client must not take a part of it for the whole.
func (r *request) copyBody(body io.Reader) {
	for {
		r.process.Work(0)
		_, err := io.CopyN(response{r}, body, 32<<10)
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			r.logUpstreamFailure(netio.IsTimeout(err), "upstream prematurely closed connection", "reading upstream")
			_ = http.NewResponseController(r.writer).Flush()
			r.isIncomplete = true
			return
		}
	}
}
