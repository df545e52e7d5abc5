// Package etcd imitates etcd as far as probes need it. The official task on gRPC probes runs it. It stores nothing.
package etcd

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const memory = 14 << 20

// Main is the program etcd.
func Main(p *kernel.Process) int {
	line := getopt.Parse(p, "data-dir= listen-client-urls= advertise-client-urls= log-level= name=")
	setting := func(name, fallback string) string {
		if value := p.Getenv("ETCD_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))); value != "" {
			fallback = value
		}
		return line.Value(name, fallback)
	}
	urls := setting("listen-client-urls", "")
	if urls != "" && setting("advertise-client-urls", "") == "" {
		return fail(p, "failed to verify flags", "--advertise-client-urls is required when --listen-client-urls is set explicitly")
	}
	p.Allocate(memory)
	signals := make(chan kernel.Signal, 1)
	p.Notify(signals, kernel.SIGTERM, kernel.SIGINT)
	if err := p.MkdirAll(path.Join(setting("data-dir", "default.etcd"), "member"), 0o700); err != nil {
		return fail(p, "failed to start etcd", "cannot access data directory: "+strings.ToLower(err.Error()))
	}
	for text := range strings.SplitSeq(setting("listen-client-urls", "http://localhost:2379"), ",") {
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "http" {
			return p.NotSimulated("etcd: the URL %s", text)
		}
		address, isValid := daemon.ListenAddress(u.Hostname(), u.Port())
		if !isValid {
			return fail(p, "failed to verify flags", "expected IP in URL for binding ("+text+")")
		}
		listener, err := p.Listen("tcp", address)
		if err != nil {
			return fail(p, "failed to start etcd", fmt.Sprintf("listen tcp %s: bind: %s", address, strings.ToLower(err.Error())))
		}
		httpserver.Start(p, listener, http.HandlerFunc(serve))
	}
	log(p, "info", "ready to serve client requests", "")
	daemon.NextSignal(p, signals)
	log(p, "info", "received signal; shutting down", "")
	return 0
}

func serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case httpserver.IsGRPC(r):
		httpserver.GRPCHealthStatus(func(service string) httpserver.HealthStatus {
			if service != "" {
				return httpserver.UnknownService
			}
			return httpserver.Serving
		}).ServeHTTP(w, r)
	case r.URL.Path == "/health":
		fmt.Fprint(w, `{"health":"true","reason":""}`)
	case r.URL.Path == "/":
		http.NotFound(w, r)
	default:
		http.Error(w, r.URL.Path+": not simulated; it needs real containers", http.StatusNotImplemented)
	}
}

func log(p *kernel.Process, level, message, moreFields string) {
	p.Eprintf(`{"level":%q,"ts":%q,"msg":%q%s}`+"\n", level, time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), message, moreFields)
}

func fail(p *kernel.Process, message, reason string) int {
	log(p, "fatal", message, fmt.Sprintf(`,"error":%q`, reason))
	return 1
}
