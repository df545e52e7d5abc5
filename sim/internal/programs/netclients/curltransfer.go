package netclients

import (
	"errors"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/netio"
)

// A transfer is one attempt to fetch a URL, with its redirects.
type transfer struct {
	*curlClient
	location       location
	hasDroppedBody bool // whether a redirect has turned POST into GET
	hasLeftServer  bool // whether a redirect has led to another server

	outputName string // "-" for the standard output
	output     *kernel.File

	// These are for -w and the progress meter.
	response      response
	local, remote netip.AddrPort
	received      int64
	redirects     int
	newConnects   int
	started       time.Time
	times         struct{ resolved, connected, secured, answered time.Duration }
}

func (t *transfer) elapsed() time.Duration { return time.Since(t.started) }

// run returns a *curlError if the transfer fails.
func (t *transfer) run(url string, output getopt.Option) error {
	if strings.ContainsAny(url, "[{") && !t.flags.Has("g") {
		t.p.Exit(t.p.NotSimulated("curl with brackets or braces in a URL"))
	}
	t.location = t.applyFlags(parseLocation(url))
	if err := t.chooseOutput(output); err != nil {
		return err
	}
	defer t.closeOutput()
	if err := t.checkLocation(); err != nil {
		return err
	}
	if t.location.scheme == "telnet" {
		return t.relay()
	}
	t.startMeter()
	defer t.finishMeter()
	for {
		isDone, err := t.exchange()
		if isDone || err != nil {
			return err
		}
		if err := t.followRedirect(); err != nil {
			return err
		}
	}
}

func (t *transfer) checkLocation() error {
	l := t.location
	otherSchemes := strings.Fields("dict file ftp ftps gopher imap imaps ldap ldaps mqtt pop3 rtsp scp sftp smb smtp smtps tftp")
	_, err := strconv.ParseUint(l.port(), 10, 16)
	switch {
	case slices.Contains(otherSchemes, l.scheme):
		t.p.Exit(t.p.NotSimulated("curl with %s://", l.scheme))
	case l.scheme != "http" && l.scheme != "https" && l.scheme != "telnet":
		return curlErrorf(curlUnsupportedProtocol, "Protocol %q not supported or disabled in libcurl", l.scheme)
	case err != nil || l.host() == "" || strings.ContainsAny(l.String(), " \t\r\n"):
		return curlErrorf(curlBadURL, "URL using bad/illegal format or missing URL")
	case usesProxy(t.p, l) && t.flags.Value("noproxy", "") != "*":
		t.p.Exit(t.p.NotSimulated("an HTTP proxy"))
	}
	return nil
}

// exchange sends one request, and reads the response. It is not done if that is a redirect to follow.
func (t *transfer) exchange() (isDone bool, err error) {
	conn, err := t.sendRequest()
	if err != nil {
		return true, err
	}
	isDone = !t.flags.Has("L") || t.response.redirect() == ""
	if err := t.receive(isDone); err != nil {
		_ = conn.Close()
		return true, err
	}
	if t.response.isReusable {
		t.trace("* Connection #%d to host %s left intact", conn.number, t.location.host())
		t.idle = conn
	} else {
		t.trace("* Closing connection %d", conn.number)
		_ = conn.Close()
	}
	if t.flags.Has("fail-with-body") {
		return isDone, t.checkStatus()
	}
	return isDone, nil
}

// sendRequest also reads the head of the response. It uses the last connection again if that leads to the same server.
// A Service chooses a pod for each connection, and so "curl web web" reaches the same pod twice.
func (t *transfer) sendRequest() (*curlConnection, error) {
	conn, isReused, err := t.connection()
	if err != nil {
		return nil, err
	}
	t.local, _ = netip.ParseAddrPort(conn.LocalAddr().String())
	t.remote, _ = netip.ParseAddrPort(conn.RemoteAddr().String())
	_ = conn.SetDeadline(t.started.Add(t.maxTime))
	request := t.newRequest()
	t.trace("> %s\r\n> \r", strings.Join(request.lines, "\r\n> "))
	request.send(conn)
	response, err := readResponse(t.p, conn.reader, t.impliedMethod())
	if err != nil {
		_ = conn.Close()
		if isReused && !netio.IsTimeout(err) { // the server has closed it in the meantime
			return t.sendRequest()
		}
		t.response.length = -1
		return nil, t.describe(err)
	}
	t.response, t.times.answered = *response, t.elapsed()
	return conn, nil
}

