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

const headerByteCost = 50 * time.Nanosecond

// Start serves HTTP/1 and unencrypted HTTP/2 in a new thread of a process. The server ends with the process, or when
// the caller shuts it down.
func Start(p *kernel.Process, listener net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			size := sizeOf(r)
			p.Hold(size)
			defer p.Hold(-size)
			p.Work(RequestCost + time.Duration(size)*headerByteCost)
			handler.ServeHTTP(w, r)
		}),
		Protocols:      new(http.Protocols),
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       log.New(io.Discard, "", 0),
		// With Go's defaults, each connection could take megabytes of the kubelet's memory.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 8, MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 64 << 10},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	p.Go(func() { _ = server.Serve(listener) })
	return server
}

// sizeOf returns about how much memory a request takes without its body. That adds up if a proxy sends requests to itself.
func sizeOf(r *http.Request) int64 {
	const overheadOfHeader = 128
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += overheadOfHeader + len(name) + len(value)
		}
	}
	return int64(size)
}
