package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Template is a text with variables in the syntax of Kubernetes, such as "Hello from $(hostname)". A default follows a
// bar, as in $(env.PORT|8080). It is used if the value is empty.
type Template string

// variableNames has the names of all variables. One that ends with a dot is followed by a name or a path.
const variableNames = "VERSION hostname podIP uptime requests time logTime accessTime env. flag. file. " +
	"clientIP clientAddress method uri path query protocol host hostWithoutPort header. headers lowercaseHeaders body status length"

const (
	maxTemplate = 64 << 10 // bytes in a template
	maxExpanded = 1 << 20  // bytes in its result
)

// expand replaces each variable by its value. It stops when the result is too long.
func (t Template) expand(valueOf func(name string) string) string {
	var result strings.Builder
	rest := string(t)
	for result.Len() < maxExpanded {
		text, after, hasVariable := strings.Cut(rest, "$(")
		result.WriteString(text)
		if !hasVariable {
			break
		}
		var variable string
		variable, rest, _ = strings.Cut(after, ")")
		name, fallback, _ := strings.Cut(variable, "|")
		value := cmp.Or(valueOf(name), fallback)
		if strings.HasSuffix(text, "\t") {
			value = strings.ReplaceAll(value, "\n", "\n\t") // so that a list of headers is indented
		}
		result.WriteString(value)
	}
	return result.String()
}

func (t Template) validate(flags map[string]Template) error {
	if len(t) > maxTemplate {
		return fmt.Errorf("may have %d KiB", maxTemplate>>10)
	}
	known := strings.Fields(variableNames)
	var err error
	t.expand(func(name string) string {
		kind, argument := splitVariable(name)
		if !slices.Contains(known, kind) {
			err = fmt.Errorf("unknown variable $(%.40s); the variables are %s", name, strings.Join(known, ", "))
		} else if _, isFlag := flags[argument]; kind == "flag." && !isFlag {
			err = fmt.Errorf("$(%s) is not one of the server's flags", name)
		}
		return ""
	})
	return err
}

// splitVariable splits "env.PORT" into "env." and "PORT".
func splitVariable(name string) (kind, argument string) {
	if kind, argument, hasDot := strings.Cut(name, "."); hasDot {
		return kind + ".", argument
	}
	return name, ""
}

// valueOf returns a variable that does not depend on a request.
func (s *runningServer) valueOf(name string) string {
	p := s.process
	switch kind, argument := splitVariable(name); kind {
	case "VERSION":
		return s.version
	case "hostname":
		return p.Container.Hostname
	case "podIP":
		address, _ := p.Container.Network.Interface()
		return address.Addr().String()
	case "uptime":
		return fmt.Sprintf("%.3f", time.Since(s.started).Seconds())
	case "requests":
		return strconv.FormatInt(s.requests.Load(), 10)
	case "time":
		return time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	case "logTime": // as Go's package log prints it
		return time.Now().UTC().Format("2006/01/02 15:04:05")
	case "accessTime": // as the access log of a web server has it
		return time.Now().UTC().Format("02/Jan/2006:15:04:05 -0700")
	case "env.":
		return p.Getenv(argument)
	case "flag.":
		return s.flags[argument]
	case "file.":
		return s.readFile(argument)
	}
	return ""
}

// An exchange is one request and its answer. A plain TCP connection has only the client's address.
type exchange struct {
	server         *runningServer
	request        *http.Request
	number         int64
	body           string
	status, length int
}

func (e *exchange) valueOf(name string) string {
	r := e.request
	switch kind, argument := splitVariable(name); kind {
	case "requests":
		return strconv.FormatInt(e.number, 10)
	case "clientIP":
		ip, _, _ := net.SplitHostPort(r.RemoteAddr)
		return ip
	case "clientAddress":
		return r.RemoteAddr
	case "method":
		return r.Method
	case "uri":
		return r.RequestURI
	case "path":
		return r.URL.Path
	case "query":
		return r.URL.RawQuery
	case "protocol":
		return r.Proto
	case "host":
		return r.Host
	case "hostWithoutPort":
		return (&url.URL{Host: r.Host}).Hostname()
	case "header.":
		return r.Header.Get(argument)
	case "headers":
		return listHeaders(r, func(name, value string) string { return name + ": " + value })
	case "lowercaseHeaders":
		return listHeaders(r, func(name, value string) string { return strings.ToLower(name) + "=" + value })
	case "body":
		return e.body
	case "status":
		return strconv.Itoa(e.status)
	case "length":
		return strconv.Itoa(e.length)
	}
	return e.server.valueOf(name)
}

// listHeaders returns one line for each header of a request, without a newline at the end.
func listHeaders(r *http.Request, format func(name, value string) string) string {
	headers := http.Header{"Host": {r.Host}}
	maps.Copy(headers, r.Header)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		lines = append(lines, format(name, strings.Join(headers[name], ", ")))
	}
	return strings.Join(lines, "\n")
}
