package catalog

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

// maxValue limits what $(body) and $(file.PATH) read.
const maxValue = 64 << 10

// A runningServer is one process of a [Server].
type runningServer struct {
	*Server
	process  *kernel.Process
	version  string
	flags    map[string]string
	started  time.Time
	requests atomic.Int64
}

// run is the main function of a server.
func (s *Server) run(p *kernel.Process, version string) int {
	server := &runningServer{Server: s, process: p, version: version, flags: map[string]string{}, started: time.Now()}
	if s.ExitOnSIGTERM != nil {
		daemon.ExitOnSignal(p, int(*s.ExitOnSIGTERM), kernel.SIGTERM)
	}
	if !server.parseArgs(p.Args[1:]) {
		return p.NotSimulated("%s", strings.Join(p.Args, " "))
	}
	for _, requirement := range s.Require {
		if requirement.Value.expand(server.valueOf) == "" {
			p.Eprintf("%s", asLine(requirement.Message.expand(server.valueOf)))
			return int(cmp.Or(requirement.ExitCode, 1))
		}
	}
	p.Allocate(int64(s.MemoryMiB) << 20)
	p.Sleep(s.StartDelay)
	if err := server.listen(); err != nil {
		return p.Fail(1, "%v", err)
	}
	p.Print(asLine(s.StartLog.expand(server.valueOf)))
	if s.Listen != "" {
		p.WaitUntilKilled()
	}
	return 0
}

// asLine adds the newline that a text for a log may lack.
func asLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// parseArgs sets the flags. It reports whether the arguments are ones that the server knows.
func (s *runningServer) parseArgs(args []string) bool {
	defaults := map[string]string{}
	for name, value := range s.Flags {
		defaults[name] = value.expand(s.valueOf)
	}
	s.flags = defaults
	var operands []string
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		_, isKnown := s.Flags[name]
		switch {
		case !isKnown || !strings.HasPrefix(args[i], "-"):
			operands = append(operands, args[i])
		case hasValue:
			s.flags[name] = value
		case i+1 < len(args):
			i++
			s.flags[name] = args[i]
		default:
			return false
		}
	}
	return slices.Equal(operands, s.Args)
}

func (s *runningServer) listen() error {
	addresses, err := parseAddresses(s.Listen.expand(s.valueOf))
	if err != nil {
		return err
	}
	for _, address := range addresses {
		listener, err := s.process.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("listen tcp %s: bind: %s", strings.TrimPrefix(address.String(), "0.0.0.0"), strings.ToLower(err.Error()))
		}
		if s.TCPReply == "" {
			httpserver.Start(s.process, listener, s)
		} else {
			s.process.Go(func() { daemon.Accept(s.process, listener, s.serveTCP) })
		}
	}
	return nil
}

// parseAddresses parses a text such as "80 :8080 localhost:9090".
func parseAddresses(text string) ([]netip.AddrPort, error) {
	var addresses []netip.AddrPort
	for word := range strings.FieldsSeq(text) {
		host, port := "", word
		if i := strings.LastIndex(word, ":"); i >= 0 {
			host, port = word[:i], word[i+1:]
		}
		address, isValid := daemon.ListenAddress(cmp.Or(host, "*"), port)
		if !isValid {
			return nil, fmt.Errorf("%q is not a port, or an address with a port", word)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func (s *runningServer) serveTCP(conn net.Conn) {
	request := &http.Request{RemoteAddr: conn.RemoteAddr().String(), URL: &url.URL{}}
	e := &exchange{server: s, request: request, number: s.requests.Add(1)}
	s.process.Work(httpserver.RequestCost)
	s.respond(e, s.TCPReply, func(reply string) { _, _ = io.WriteString(conn, reply) })
}

func (s *runningServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.GRPCHealth && httpserver.IsGRPC(r) {
		httpserver.GRPCAlwaysServing(w, r)
		return
	}
	route := s.findRoute(r)
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxValue))
	e := &exchange{server: s, request: r, number: s.requests.Add(1), body: string(body), status: cmp.Or(route.Status, http.StatusOK)}
	s.process.Compute(route.CPU)
	s.process.Sleep(route.Delay)
	for name, value := range route.Headers {
		w.Header().Set(name, value.expand(e.valueOf))
	}
	s.respond(e, route.Body, func(body string) {
		w.WriteHeader(e.status)
		_, _ = io.WriteString(w, body)
	})
}

// respond logs a request before it sends the answer, so that a client that has the answer finds the line in the log.
func (s *runningServer) respond(e *exchange, answer Template, send func(string)) {
	text := answer.expand(e.valueOf)
	e.length = len(text)
	s.process.Hold(int64(len(text)))
	defer s.process.Hold(-int64(len(text)))
	if line := asLine(s.RequestLog.expand(e.valueOf)); line != "" {
		s.process.Print(line)
	}
	send(text)
}

func (s *runningServer) findRoute(r *http.Request) Route {
	for _, route := range s.Routes {
		prefix, isPrefix := strings.CutSuffix(route.Path, "*")
		matchesPath := r.URL.Path == route.Path || isPrefix && strings.HasPrefix(r.URL.Path, prefix)
		matchesMethod := route.Method == "" || strings.EqualFold(route.Method, r.Method)
		if !matchesPath || !matchesMethod || time.Since(s.started) < route.After {
			continue
		}
		if route.NotSimulated {
			return Route{Status: http.StatusNotImplemented, Body: "$(method) $(path): not simulated; it needs real containers\n"}
		}
		return route
	}
	return Route{Status: http.StatusNotFound, Body: "404 page not found\n"}
}

// readFile returns the start of a file, or "" if it cannot be read.
func (s *runningServer) readFile(name string) string {
	file, err := s.process.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxValue))
	return string(content)
}
