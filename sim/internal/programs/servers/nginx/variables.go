package nginx

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// variablePattern matches $1, $name and ${name}.
var variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(\d|\w+|\{\w+\})`) })

// builtinVariables has the function for each variable that is simulated.
var builtinVariables = sync.OnceValue(func() map[string]func(r *request) any {
	return map[string]func(r *request) any{
		"args":            func(r *request) any { return r.args },
		"body_bytes_sent": func(r *request) any { return r.bodyBytes },
		"connection":      func(r *request) any { return r.number },
		"content_length":  func(r *request) any { return r.Header.Get("Content-Length") },
		"content_type":    func(r *request) any { return r.Header.Get("Content-Type") },
		"document_uri":    func(r *request) any { return r.uri },
		"host":            func(r *request) any { return cmp.Or(r.hostName(), namesOf(r.server)[0]) },
		"hostname":        func(r *request) any { return r.process.Container.Hostname },
		"http_host":       func(r *request) any { return r.Host },
		"is_args":         func(r *request) any { return strings.TrimSuffix(r.query(), r.args) },
		"msec":            func(*request) any { return seconds(time.Duration(time.Now().UnixNano())) },
		"nginx_version":   func(r *request) any { return version(r.process) },
		"pid":             func(r *request) any { return r.master.workerPID },
		"proxy_host":      func(r *request) any { return r.proxyHostName },
		"query_string":    func(r *request) any { return r.args },
		"remote_addr":     func(r *request) any { return r.client.Addr() },
		"remote_port":     func(r *request) any { return r.client.Port() },
		"remote_user":     func(r *request) any { return r.userName() },
		"request":         func(r *request) any { return r.requestLine() },
		"request_id":      func(r *request) any { return r.id() },
		"request_method":  func(r *request) any { return r.Method },
		"request_time":    func(r *request) any { return seconds(time.Since(r.started)) },
		"request_uri":     func(r *request) any { return r.RequestURI },
		"scheme":          func(r *request) any { return r.scheme() },
		"server_addr":     func(r *request) any { return r.local.Addr() },
		"server_name":     func(r *request) any { return namesOf(r.server)[0] },
		"server_port":     func(r *request) any { return r.local.Port() },
		"server_protocol": func(r *request) any { return r.Proto },
		"status":          func(r *request) any { return fmt.Sprintf("%03d", r.status) },
		"time_iso8601":    func(*request) any { return time.Now().UTC().Format("2006-01-02T15:04:05-07:00") },
		"time_local":      func(*request) any { return time.Now().UTC().Format("02/Jan/2006:15:04:05 -0700") },
		"uri":             func(r *request) any { return r.uri },
		"proxy_add_x_forwarded_for": func(r *request) any {
			return strings.Join(slices.Concat(r.Header["X-Forwarded-For"], []string{r.client.Addr().String()}), ", ")
		},
	}
})

// A proxied request sets upstreamVariables. The real nginx also has otherVariables, and those with otherVariablePrefixes.
const (
	upstreamVariables = "upstream_addr upstream_status upstream_response_time"
	otherVariables    = `binary_remote_addr bytes_sent date_gmt date_local document_root gzip_ratio http2 http3 https
		invalid_referer limit_rate msie pipe proxy_port realpath_root request_body request_body_file request_completion
		request_filename request_length request_port is_request_port`
	otherVariablePrefixes = "connection_ connections_ fastcgi_ limit_ proxy_protocol_ realip_ sent_ ssl_ tcpinfo_ uid_ upstream_"
)

func (l *loader) checkVariables(texts []string) error {
	for _, text := range texts {
		l.process.Work(time.Duration(len(text)) * time.Microsecond)
		for _, reference := range variablePattern().FindAllString(text, -1) {
			name := strings.Trim(reference, "${}")
			_, notNumber := strconv.Atoi(name)
			switch {
			case builtinVariables()[strings.ToLower(name)] != nil || notNumber == nil || slices.Contains(l.defined, name):
			case isListed(name, upstreamVariables, "http_ arg_ cookie_"):
			case isListed(name, otherVariables, otherVariablePrefixes):
				return notSimulatedError{"the variable $" + name}
			default:
				return fmt.Errorf("unknown %q variable", strings.ToLower(name))
			}
		}
	}
	return nil
}

// expand replaces the variables in a text.
func (r *request) expand(text string) string {
	return r.expandWith(text, func(value string) string { return value })
}

func (r *request) expandWith(text string, escape func(string) string) string {
	r.process.Work(time.Duration(len(text)) * 200 * time.Nanosecond)
	return variablePattern().ReplaceAllStringFunc(text, func(reference string) string {
		value := r.variable(strings.Trim(reference, "${}"))
		r.hold(int64(len(value)))
		r.process.Work(time.Duration(len(value)) * 100 * time.Nanosecond)
		return escape(value)
	})
}

func (r *request) variable(name string) string {
	if value, isSet := r.variables[name]; isSet {
		return value
	}
	if get := builtinVariables()[strings.ToLower(name)]; get != nil {
		return fmt.Sprint(get(r))
	}
	switch kind, key, _ := strings.Cut(name, "_"); kind {
	case "http":
		return strings.Join(r.Header.Values(strings.ReplaceAll(key, "_", "-")), ", ")
	case "cookie":
		if cookie, err := r.Cookie(key); err == nil {
			return cookie.Value
		}
	case "arg":
		for arg := range strings.SplitSeq(r.args, "&") {
			if value, found := strings.CutPrefix(arg, key+"="); found {
				return value
			}
		}
	}
	return ""
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

func (r *request) requestLine() string { return r.Method + " " + r.RequestURI + " " + r.Proto }

// hostName returns the header Host without its port.
func (r *request) hostName() string {
	name, _, _ := strings.Cut(r.Host, ":")
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

func (r *request) scheme() string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

// query returns the arguments with their question mark, or "".
func (r *request) query() string {
	if r.args == "" {
		return ""
	}
	return "?" + r.args
}

func (r *request) userName() string {
	name, _, _ := r.BasicAuth()
	return name
}

// id makes up $request_id, and keeps it for the rest of the request.
func (r *request) id() string {
	var random [16]byte
	_, _ = rand.Read(random[:])
	r.variables["request_id"] = fmt.Sprintf("%x", random)
	return r.variables["request_id"]
}
