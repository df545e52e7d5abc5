package apache

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A response is an http.ResponseWriter that counts for the access log.
type response struct {
	http.ResponseWriter
	status, size int
}

func (r *response) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(data []byte) (int, error) {
	r.size += len(data)
	return r.ResponseWriter.Write(data)
}

func (s *server) ServeHTTP(writer http.ResponseWriter, r *http.Request) {
	w := &response{ResponseWriter: writer}
	w.Header().Set("Server", product(s.process))
	s.serve(w, r)
	if s.accessLog == nil {
		return
	}
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	size := "-"
	if w.size > 0 && r.Method != http.MethodHead {
		size = strconv.Itoa(w.size)
	}
	now := time.Now().UTC().Format("02/Jan/2006:15:04:05 -0700")
	line := fmt.Sprintf("%s - - [%s] %q %d %s", client, now, r.Method+" "+r.RequestURI+" "+r.Proto, w.status, size)
	if s.logsCombined {
		line += fmt.Sprintf(" %q %q", cmp.Or(r.Referer(), "-"), cmp.Or(r.UserAgent(), "-"))
	}
	_, _ = io.WriteString(s.accessLog, line+"\n")
}

func (s *server) serve(w *response, r *http.Request) {
	files := s.process.View
	files.User = s.worker
	uri, isValid := httpserver.CleanPath(r.URL.Path)
	name := s.documentRoot + uri
	info, err := files.Stat(name)
	switch {
	case !isValid:
		sendPage(w, http.StatusBadRequest, "Your browser sent a request that this server could not understand.")
	case settingFor(s.isDenied, name) || strings.HasPrefix(path.Base(name), ".ht"):
		s.forbid(w, r, "authz_core", "AH01630: client denied by server configuration: "+name)
	case errors.Is(err, memfs.ErrPermission):
		s.forbid(w, r, "core", reason(err)+": AH00035: access to "+uri+" denied")
	case r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPost:
		sendPage(w, http.StatusMethodNotAllowed, "The requested method "+r.Method+" is not allowed for this URL.")
	case err != nil:
		sendPage(w, http.StatusNotFound, "The requested URL was not found on this server.")
	case !info.IsDir():
		s.sendFile(w, r, files, name)
	case !strings.HasSuffix(uri, "/"):
		target := (&url.URL{Scheme: "http", Host: r.Host, Path: uri + "/", RawQuery: r.URL.RawQuery}).String()
		w.Header().Set("Location", target)
		sendPage(w, http.StatusMovedPermanently, `The document has moved <a href="`+html.EscapeString(target)+`">here</a>.`)
	default:
		s.sendDirectory(w, r, files, uri)
	}
}

func (s *server) sendFile(w *response, r *http.Request, files memfs.View, name string) {
	file, err := files.OpenFile(name, memfs.ReadOnly, 0)
	if err != nil {
		s.forbid(w, r, "core", reason(err)+": AH00132: file permissions deny server access: "+name)
		return
	}
	defer file.Close()
	w.Header()["Content-Type"] = nil // so that Go does not look for one
	if contentType := httpserver.TypeByExtension(path.Ext(name)); contentType != "" {
		w.Header().Set("Content-Type", contentType)
	}
	http.ServeContent(w, r, "", file.Stat().ModTime, file)
}

// sendDirectory sends a directory's index file, or else a list of its files.
func (s *server) sendDirectory(w *response, r *http.Request, files memfs.View, uri string) {
	dir := s.documentRoot + uri
	for _, index := range s.indexes {
		if info, err := files.Stat(dir + index); err == nil && !info.IsDir() {
			s.sendFile(w, r, files, dir+index)
			return
		}
	}
	names, err := files.ReadDir(dir)
	if err != nil || !settingFor(s.isListed, dir) {
		s.forbid(w, r, "autoindex", "AH01276: Cannot serve directory "+dir+": No matching DirectoryIndex found")
		return
	}
	w.Header().Set("Content-Type", "text/html;charset=ISO-8859-1")
	w.WriteHeader(http.StatusOK)
	fmt.Fprintf(w, "<html>\n <head>\n  <title>Index of %s</title>\n </head>\n <body>\n<h1>Index of %[1]s</h1>\n<ul>",
		html.EscapeString(path.Clean(uri)))
	for _, name := range names {
		s.process.Work(kernel.StatementCost)
		if info, _ := files.Stat(dir + name); info.IsDir() {
			name += "/"
		}
		fmt.Fprintf(w, "<li><a href=\"%s\"> %s</a></li>\n", &url.URL{Path: name}, html.EscapeString(name))
	}
	fmt.Fprint(w, "</ul>\n</body></html>\n")
}

func (s *server) forbid(w *response, r *http.Request, module, message string) {
	s.log(module+":error", "[client %s] %s", r.RemoteAddr, message)
	sendPage(w, http.StatusForbidden, "You don't have permission to access this resource.")
}

func sendPage(w *response, status int, explanation string) {
	const page = `<!DOCTYPE HTML PUBLIC "-//IETF//DTD HTML 2.0//EN">` +
		"\n<html><head>\n<title>%d %s</title>\n</head><body>\n<h1>%[2]s</h1>\n<p>%s</p>\n</body></html>\n"
	w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
	w.WriteHeader(status)
	fmt.Fprintf(w, page, status, http.StatusText(status), explanation)
}