// receive writes the head and the body of a response to where they belong.
func (t *transfer) receive(wantsBody bool) error {
	if err := t.writeHead(); err != nil {
		return err
	}
	if err := t.checkStatus(); err != nil && t.flags.Has("f") {
		return err
	}
	to := io.Discard
	if wantsBody {
		if err := t.openOutput(); err != nil {
			return err
		}
		to = t.output
	}
	var err error
	if t.received, err = copyData(t.p, to, t.response.body); err != nil {
		return t.describe(err)
	}
	return nil
}

func (t *transfer) checkStatus() error {
	if t.response.code >= http.StatusBadRequest {
		return curlErrorf(curlHTTPError, "The requested URL returned error: %d", t.response.code)
	}
	return nil
}

func (t *transfer) followRedirect() error {
	if t.redirects >= t.maxRedirects {
		return curlErrorf(curlTooManyRedirects, "Maximum (%d) redirects followed", t.maxRedirects)
	}
	t.redirects++
	reference, _, _ := strings.Cut(t.response.redirect(), "#")
	next := t.location.follow(reference)
	t.hasLeftServer = t.hasLeftServer || serverOf(next) != serverOf(t.location)
	t.hasDroppedBody = t.hasDroppedBody || t.response.code <= http.StatusSeeOther
	t.location, t.received = next, 0
	t.trace("* Issue another request to this URL: '%s'", next)
	return t.checkLocation()
}

// describe turns an error of a connection into curl's.
func (t *transfer) describe(err error) error {
	length := t.response.length
	switch {
	case errors.As(err, new(writeError)):
		return errCurlWrite()
	case netio.IsTimeout(err) && length >= 0:
		const format = "Operation timed out after %d milliseconds with %d out of %d bytes received"
		return curlErrorf(curlTimedOut, format, t.elapsed().Milliseconds(), t.received, length)
	case netio.IsTimeout(err):
		const format = "Operation timed out after %d milliseconds with %d bytes received"
		return curlErrorf(curlTimedOut, format, t.elapsed().Milliseconds(), t.received)
	case errors.Is(err, errEmptyReply):
		return curlErrorf(curlEmptyReply, "Empty reply from server")
	case errors.Is(err, errNotHTTP):
		return curlErrorf(curlUnsupportedProtocol, "Received HTTP/0.9 when not allowed")
	case errors.Is(err, io.ErrUnexpectedEOF) && length >= 0:
		return curlErrorf(curlPartialFile, "transfer closed with %d bytes remaining to read", length-t.received)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return curlErrorf(curlPartialFile, "transfer closed with outstanding read data remaining")
	}
	if _, alert, isAlert := strings.Cut(err.Error(), "remote error: tls: "); isAlert {
		return curlErrorf(curlReceiveError, "OpenSSL SSL_read: alert %s", alert)
	}
	return curlErrorf(curlReceiveError, "Recv failure: Connection reset by peer")
}

// relay is for telnet://, with which people test a port in an image that has only curl.
func (t *transfer) relay() error {
	conn, _, err := t.connection()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := t.openOutput(); err != nil {
		return err
	}
	_ = conn.SetDeadline(t.started.Add(t.maxTime))
	t.p.Go(func() { _, _ = copyData(t.p, conn, t.p.Stdin) })
	t.received, err = copyData(t.p, t.output, conn)
	switch {
	case netio.IsTimeout(err):
		return curlErrorf(curlTimedOut, "Time-out")
	case err != nil:
		return t.describe(err)
	}
	return nil
}
