package agnhost

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func (r *run) serveHTTP(port int, handler http.HandlerFunc) {
	httpserver.Start(r.Process, r.listen("tcp", port), handler)
}

// decline answers a request for something that only the real program has.
func decline(w http.ResponseWriter, request *http.Request) {
	http.Error(w, request.URL.Path+": not simulated; it needs real containers", http.StatusNotImplemented)
}

// serveHostname answers with the pod's name.
func serveHostname(r *run) int {
	usesTCP, usesUDP, usesHTTP := r.flags.Bool("tcp", false, ""), r.flags.Bool("udp", false, ""), r.flags.Bool("http", true, "")
	closes, port := r.flags.Bool("close", false, ""), r.flags.Int("port", 9376, "")
	r.parseFlags(0)
	if *usesHTTP && (*usesTCP || *usesUDP) {
		r.log("Can't server TCP/UDP mode and HTTP mode at the same time")
		return 1
	}
	answer := func(protocol string, client any) string {
		r.log("%s request from %s", protocol, client)
		return r.Container.Hostname
	}
	if *usesTCP {
		listener := r.listen("tcp", *port)
		r.Go(func() {
			daemon.Accept(r.Process, listener, func(conn net.Conn) { _, _ = io.WriteString(conn, answer("TCP", conn.RemoteAddr())) })
		})
	}
	if *usesUDP {
		r.answerDatagrams(r.listen("udp", *port), func(_ string, client net.Addr) string { return answer("UDP", client) })
	}
	if *usesHTTP {
		r.serveHTTP(*port, func(w http.ResponseWriter, request *http.Request) {
			if *closes {
				w.Header().Set("Connection", "close")
			}
			fmt.Fprint(w, answer("HTTP", request.RemoteAddr))
		})
	}
	r.log("Serving on port %d.", *port)
	r.nextSignal()
	r.log("Shutting down after receiving signal: terminated.")
	return 0
}

// liveness is healthy for ten seconds, and then fails its probe for ever.
func liveness(r *run) int {
	r.parseFlags(0)
	r.serveHTTP(8080, func(w http.ResponseWriter, request *http.Request) {
		age := time.Since(r.started)
		switch name := request.URL.Path; {
		case name == "/started":
			fmt.Fprint(w, age)
		case name == "/redirect":
			http.Redirect(w, request, request.URL.Query().Get("loc"), http.StatusFound)
		case name != "/healthz":
			http.NotFound(w, request)
		case age > 10*time.Second:
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprint(w, "error: ", age.Seconds())
		default:
			fmt.Fprint(w, "ok")
		}
	})
	return r.serveUntilSignal()
}

// grpcHealthChecking answers gRPC probes. A request to its HTTP port changes the answer.
func grpcHealthChecking(r *run) int {
	port, httpPort := r.flags.Int("port", 5000, ""), r.flags.Int("http-port", 8080, "")
	healthySeconds, service := r.flags.Int("delay-unhealthy-sec", -1, ""), r.flags.String("service", "", "")
	r.parseFlags(0)
	var isUnhealthy atomic.Bool
	r.log("Http server starting to listen on :%d", *httpPort)
	r.serveHTTP(*httpPort, func(w http.ResponseWriter, request *http.Request) {
		switch request.URL.Path {
		case "/make-serving":
			r.log("Mark as healthy")
			isUnhealthy.Store(false)
		case "/make-not-serving":
			r.log("Mark as unhealthy")
			isUnhealthy.Store(true)
		default:
			http.NotFound(w, request)
			return
		}
		fmt.Fprint(w, time.Since(r.started))
	})
	r.log("gRPC server starting to listen on :%d", *port)
	r.serveHTTP(*port, httpserver.GRPCHealthStatus(func(asked string) httpserver.HealthStatus {
		r.log("Serving the Check request for health check, started at %v", r.started.UTC())
		switch {
		case asked != *service:
			return httpserver.UnknownService
		case isUnhealthy.Load() || (*healthySeconds >= 0 && time.Since(r.started).Seconds() >= float64(*healthySeconds)):
			return httpserver.NotServing
		}
		return httpserver.Serving
	}).ServeHTTP)
	return r.serveUntilSignal()
}

// porter answers on the port of each variable SERVE_PORT_1234 with that variable's value.
func porter(r *run) int {
	r.parseFlags(0)
	for _, variable := range r.Env {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "SERVE_TLS_PORT_") || strings.HasPrefix(name, "SERVE_SCTP_PORT_") {
			return r.NotSimulated("agnhost porter: %s", name)
		}
		if text, found := strings.CutPrefix(name, "SERVE_PORT_"); found {
			port, _ := strconv.Atoi(text)
			r.serveHTTP(port, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, value) })
		}
	}
	return r.serveUntilSignal()
}

// testWebserver serves the container's own files.
func testWebserver(r *run) int {
	port := r.flags.Int("port", 80, "")
	r.parseFlags(0)
	r.serveHTTP(*port, func(w http.ResponseWriter, request *http.Request) {
		name := path.Clean("/" + request.URL.Path)
		if names, err := r.ReadDir(name); err == nil {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprintln(w, "<pre>")
			for _, child := range names {
				if info, _ := r.Lstat(path.Join(name, child)); info.IsDir() {
					child += "/"
				}
				fmt.Fprintf(w, "<a href=%q>%[1]s</a>\n", child)
			}
			fmt.Fprintln(w, "</pre>")
			return
		}
		file, err := r.View.OpenFile(name, memfs.ReadOnly, 0)
		if err != nil {
			http.NotFound(w, request)
			return
		}
		defer file.Close()
		_, _ = io.Copy(w, file)
	})
	return r.serveUntilSignal()
}
