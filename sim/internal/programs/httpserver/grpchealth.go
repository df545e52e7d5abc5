package httpserver

import (
	"encoding/binary"
	"io"
	"net/http"
	"strings"
)

// The gRPC status codes that the health service uses.
const (
	grpcOK            = "0"
	grpcNotFound      = "5"
	grpcUnimplemented = "12"
)

// A HealthStatus is the answer of gRPC's health service. The first two have the numbers of the protocol.
type HealthStatus byte

// The answers for a service.
const (
	Serving        HealthStatus = 1
	NotServing     HealthStatus = 2
	UnknownService HealthStatus = 3
)

// GRPCAlwaysServing answers a gRPC probe for any service with success.
func GRPCAlwaysServing(w http.ResponseWriter, r *http.Request) {
	GRPCHealthStatus(func(string) HealthStatus { return Serving }).ServeHTTP(w, r)
}

// GRPCHealthStatus returns a handler for the call that a gRPC probe makes. Most probes ask for the service "".
//
// A gRPC call is an HTTP/2 request. Each message is a flag, four bytes of length, and a protocol buffer. The result of
// the call follows the response's body, in a trailer.
func GRPCHealthStatus(statusOf func(service string) HealthStatus) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		if r.URL.Path != "/grpc.health.v1.Health/Check" {
			w.Header().Set("Grpc-Status", grpcUnimplemented)
			return
		}
		status := statusOf(requestedService(r.Body))
		if status == UnknownService {
			w.Header().Set("Grpc-Status", grpcNotFound)
			w.Header().Set("Grpc-Message", "unknown service")
			return
		}
		w.Header().Set("Trailer", "Grpc-Status")
		const firstFieldAsNumber = 0x08
		_, _ = w.Write([]byte{0, 0, 0, 0, 2, firstFieldAsNumber, byte(status)})
		w.Header().Set("Grpc-Status", grpcOK)
	})
}

// requestedService reads a HealthCheckRequest. Its only field is a string: a tag, the length and the text.
func requestedService(body io.Reader) string {
	const beforeLength = 5 + 1
	message, _ := io.ReadAll(io.LimitReader(body, 4<<10))
	if len(message) <= beforeLength {
		return ""
	}
	_, size := binary.Uvarint(message[beforeLength:])
	return string(message[beforeLength+max(size, 0):])
}

// IsGRPC reports whether a request is a gRPC call.
func IsGRPC(r *http.Request) bool {
	return r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc")
}
