package controller

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"

	"github.com/orrery-k8s/orrery/internal/timing"
	"github.com/orrery-k8s/orrery/internal/version"
)

// This file sets up how a component talks to the API server.

// componentConfig returns a copy of config with the settings that all components use, and the dialer that knows the
// open connections.
func componentConfig(config *rest.Config) (*rest.Config, *connrotation.Dialer) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf // smaller than JSON, and faster to decode
	config.QPS = -1                                  // no rate limit in the client
	config.WarningHandler = rest.NoWarnings{}
	// Traffic within the cluster ignores HTTPS_PROXY.
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: 5 * time.Second}).DialContext
	}
	dialer := connrotation.NewDialer(config.Dial)
	config.Dial = dialer.DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return ownWritesTransport{next} })
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tracingTransport{next} })
	return config, dialer
}

// httpClientFor returns a client on the manager's connection that sends a name as its User-Agent.
func (m *Manager) httpClientFor(name string) *http.Client {
	return &http.Client{Transport: transport.NewUserAgentRoundTripper(name+"/"+version.Kubernetes, m.transport)}
}

// clientsFor returns the typed client and the metadata client of a controller.
func (m *Manager) clientsFor(name string) (kubernetes.Interface, metadata.Interface) {
	httpClient := m.httpClientFor(name)
	// These fail only for a bad server URL, which NewManager has ruled out.
	typed, _ := kubernetes.NewForConfigAndClient(m.config, httpClient)
	untyped, _ := metadata.NewForConfigAndClient(m.config, httpClient)
	return typed, untyped
}

// restClientFor returns a client for one version of one built-in API group.
func (m *Manager) restClientFor(actor string, groupVersion schema.GroupVersion) rest.Interface {
	config := rest.CopyConfig(m.config)
	config.GroupVersion, config.APIPath = &groupVersion, "/apis"
	if groupVersion.Group == corev1.GroupName {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = rest.CodecFactoryForGeneratedClient(scheme.Scheme, scheme.Codecs).WithoutConversion()
	client, _ := rest.RESTClientForConfigAndClient(config, m.httpClientFor(actor)) // as in clientsFor
	return client
}

// Reconnect closes all connections to the API server, so that the next request opens a new one. A component calls it
// when a request times out: a connection that is cut off by a network partition looks the same as an idle one.
func (m *Manager) Reconnect() { m.dialer.CloseAll() }

// RetryWithBackoff calls try until it succeeds or the context ends. Components may start in any order, so none gives up
// on another that is not running yet. what completes the log line "cannot ... yet".
func (m *Manager) RetryWithBackoff(ctx context.Context, what string, try func() error) error {
	for delay := 10 * time.Millisecond; ; delay = min(delay*3/2, 2*time.Second) {
		err := try()
		if err == nil {
			return nil
		}
		if delay > 200*time.Millisecond && ctx.Err() == nil { // the first few failures are normal during a start
			m.Log.Infof(m.name, "cannot %s yet: %v", what, err)
		}
		if !timing.Sleep(ctx, delay) {
			return ctx.Err()
		}
	}
}
