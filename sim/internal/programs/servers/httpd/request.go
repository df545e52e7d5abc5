package httpd

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const maxHeaderBytes = 8 << 10

// An exchange is the one request and response of a connection.
type exchange struct {
	*server
	conn    net.Conn
	client  netip.AddrPort
	request *http.Request
}

func (s *server) serve(conn net.Conn) {
	e := &exchange{server: s, conn: conn, client: daemon.AddrPort(conn.RemoteAddr())}
	if s.isDualStack {
		e.client = netip.AddrPortFrom(netip.AddrFrom16(e.client.Addr().As16()), e.client.Port())
	}
	s.process.Work(httpserver.RequestCost)
	limited := &io.LimitedReader{R: conn, N: maxHeaderBytes}
	reader := bufio.NewReader(limited)
	if _, err := reader.Peek(1); err != nil {
		return // a TCP probe connects, and sends nothing
	}
	var err error
	if e.request, err = http.ReadRequest(reader); err != nil {
		e.sendError(http.StatusBadRequest, "Unsupported method")
		return
	}
	limited.N = maxBodyBytes + 1
	e.route()
}

func (e *exchange) route() {
	name, isInside := httpserver.CleanPath(e.request.URL.Path)
	if !isInside {
		e.sendError(http.StatusBadRequest, "Unsupported method")
		return
	}
	e.log(2, "url:%s", name)
	info, err := e.process.Stat("." + name)
	method := e.request.Method
	lacksIndex := strings.HasSuffix(name, "/") && !e.exists(name+"index.html")
	switch {
	case path.Base(name) == "httpd.conf" || name == "/cgi-bin/":
		e.sendError(http.StatusForbidden, "")
	case !e.isAuthorized(name):
		e.sendError(http.StatusUnauthorized, "", `WWW-Authenticate: Basic realm="`+e.realm+`"`)
	case err == nil && info.IsDir() && !strings.HasSuffix(name, "/"):
		e.sendHeader(http.StatusFound, "Content-type: text/html", "Location: "+name+"/"+e.query())
	case strings.HasPrefix(name, "/cgi-bin/"):
		e.runCGI(name, name)
	case lacksIndex && e.exists("/cgi-bin/index.cgi"):
		e.runCGI(name, "/cgi-bin/index.cgi")
	case lacksIndex:
		e.sendNotFound()
	case method != http.MethodGet && method != http.MethodHead:
		e.sendError(http.StatusNotImplemented, "The requested method is not recognized")
	case strings.HasSuffix(name, "/"):
		e.sendFile(name + "index.html")
	default:
		e.sendFile(name)
	}
}

func (e *exchange) exists(name string) bool {
	_, err := e.process.Stat("." + name)
	return err == nil
}

// query returns the request's query with its question mark, or "".
func (e *exchange) query() string {
	if e.request.URL.RawQuery == "" {
		return ""
	}
	return "?" + e.request.URL.RawQuery
}

// isAuthorized checks the request's password against the accounts of the longest path that protects a file.
func (e *exchange) isAuthorized(name string) bool {
	user, password, _ := e.request.BasicAuth()
	longest, isAuthorized := -1, true
	for _, account := range e.accounts {
		if !strings.HasPrefix(name+"/", account.path+"/") || len(account.path) < longest {
			continue
		}
		if len(account.path) > longest {
			longest, isAuthorized = len(account.path), false
		}
		isAuthorized = isAuthorized || (account.user == user && account.password == password)
	}
	return isAuthorized
}

func (e *exchange) sendFile(name string) {
	file, err := e.process.Open("." + name)
	if err != nil {
		e.sendNotFound()
		return
	}
	defer file.Close()
	info, _ := file.Stat()
	tag := fmt.Sprintf(`"%x-%x"`, info.ModTime.Unix(), info.Size)
	if e.request.Header.Get("If-None-Match") == tag {
		e.sendHeader(http.StatusNotModified)
		return
	}
	var header []string
	contentType := e.typeOf(name)
	status, first, last := http.StatusOK, int64(0), info.Size-1
	if n, _ := fmt.Sscanf(e.request.Header.Get("Range"), "bytes=%d-%d", &first, &last); n > 0 && first >= 0 && first <= last {
		status, last = http.StatusPartialContent, min(last, info.Size-1)
		header = append(header, fmt.Sprintf("Content-Range: bytes %d-%d/%d", first, last, info.Size))
		contentType = cmp.Or(contentType, "text/html")
		_, _ = file.Seek(first, io.SeekStart)
	} else {
		first, last = 0, info.Size-1
	}
	if contentType != "" {
		header = append([]string{"Content-type: " + contentType}, header...)
	}
	header = append(header,
		"Accept-Ranges: bytes",
		"Last-Modified: "+info.ModTime.UTC().Format(http.TimeFormat),
		"ETag: "+tag,
		fmt.Sprint("Content-Length: ", last-first+1))
	e.sendHeader(status, header...)
	if e.request.Method != http.MethodHead {
		_, _ = io.CopyN(e.conn, file, last-first+1)
	}
}

func (s *server) typeOf(name string) string {
	extension := path.Ext(name)
	if configured, found := s.types[extension]; found {
		return configured
	}
	switch extension {
	case ".c", ".h":
		return "text/plain"
	case ".json", ".xml", ".pdf", ".ico":
		return ""
	}
	return httpserver.TypeByExtension(extension)
}

func (e *exchange) sendNotFound() {
	e.sendError(http.StatusNotFound, "The requested URL was not found")
}

func (e *exchange) sendError(status int, explanation string, header ...string) {
	e.sendHeader(status, append([]string{"Content-type: text/html"}, header...)...)
	const page = "<HTML><HEAD><TITLE>%d %s</TITLE></HEAD>\n<BODY><H1>%[1]d %[2]s</H1>\n%s\n</BODY></HTML>\n"
	_, _ = fmt.Fprintf(e.conn, page, status, http.StatusText(status), explanation)
}

func (e *exchange) sendHeader(status int, header ...string) {
	e.log(1, "response:%d", status)
	lines := []string{
		fmt.Sprintf("HTTP/1.1 %d %s", status, http.StatusText(status)),
		"Date: " + time.Now().UTC().Format(http.TimeFormat),
		"Connection: close",
	}
	_, _ = io.WriteString(e.conn, strings.Join(append(lines, header...), "\r\n")+"\r\n\r\n")
}

// log prints a line if -v was given often enough.
func (e *exchange) log(verbosity int, format string, args ...any) {
	if e.verbosity >= verbosity {
		e.process.Eprintf("%s: %s\n", e.client, fmt.Sprintf(format, args...))
	}
}
