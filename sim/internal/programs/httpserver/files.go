package httpserver

import (
	"io/fs"
	"path"
	"strings"
)

// CleanPath removes "//", "." and ".." from the path of a request, and keeps a slash at its end. It also reports whether
// the path stays inside the directory that is served.
func CleanPath(requested string) (cleaned string, isInside bool) {
	relative, isAbsolute := strings.CutPrefix(requested, "/")
	cleaned = path.Clean("/" + relative)
	if cleaned != "/" && (strings.HasSuffix(requested, "/") || strings.HasSuffix(requested, "/.")) {
		cleaned += "/"
	}
	return cleaned, isAbsolute && fs.ValidPath(path.Clean("./"+relative))
}

// TypeByExtension returns the media type for an extension such as ".html", or "". The function of that name in package
// mime would read the host's files.
func TypeByExtension(extension string) string {
	switch extension {
	case ".html", ".htm":
		return "text/html"
	case ".txt":
		return "text/plain"
	case ".css":
		return "text/css"
	case ".js":
		return "application/javascript"
	case ".json", ".xml", ".pdf":
		return "application/" + extension[1:]
	case ".png", ".gif", ".jpeg":
		return "image/" + extension[1:]
	case ".jpg":
		return "image/jpeg"
	case ".svg":
		return "image/svg+xml"
	case ".ico":
		return "image/x-icon"
	}
	return ""
}
