package nginx

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const (
	maxRedirects = 10
	tlsCost      = 5 * time.Millisecond
)

// A request is the state of one HTTP request on its way through the configuration.
type request struct {
	*http.Request
	master        *master
	process       *kernel.Process
	config        *config
	files         memfs.View // as the workers' user sees them
	number        int64
	started       time.Time
	client, local netip.AddrPort

	server    *directive
	block     *directive // the location, or the server
	uri, args string     // a rewrite or an internal redirect changes them
	variables map[string]string
	redirects int
	held      int64

	writer        http.ResponseWriter
	status        int
	bodyBytes     int64
	isIncomplete  bool // whether the upstream has failed in the middle of its response
	isErrorPage   bool
	errorStatus   int // the status that an error page is sent with, or 0
	upstreamURL   string
	proxyHostName string
}

func (m *master) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	r := &request{
		Request:   incoming,
		master:    m,
		process:   m.process,
		config:    m.config.Load(),
		files:     m.process.View,
		number:    m.connections.Load(),
		started:   time.Now(),
		local:     daemon.AddrPort(incoming.Context().Value(http.LocalAddrContextKey).(net.Addr)),
		args:      incoming.URL.RawQuery,
		variables: map[string]string{},
		writer:    w,
	}
	r.client, _ = netip.ParseAddrPort(incoming.RemoteAddr)
	r.files.User = r.config.worker
	listens := r.config.listensFor(r.local)
	if len(listens) == 0 {
		panic(http.ErrAbortHandler) // a reload has closed this port
	}
	r.server = selectServer(listens, r.hostName())
	r.block = r.server

	m.requests.Add(1)
	m.activeRequests.Add(1)
	defer m.activeRequests.Add(-1)
	defer func() { r.process.Hold(-r.held) }()
	r.process.Work(time.Duration(r.config.size) * 5 * time.Nanosecond)
	if r.TLS != nil {
		r.process.Work(tlsCost)
	}
	var isValid bool
	if r.uri, isValid = httpserver.CleanPath(incoming.URL.Path); isValid {
		r.route()
	} else {
		r.sendPage(http.StatusBadRequest)
	}
	r.logAccess()
	if r.status == statusCloseConnection || r.isIncomplete {
		panic(http.ErrAbortHandler)
	}
}

func (r *request) hold(size int64) {
	r.process.Hold(size)
	r.held += size
}

// route answers the request for its current path.
func (r *request) route() {
	r.block = r.server
	if r.rewrite() != answered {
		r.routeToLocation()
	}
}

func (r *request) routeToLocation() {
	location, _ := r.selectLocation(r.server)
	r.serveIn(location)
}

// serveIn takes the request through nginx's phases, each of which may answer it.
func (r *request) serveIn(location *directive) {
	r.block = location
	if len(location.own("internal")) > 0 && r.redirects == 0 {
		r.fail(http.StatusNotFound)
		return
	}
	if limit := r.maxBodySize(); r.ContentLength > limit && !r.isErrorPage {
		r.logError("client intended to send too large body: %d bytes", r.ContentLength)
		r.fail(http.StatusRequestEntityTooLarge)
		return
	}
	if r.lacksSlashOf(location) {
		r.redirect(http.StatusMovedPermanently, r.uri+"/"+r.query())
		return
	}
	if location != r.server {
		switch r.rewrite() {
		case answered:
			return
		case pathChanged:
			if r.countRedirect("processing") {
				r.routeToLocation()
			}
			return
		}
	}
	if !r.isAllowed() {
		r.logError("access forbidden by rule")
		r.fail(http.StatusForbidden)
		return
	}
	if r.tryFiles() {
		r.sendContent()
	}
}

func (r *request) sendContent() {
	if proxies := r.block.own("proxy_pass"); len(proxies) > 0 {
		r.proxy(proxies[0])
		return
	}
	if len(r.block.own("stub_status")) > 0 {
		const page = "Active connections: %d \nserver accepts handled requests\n %d %[2]d %d \nReading: 0 Writing: %[1]d Waiting: 0 \n"
		m := r.master
		r.send(http.StatusOK, "text/plain", fmt.Sprintf(page, m.activeRequests.Load(), m.connections.Load(), m.requests.Load()))
		return
	}
	r.sendStatic()
}

func (r *request) maxBodySize() int64 {
	return cmp.Or(parseSize(r.block.value("client_max_body_size", "1m")), 1<<62)
}

// An outcome is the result of a block's set, rewrite and return directives.
type outcome int

const (
	unanswered outcome = iota
	pathChanged
	answered
)

func (r *request) rewrite() outcome {
	result := unanswered
	for _, d := range r.block.children {
		switch {
		case d.name == "set":
			r.variables[d.args[0][1:]] = r.expand(d.args[1])
		case d.name == "return":
			r.sendReturn(d)
			return answered
		case d.name == "rewrite" && r.matches(d):
			flag := strings.Join(d.args[2:], "")
			if result = r.rewriteTo(d.args[1], flag); flag != "" || result == answered {
				return result
			}
		}
	}
	return result
}

func (r *request) rewriteTo(replacement, flag string) outcome {
	// The request's own arguments are added to the new ones, unless the replacement ends with a question mark.
	replacement, dropsArgs := strings.CutSuffix(replacement, "?")
	uri, args, _ := strings.Cut(r.expand(replacement), "?")
	if !dropsArgs {
		args = strings.Trim(args+"&"+r.args, "&")
	}
	r.args = args
	switch {
	case flag == "permanent":
		r.redirect(http.StatusMovedPermanently, uri+r.query())
		return answered
	case flag == "redirect" || isURL(replacement):
		r.redirect(http.StatusFound, uri+r.query())
		return answered
	}
	r.uri = uri
	if flag == "break" {
		return unanswered
	}
	return pathChanged
}

func (r *request) sendReturn(d *directive) {
	status, _ := strconv.Atoi(d.args[0])
	text := r.expand(strings.Join(d.args[1:], ""))
	switch {
	case isRedirect(status):
		r.redirect(status, text)
	case len(d.args) == 1 && status >= http.StatusBadRequest:
		r.fail(status)
	default:
		r.send(status, r.contentType(), text)
	}
}

// isAllowed applies the first allow or deny that matches the client.
func (r *request) isAllowed() bool {
	block := r.block
	for block.parent != nil && len(block.own("allow"))+len(block.own("deny")) == 0 {
		block = block.parent
	}
	for _, d := range block.children {
		if d.name == "allow" || d.name == "deny" {
			if subnet, _ := parseAddresses(d.args[0]); subnet.Contains(r.client.Addr()) {
				return d.name == "allow"
			}
		}
	}
	return true
}

// redirectInternally starts again with another path, or in a location such as "@app". The client does not notice.
func (r *request) redirectInternally(target string) {
	if !strings.HasPrefix(target, "@") {
		r.uri, r.args, _ = strings.Cut(target, "?")
		if r.countRedirect("internally redirecting to") {
			r.route()
		}
		return
	}
	for _, location := range r.server.own("location") {
		if location.args[1] == target {
			if r.countRedirect("redirect to named location") {
				r.serveIn(location)
			}
			return
		}
	}
	r.logError("could not find named location %q", target)
	r.fail(http.StatusInternalServerError)
}

// countRedirect reports whether the request may be redirected once more. If not, it answers with an error.
func (r *request) countRedirect(action string) bool {
	if r.redirects++; r.redirects > maxRedirects {
		r.logError("rewrite or internal redirection cycle while %s %q", action, r.uri)
		r.errorStatus = 0
		r.sendPage(http.StatusInternalServerError)
		return false
	}
	return true
}
