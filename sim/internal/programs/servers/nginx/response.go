package nginx

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// nginx has statuses of its own, which only its log shows.
const (
	statusCloseConnection = 444
	statusClientClosed    = 499
)

// A response is the http.ResponseWriter of a request. It adds nginx's headers, and counts for the access log.
type response struct{ request *request }

func (w response) Header() http.Header { return w.request.writer.Header() }

func (w response) WriteHeader(status int) {
	r, header := w.request, w.Header()
	r.status = cmp.Or(r.errorStatus, status)
	header.Set("Server", r.serverName())
	if r.ProtoMajor == 1 && !r.Close {
		header.Set("Connection", "keep-alive")
	}
	if tag := header["Etag"]; tag != nil {
		header["ETag"] = tag
		delete(header, "Etag")
	}
	charset, contentType := r.block.value("charset", "off"), header.Get("Content-Type")
	if charset != "off" && isListed(contentType, "text/html text/xml text/plain application/javascript", "") {
		header.Set("Content-Type", contentType+"; charset="+charset)
	}
	isSuccess := slices.Contains([]int{200, 201, 204, 206, 304}, r.status) || isRedirect(r.status)
	if isSuccess {
		addExpiry(header, r.block.value("expires", "off"))
	}
	for _, d := range r.block.inherited("add_header") {
		if value := r.expand(d.args[1]); value != "" && (isSuccess || len(d.args) == 3) {
			header[d.args[0]] = append(header[d.args[0]], value)
		}
	}
	r.writer.WriteHeader(r.status)
}

func (w response) Write(data []byte) (int, error) {
	if w.request.Method == http.MethodHead {
		return len(data), nil
	}
	n, err := w.request.writer.Write(data)
	w.request.bodyBytes += int64(n)
	return n, err
}

func addExpiry(header http.Header, expires string) {
	lifetime := parseTime(expires)
	switch expires {
	case "off":
		return
	case "max":
		lifetime = parseTime("10y")
	}
	header.Set("Expires", time.Now().Add(lifetime).UTC().Format(http.TimeFormat))
	header.Set("Cache-Control", fmt.Sprint("max-age=", int64(lifetime.Seconds())))
	if lifetime < 0 {
		header.Set("Cache-Control", "no-cache")
	}
}

func (r *request) serverName() string {
	if r.block.value("server_tokens", "on") == "off" {
		return "nginx"
	}
	return product(r.process)
}

// contentType returns the media type for the extension of the request's path.
func (r *request) contentType() string {
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(r.uri), "."))
	blocks := r.block.inherited("types")
	for _, block := range slices.Backward(blocks) {
		for _, d := range block.children {
			if slices.Contains(d.args, extension) {
				return d.name
			}
		}
	}
	// A configuration without "include mime.types" knows only these.
	builtIn := map[string]string{"html": "text/html", "gif": "image/gif", "jpg": "image/jpeg"}
	if blocks == nil && builtIn[extension] != "" {
		return builtIn[extension]
	}
	return r.block.value("default_type", "text/plain")
}

func (r *request) send(status int, contentType, body string) {
	w := response{r}
	if status != http.StatusNoContent {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// sendPage sends nginx's own page for a status.
func (r *request) sendPage(status int) {
	texts := map[int]string{
		302: "Found", 401: "Authorization Required", 405: "Not Allowed", 503: "Service Temporarily Unavailable", 504: "Gateway Time-out",
	}
	const page = "<html>\r\n<head><title>%d %s</title></head>\r\n<body>\r\n<center><h1>%[1]d %[2]s</h1></center>\r\n" +
		"<hr><center>%s</center>\r\n</body>\r\n</html>\r\n"
	text := cmp.Or(texts[status], http.StatusText(status))
	if text == "" || status == http.StatusTeapot {
		r.send(status, "text/html", "")
		return
	}
	r.send(status, "text/html", fmt.Sprintf(page, status, text, r.serverName()))
}

func isRedirect(status int) bool { return slices.Contains([]int{301, 302, 303, 307, 308}, status) }

func (r *request) redirect(status int, target string) {
	r.errorStatus = 0
	r.writer.Header().Set("Location", r.absoluteURL(target))
	r.sendPage(status)
}

// absoluteURL puts the host before a path, with the port that nginx listens on. Behind a Service with another port,
// that is not the one that the client has used.
func (r *request) absoluteURL(target string) string {
	if !strings.HasPrefix(target, "/") || r.block.value("absolute_redirect", "on") == "off" {
		return target
	}
	origin := r.scheme() + "://" + cmp.Or(r.hostName(), r.local.Addr().String())
	if r.local.Port() != defaultPort(r.scheme()) && r.block.value("port_in_redirect", "on") == "on" {
		origin += fmt.Sprint(":", r.local.Port())
	}
	return origin + target
}

func defaultPort(scheme string) uint16 {
	if scheme == "https" {
		return 443
	}
	return 80
}

// errorPageFor returns the error_page for a status, or nil.
func (r *request) errorPageFor(status int) *directive {
	for _, d := range r.block.inherited("error_page") {
		if slices.Contains(d.args, strconv.Itoa(status)) && !r.isErrorPage {
			return d
		}
	}
	return nil
}

// fail answers with the configured page for an error, or else with nginx's own.
func (r *request) fail(status int) {
	if status == statusCloseConnection {
		r.status = status
		return
	}
	page := r.errorPageFor(status)
	if page == nil {
		r.errorStatus = 0
		r.sendPage(status)
		return
	}
	r.isErrorPage, r.errorStatus = true, status
	replacement, isReplaced := strings.CutPrefix(page.args[len(page.args)-2], "=")
	if isReplaced {
		r.errorStatus, _ = strconv.Atoi(replacement)
	}
	target := r.expand(page.args[len(page.args)-1])
	switch {
	case isListed(target, "", "/ @"):
		r.redirectInternally(target)
	case isRedirect(r.errorStatus):
		r.redirect(r.errorStatus, target)
	default:
		r.redirect(http.StatusFound, target)
	}
}
