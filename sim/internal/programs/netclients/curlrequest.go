package netclients

import (
	"bytes"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// readRequestFlags collects the headers and the body, which are the same for all URLs.
func (c *curlClient) readRequestFlags() {
	c.headers = c.flags.Values("H")
	for _, header := range c.headers {
		if strings.HasPrefix(header, "@") || strings.HasPrefix(strings.ToLower(header), "transfer-encoding:") {
			c.p.Exit(c.p.NotSimulated("curl -H %q", header))
		}
	}
	for _, option := range c.flags.Options {
		if data, isData := c.dataOf(option); isData {
			if c.hasData && option.Name != "json" {
				c.body = append(c.body, '&')
			}
			c.body, c.hasData = append(c.body, data...), true
		}
	}
	if name := c.flags.Value("T", ""); name != "" {
		var err error
		if c.body, err = c.readFile(name); err != nil {
			c.exitWithHint(curlReadError, "Can't open '"+name+"'!")
		}
	}
	switch {
	case c.flags.Has("I") && c.hasData && !c.flags.Has("G"):
		c.warn("You can only select one HTTP request method! You asked for both POST (-d, --data) and HEAD (-I, --head).")
		c.p.Exit(curlBadUsage)
	case !strings.Contains(c.flags.Value("b", "="), "="):
		c.p.Exit(c.p.NotSimulated("curl -b with a file"))
	case !strings.Contains(c.flags.Value("u", ":"), ":"):
		c.p.Exit(c.p.NotSimulated("curl -u without a password"))
	}
}

// dataOf returns what a flag adds to the body.
func (c *curlClient) dataOf(option getopt.Option) ([]byte, bool) {
	switch option.Name {
	case "data-raw":
		return []byte(option.Value), true
	case "data-urlencode":
		name, value, hasName := strings.Cut(option.Value, "=")
		if !hasName || name == "" {
			c.p.Exit(c.p.NotSimulated("curl --data-urlencode without NAME="))
		}
		return []byte(name + "=" + url.QueryEscape(value)), true
	case "d", "data-binary", "json":
		name, isFile := strings.CutPrefix(option.Value, "@")
		if !isFile {
			return []byte(option.Value), true
		}
		content, err := c.readFile(name)
		if err != nil {
			c.warn("Couldn't read data from file %q, this makes an empty POST.", name)
		}
		if option.Name == "d" { // which is why "-d @pod.yaml" breaks YAML
			content = bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("\n"), nil), []byte("\r"), nil)
		}
		return content, true
	}
	return nil, false
}

// readFile reads a file, or the standard input for "-".
func (c *curlClient) readFile(name string) ([]byte, error) {
	if name == "-" {
		return c.p.Stdin.ReadAll()
	}
	return c.p.ReadFile(name)
}

// applyFlags completes a URL with the data of -G, or the file name of -T.
func (c *curlClient) applyFlags(l location) location {
	l.target, _, _ = strings.Cut(l.target, "#")
	if name := c.flags.Value("T", "-"); name != "-" && strings.HasSuffix(l.target, "/") {
		l.target += url.PathEscape(path.Base(name))
	}
	if c.flags.Has("G") && c.hasData {
		separator := "?"
		if strings.Contains(l.target, "?") {
			separator = "&"
		}
		l.target += separator + string(c.body)
	}
	return l
}

// impliedMethod returns the method that the flags ask for, apart from -X.
func (t *transfer) impliedMethod() string {
	switch {
	case t.flags.Has("I"):
		return http.MethodHead
	case t.flags.Has("T"):
		return http.MethodPut
	case t.hasData && !t.flags.Has("G") && !t.hasDroppedBody:
		return http.MethodPost
	}
	return http.MethodGet
}

func (t *transfer) method() string { return t.flags.Value("X", t.impliedMethod()) }

func (t *transfer) newRequest() *request {
	l := t.location
	r := newRequest(t.method(), l.target, nil)
	for _, header := range t.headers {
		// After a redirect to another server, curl does not send what was meant for the first one.
		name, _, _ := strings.Cut(strings.ToLower(header), ":")
		if !t.hasLeftServer || (name != "host" && name != "authorization" && name != "cookie") {
			r.custom = append(r.custom, header)
		}
	}
	r.setDefault("Host", strings.TrimSuffix(l.authority, ":"+l.defaultPort()))
	if !t.hasLeftServer {
		r.setDefault("Authorization", t.authorization())
	}
	r.setDefault("User-Agent", t.flags.Value("A", "curl/"+curlVersion))
	accepted, contentType := "*/*", formType
	if t.flags.Has("json") {
		accepted, contentType = "application/json", "application/json"
	}
	r.setDefault("Accept", accepted)
	r.setDefault("Referer", t.flags.Value("e", ""))
	r.setDefault("Cookie", strings.Join(t.flags.Values("b"), ";"))
	for _, header := range r.custom {
		// "Name:" only removes one of curl's own headers, and "Name;" sends an empty one.
		if _, value, hasColon := strings.Cut(header, ":"); strings.TrimSpace(value) != "" {
			r.lines = append(r.lines, header)
		} else if name, isEmpty := strings.CutSuffix(header, ";"); isEmpty && !hasColon {
			r.lines = append(r.lines, name+":")
		}
	}
	implied := t.impliedMethod()
	if implied == http.MethodPost || implied == http.MethodPut {
		r.body = t.body
		r.setDefault("Content-Length", strconv.Itoa(len(r.body)))
	}
	if implied == http.MethodPost {
		r.setDefault("Content-Type", contentType)
	}
	return r
}

func (t *transfer) authorization() string {
	if t.flags.Has("oauth2-bearer") {
		return "Bearer " + t.flags.Value("oauth2-bearer", "")
	}
	if credentials := t.flags.Value("u", t.location.credentials); credentials != "" {
		return basicAuthorization(credentials)
	}
	return ""
}
