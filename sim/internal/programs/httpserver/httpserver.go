// Package httpserver runs the HTTP server of a simulated program.
package httpserver

import (
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// RequestCost is the CPU time of a simple request.
const RequestCost = 500 * time.Microsecond

// Start serves HTTP/1 and unencrypted HTTP/2 in a new thread of a process. The server ends with the process, or when
// the caller shuts it down.
func Start(p *kernel.Process, listener net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.Work(RequestCost)
			handler.ServeHTTP(w, r)
		}),
		Protocols:      new(http.Protocols),
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       log.New(io.Discard, "", 0),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	p.Go(func() { _ = server.Serve(listener) })
	return server
}
