// Package apitest gives a test a real API server within its own process. No test here uses a fake client.
package apitest

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/orrery-k8s/orrery/apiserver"
	"github.com/orrery-k8s/orrery/internal/pki"
)

// A Server is an API server that lasts as long as its test.
type Server struct {
	Config  *rest.Config // the admin's
	Client  kubernetes.Interface
	DataDir string

	t       testing.TB
	ca      pki.Pair
	address string
	options apiserver.Options
	Stop    func()
}

// Start starts a server with empty data.
func Start(t testing.TB) *Server {
	dir, err := os.MkdirTemp("", "api") // short, for the sake of etcd's socket
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(dir)) })
	s := &Server{t: t, address: "127.0.0.1:0", DataDir: filepath.Join(dir, "etcd")}
	s.ca, err = pki.NewAuthority()
	Check(t, err)
	own, err := s.ca.Server("apiserver", "127.0.0.1")
	Check(t, err)
	write := func(name string, data []byte) string {
		Check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	s.options = apiserver.Options{
		DataDir:      s.DataDir,
		CertFile:     write("crt", own.Cert),
		KeyFile:      write("key", own.Key),
		ClientCAFile: write("ca", s.ca.Cert),
	}
	s.Resume()
	s.Config = s.ConfigFor(pki.Admin)
	s.Client = kubernetes.NewForConfigOrDie(s.Config)
	return s
}

// Resume starts a stopped server again, on the same port and data.
func (s *Server) Resume() {
	listener, err := net.Listen("tcp", s.address)
	Check(s.t, err)
	s.address, s.options.Listeners = listener.Addr().String(), []net.Listener{listener}
	options := s.options
	s.Stop = Go(s.t, func(ctx context.Context) error { return apiserver.Run(ctx, options) })
}

// ConfigFor returns how a user reaches the server.
func (s *Server) ConfigFor(who pki.Identity) *rest.Config {
	client, err := s.ca.Client(who)
	Check(s.t, err)
	return &rest.Config{
		Host: "https://" + s.address, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: s.ca.Cert, CertData: client.Cert, KeyData: client.Key},
	}
}

// Go runs a component until the test ends, or until the function that it returns is called.
func Go(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

// Await waits for a condition. Its limit is generous, and only a failing test uses it up.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(context.Background(), 5*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
