package agnhost

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

type netexecServer struct {
	*run
	hasUDP        bool
	isTerminating atomic.Bool
}

// netexec is a server whose paths report on the pod and on the request, or make the pod do something.
func netexec(r *run) int {
	httpPort, udpPort := r.flags.Int("http-port", 8080, ""), r.flags.Int("udp-port", 8081, "")
	delay := r.flags.Int("delay-shutdown", 0, "")
	r.parseFlags(0)
	s := &netexecServer{run: r, hasUDP: *udpPort != -1}
	r.log("Started HTTP server on port %d", *httpPort)
	r.serveHTTP(*httpPort, s.serve)
	if s.hasUDP {
		r.answerDatagrams(r.listen("udp", *udpPort), s.answerDatagram)
		r.log("Started UDP server on port  %d", *udpPort)
	}
	r.nextSignal()
	s.isTerminating.Store(true)
	if *delay > 0 {
		r.log("Sleeping %d seconds before terminating...", *delay)
		r.Sleep(time.Duration(*delay) * time.Second)
	}
	return 0
}

func (s *netexecServer) answerDatagram(request string, client net.Addr) string {
	switch command, text, _ := strings.Cut(strings.ToLower(strings.TrimSpace(request)), " "); command {
	case "hostname":
		return s.Container.Hostname
	case "clientip":
		return client.String()
	case "echo":
		return text
	}
	return ""
}

func (s *netexecServer) serve(w http.ResponseWriter, request *http.Request) {
	// FormValue would store a large multipart form in the host's files.
	request.Body = http.MaxBytesReader(w, request.Body, 64<<10)
	_ = request.ParseForm()
	form := request.Form
	if request.URL.RawQuery == "" {
		s.log("GET %s", request.URL.Path)
	} else {
		s.log("GET %s?%s", request.URL.Path, request.URL.RawQuery)
	}
	switch request.URL.Path {
	case "/hostname", "/hostName":
		fmt.Fprint(w, s.Container.Hostname)
	case "/clientip":
		fmt.Fprint(w, request.RemoteAddr)
	case "/echo":
		w.WriteHeader(statusIn(form, http.StatusOK))
		fmt.Fprint(w, form.Get("msg"))
	case "/redirect":
		http.Redirect(w, request, form.Get("location"), statusIn(form, http.StatusFound))
	case "/header":
		if form.Get("key") == "" {
			sendJSON(w, request.Header)
		}
		fmt.Fprint(w, request.Header.Get(form.Get("key")))
	case "/healthz", "/readyz":
		s.sendHealth(w, request.URL.Path == "/readyz")
	case "/exit", "/shutdown":
		code, _ := strconv.Atoi(form.Get("code"))
		wait, _ := time.ParseDuration(form.Get("wait"))
		s.Sleep(wait)
		s.Exit(code)
	case "/shell":
		s.runShell(w, cmp.Or(form.Get("shellCommand"), form.Get("cmd")))
	case "/dial":
		s.dial(w, form)
	case "/upload", "/serverport", "/envvar":
		decline(w, request)
	default:
		fmt.Fprint(w, "NOW: ", time.Now().UTC())
	}
}

func statusIn(form url.Values, fallback int) int {
	if status, _ := strconv.Atoi(form.Get("code")); status >= 200 && status <= 999 {
		return status
	}
	return fallback
}

func sendJSON(w io.Writer, value any) {
	text, _ := json.Marshal(value)
	_, _ = w.Write(text)
}

// sendHealth answers the probes. The readiness probe fails from SIGTERM on, while the server still answers requests.
func (s *netexecServer) sendHealth(w http.ResponseWriter, isReadiness bool) {
	switch {
	case isReadiness && s.isTerminating.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprint(w, "shutting down")
	case !s.hasUDP:
		w.WriteHeader(http.StatusPreconditionFailed)
	case isReadiness:
		fmt.Fprint(w, "ok")
	}
}

func (s *netexecServer) runShell(w http.ResponseWriter, script string) {
	reader, writer, err := s.Pipe()
	if err != nil {
		sendJSON(w, map[string]string{"error": err.Error()})
		return
	}
	defer reader.Close()
	child, err := s.Start(kernel.Command{Args: []string{"/bin/sh", "-c", script}, Stdout: writer, Stderr: writer, Background: true})
	_ = writer.Close()
	if err != nil {
		sendJSON(w, map[string]string{"error": err.Error()})
		return
	}
	output, _ := reader.ReadAll()
	defer s.Hold(-int64(len(output)))
	result := map[string]string{}
	if len(output) > 0 {
		result["output"] = string(output)
	}
	if code := s.Wait(child); code != 0 {
		result["error"] = fmt.Sprint("exit status ", code)
	}
	sendJSON(w, result)
}

// dial sends a request to another netexec, several times, and reports the answers. That shows how a Service spreads them.
func (s *netexecServer) dial(w http.ResponseWriter, form url.Values) {
	const maxTries = 200
	protocol := cmp.Or(strings.ToLower(form.Get("protocol")), "http")
	tries, err := strconv.Atoi(cmp.Or(form.Get("tries"), "1"))
	switch {
	case err != nil:
		http.Error(w, fmt.Sprint("tries parameter is invalid. ", err), http.StatusBadRequest)
		return
	case form.Get("request") == "":
		http.Error(w, "request parameter not specified.", http.StatusBadRequest)
		return
	case tries > maxTries || (protocol != "http" && protocol != "udp"):
		http.Error(w, "this protocol or number of tries: not simulated; it needs real containers", http.StatusNotImplemented)
		return
	}
	result := map[string][]string{}
	for range tries {
		answer, err := s.ask(protocol, net.JoinHostPort(form.Get("host"), form.Get("port")), form.Get("request"))
		switch {
		case errors.Is(err, kernel.ErrOutside):
			resolver.DeclineOutside(s.Process, form.Get("host"))
			fallthrough
		case err != nil:
			result["errors"] = append(result["errors"], err.Error())
		default:
			s.Hold(int64(len(answer)))
			defer s.Hold(-int64(len(answer)))
			result["responses"] = append(result["responses"], answer)
		}
	}
	sendJSON(w, result)
}

func (s *netexecServer) ask(protocol, address, request string) (string, error) {
	const maxAnswer = 16 << 10
	deadline := time.Now().Add(5 * time.Second)
	ctx, cancel := context.WithDeadline(s.Context(), deadline)
	defer cancel()
	conn, err := resolver.Dial(ctx, s.Process, strings.Replace(protocol, "http", "tcp", 1), address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(deadline)
	if protocol == "udp" {
		_, _ = io.WriteString(conn, request)
		answer := make([]byte, 2048)
		n, err := conn.Read(answer)
		return string(answer[:n]), err
	}
	fmt.Fprintf(conn, "GET /%s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", strings.ReplaceAll(request, " ", "%20"), address)
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxAnswer)), nil)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}
