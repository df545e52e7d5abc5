package nginx

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// fileFor returns the file for a path. A root is put before the whole path. An alias replaces the location's part of it.
func (r *request) fileFor(uri string) string {
	for block := r.block; block != nil; block = block.parent {
		if roots := block.own("root"); len(roots) > 0 {
			return absolute(strings.TrimSuffix(r.expand(roots[0].args[0]), "/") + uri)
		}
		if aliases := block.own("alias"); len(aliases) > 0 {
			if block.pattern != nil {
				uri = ""
			}
			return absolute(r.expand(aliases[0].args[0]) + strings.TrimPrefix(uri, block.args[1]))
		}
	}
	return absolute("html" + uri)
}

// tryFiles applies the location's try_files, and reports whether the request is still to be answered.
func (r *request) tryFiles() bool {
	directives := r.block.own("try_files")
	if len(directives) == 0 {
		return true
	}
	args := directives[0].args
	for _, candidate := range args[:len(args)-1] {
		candidate, wantsDir := strings.CutSuffix(candidate, "/")
		uri := r.expand(candidate)
		if info, err := r.files.Stat(r.fileFor(uri)); err == nil && info.IsDir() == wantsDir {
			r.uri = uri
			return true
		}
	}
	last := args[len(args)-1]
	if status, err := strconv.Atoi(strings.TrimPrefix(last, "=")); err == nil && status >= 200 && status <= 999 {
		r.fail(status)
	} else {
		r.redirectInternally(r.expand(last))
	}
	return false
}

func (r *request) sendStatic() {
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead || r.isErrorPage
	if !isRead && r.Method != http.MethodPost {
		r.fail(http.StatusMethodNotAllowed)
		return
	}
	name := r.fileFor(r.uri)
	if strings.HasSuffix(r.uri, "/") {
		r.sendIndex(name)
		return
	}
	if info, err := r.files.Stat(name); err == nil && info.IsDir() {
		r.redirect(http.StatusMovedPermanently, escapePath(r.uri)+"/"+r.query())
		return
	}
	file, err := r.files.OpenFile(name, memfs.ReadOnly, 0)
	if err != nil {
		r.failForFile(err, failed("open", name, err).Error())
		return
	}
	defer file.Close()
	if !isRead {
		r.fail(http.StatusMethodNotAllowed)
		return
	}
	w, info := response{r}, file.Stat()
	w.Header().Set("Content-Type", r.contentType())
	w.Header().Set("Etag", fmt.Sprintf(`"%x-%x"`, info.ModTime.Unix(), info.Size))
	request := r.Request
	if r.isErrorPage {
		request = &http.Request{Method: r.Method} // without the conditions and ranges of the original
	}
	http.ServeContent(w, request, "", info.ModTime, file)
}

func (r *request) failForFile(err error, message string) {
	status := http.StatusNotFound
	if errors.Is(err, memfs.ErrPermission) {
		status = http.StatusForbidden
	}
	if status == http.StatusForbidden || r.block.value("log_not_found", "on") == "on" {
		r.logError("%s", message)
	}
	r.fail(status)
}

// sendIndex answers for a directory. Without an index file, the answer is 403. That is what a learner sees after
// mounting an empty volume over /usr/share/nginx/html.
func (r *request) sendIndex(dir string) {
	var names []string
	for _, d := range r.block.inherited("index") {
		names = append(names, d.args...)
	}
	if names == nil {
		names = []string{"index.html"}
	}
	for _, name := range names {
		if name = r.expand(name); strings.HasPrefix(name, "/") {
			r.redirectInternally(name + r.query())
			return
		}
		_, err := r.files.Stat(dir + name)
		if err == nil {
			r.redirectInternally(r.uri + name + r.query())
			return
		}
		if errors.Is(err, memfs.ErrPermission) {
			r.failForFile(err, fmt.Sprintf("%q is forbidden %s", dir+name, reason(err)))
			return
		}
		if _, err := r.files.Stat(dir); err != nil {
			r.failForFile(err, fmt.Sprintf("%q is not found %s", dir+name, reason(err)))
			return
		}
	}
	if r.block.value("autoindex", "off") == "on" {
		r.sendListing(dir)
		return
	}
	r.logError("directory index of %q is forbidden", dir)
	r.fail(http.StatusForbidden)
}

func (r *request) sendListing(dir string) {
	names, err := r.files.ReadDir(dir)
	if err != nil {
		r.failForFile(err, failed("opendir", dir, err).Error())
		return
	}
	var dirs, files strings.Builder
	for _, name := range names {
		r.process.Work(kernel.StatementCost)
		info, err := r.files.Stat(dir + name)
		if err != nil || strings.HasPrefix(name, ".") {
			continue
		}
		list, size := &files, strconv.FormatInt(info.Size, 10)
		if info.IsDir() {
			list, size, name = &dirs, "-", name+"/"
		}
		r.hold(int64(128 + 8*len(name)))
		fmt.Fprintf(list, "<a href=\"%s\">%s</a>%*s %s %19s\r\n", escapePath(name), html.EscapeString(name),
			max(50-len(name), 0), "", info.ModTime.UTC().Format("02-Jan-2006 15:04"), size)
	}
	const page = "<html>\r\n<head><title>Index of %s</title></head>\r\n<body>\r\n" +
		"<h1>Index of %[1]s</h1><hr><pre><a href=\"../\">../</a>\r\n%s%s</pre><hr></body>\r\n</html>\r\n"
	r.send(http.StatusOK, "text/html", fmt.Sprintf(page, html.EscapeString(r.uri), &dirs, &files))
}

func escapePath(name string) string { return (&url.URL{Path: name}).EscapedPath() }
