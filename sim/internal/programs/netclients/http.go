package netclients

import (
	"bufio"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// wget and curl do not use net/http's client. They must show the header lines as they were sent, in their order, and
// HTTP/1.1 is simple enough to write and read directly.

const (
	maxHeadSize   = 100 << 10
	handshakeCost = 20 * time.Millisecond // of TLS
	formType      = "application/x-www-form-urlencoded"
)

var (
	errEmptyReply = errors.New("the server has sent nothing")
	errNotHTTP    = errors.New("the reply is not HTTP")
)

// A location is a URL. Its parts are kept as they were typed, because the programs send them that way.
type location struct {
	scheme      string
	credentials string // as user:password
	authority   string // the host, and the port if one was typed
	target      string // the path and the query
}

// parseLocation splits a URL. Without a scheme, it is for HTTP.
func parseLocation(text string) location {
	l := location{scheme: "http", target: "/"}
	if scheme, rest, found := strings.Cut(text, "://"); found && !strings.ContainsAny(scheme, "/?") {
		l.scheme, text = strings.ToLower(scheme), rest
	}
	if i := strings.IndexAny(text, "/?#"); i >= 0 {
		text, l.target = text[:i], "/"+strings.TrimPrefix(text[i:], "/")
	}
	if i := strings.LastIndex(text, "@"); i >= 0 {
		l.credentials, text = text[:i], text[i+1:]
	}
	l.authority = text
	return l
}

func (l location) String() string { return l.scheme + "://" + l.authority + l.target }

func (l location) host() string {
	host, _, _ := strings.Cut(l.authority, ":")
	return host
}

func (l location) defaultPort() string {
	switch l.scheme {
	case "https":
		return "443"
	case "telnet":
		return "23"
	}
	return "80"
}

func (l location) port() string {
	if _, port, _ := strings.Cut(l.authority, ":"); port != "" {
		return port
	}
	return l.defaultPort()
}

// follow returns the URL that a Location header leads to.
func (l location) follow(reference string) location {
	switch {
	case strings.HasPrefix(reference, "//"):
		return parseLocation(l.scheme + ":" + reference)
	case strings.HasPrefix(reference, "/"):
		l.target = reference
	case strings.Contains(reference, "://"):
		return parseLocation(reference)
	default:
		path, _, _ := strings.Cut(l.target, "?")
		l.target = path[:strings.LastIndex(path, "/")+1] + reference
	}
	return l
}

// usesProxy reports whether the environment names a proxy for a URL.
func usesProxy(p *kernel.Process, l location) bool {
	return p.Getenv(l.scheme+"_proxy") != "" || (l.scheme == "https" && p.Getenv("HTTPS_PROXY") != "")
}

func basicAuthorization(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

// headerLines are lines such as "Host: web".
type headerLines []string

// lookup returns the value of the first header with a name.
func (h headerLines) lookup(name string) (string, bool) {
	for _, line := range h {
		if key, value, found := strings.Cut(line, ":"); found && strings.EqualFold(key, name) {
			return strings.TrimSpace(value), true
		}
	}
	return "", false
}

func (h headerLines) value(name string) string {
	value, _ := h.lookup(name)
	return value
}

// A request is built line by line.
type request struct {
	lines  []string    // the request line, and the headers
	custom headerLines // from the command line; they replace the program's own
	body   []byte
}

func newRequest(method, target string, custom []string) *request {
	return &request{lines: []string{method + " " + target + " HTTP/1.1"}, custom: custom}
}

// setDefault adds a header, unless it has no value, or the user has given one with that name.
func (r *request) setDefault(name, value string) {
	if _, isCustom := r.custom.lookup(name); !isCustom && value != "" {
		r.lines = append(r.lines, name+": "+value)
	}
}

// send ignores errors. A server may reply and close before it has read everything, and its reply is what matters.
func (r *request) send(conn net.Conn) {
	_, _ = conn.Write(slices.Concat([]byte(strings.Join(r.lines, "\r\n")+"\r\n\r\n"), r.body))
}

// A response has been read up to its body.
type response struct {
	lines  headerLines // as they were sent: the status line, the headers and an empty line
	code   int
	length int64 // of the body, or -1 if it is not known
	body   io.Reader
	// isReusable says whether the connection can take another request after the body.
	isReusable bool
}

// readResponse reads the head of the response to a request.
func readResponse(p *kernel.Process, reader *bufio.Reader, method string) (*response, error) {
	for {
		r, err := readHead(reader)
		if err != nil {
			return nil, err
		}
		p.Work(200*time.Microsecond + time.Duration(len(r.lines))*5*time.Microsecond)
		if r.code >= http.StatusOK || r.code == http.StatusSwitchingProtocols {
			r.findBody(reader, method)
			return r, nil
		}
	}
}

func readHead(reader *bufio.Reader) (*response, error) {
	const prefix = "HTTP/"
	start, err := reader.Peek(len(prefix))
	switch {
	case len(start) == 0 && errors.Is(err, io.EOF):
		return nil, errEmptyReply
	case len(start) == 0:
		return nil, err
	case string(start) != prefix:
		return nil, errNotHTTP
	}
	lines, err := readUntilEmptyLine(reader)
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(lines[0])
	if len(fields) < 2 {
		return nil, errNotHTTP
	}
	code, err := strconv.Atoi(fields[1])
	if err != nil {
		return nil, errNotHTTP
	}
	return &response{lines: lines, code: code}, nil
}

// readUntilEmptyLine also stops at the end of the input, because a script that answers with nc often sends only one line.
func readUntilEmptyLine(reader *bufio.Reader) ([]string, error) {
	var lines []string
	for size := 0; size < maxHeadSize; {
		line, err := reader.ReadSlice('\n')
		isLast := errors.Is(err, io.EOF)
		if err != nil && !isLast {
			return nil, err
		}
		size += len(line)
		lines = append(lines, string(line))
		if isLast || strings.TrimRight(string(line), "\r\n") == "" {
			return lines, nil
		}
	}
	return nil, errNotHTTP
}

// findBody works out where the body ends: after its length, after its last chunk, or with the connection.
func (r *response) findBody(reader *bufio.Reader, method string) {
	r.isReusable = strings.HasPrefix(r.lines[0], "HTTP/1.1") && !strings.EqualFold(r.lines.value("Connection"), "close")
	r.length = -1
	if length, err := strconv.ParseUint(r.lines.value("Content-Length"), 10, 63); err == nil {
		r.length = int64(length)
	}
	switch {
	case method == http.MethodHead || r.code == http.StatusNoContent || r.code == http.StatusNotModified:
		r.body = http.NoBody
	case strings.EqualFold(r.lines.value("Transfer-Encoding"), "chunked"):
		r.length = -1
		r.body = io.MultiReader(httputil.NewChunkedReader(reader), trailerSkipper{reader})
	case r.length >= 0:
		r.body = &exactReader{io.LimitedReader{R: reader, N: r.length}}
	default:
		r.body, r.isReusable = reader, false
	}
}

func (r *response) statusLine() string { return strings.TrimSpace(r.lines[0]) }

// redirect returns the Location header of a response that redirects, or "".
func (r *response) redirect() string {
	if r.code/100 != 3 {
		return ""
	}
	return r.lines.value("Location")
}

// An exactReader fails if its source ends too early.
type exactReader struct{ io.LimitedReader }

func (r *exactReader) Read(buffer []byte) (int, error) {
	n, err := r.LimitedReader.Read(buffer)
	if errors.Is(err, io.EOF) && r.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// A trailerSkipper reads the lines after the last chunk, and returns no data.
type trailerSkipper struct{ reader *bufio.Reader }

func (s trailerSkipper) Read([]byte) (int, error) {
	if _, err := readUntilEmptyLine(s.reader); err != nil {
		return 0, err
	}
	return 0, io.EOF
}
