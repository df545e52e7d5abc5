// Package webhook asks other servers about a write: it posts an AdmissionReview, and reads the verdict.
//
// The writer waits meanwhile. So a webhook that is down, with the failurePolicy Fail, stops every write that its rules
// match, even that of the pod which would bring it back. Kubernetes' counterpart is k8s.io/apiserver's admission/plugin/webhook.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/limits"
)

// A Dialer connects to an address.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// A Caller calls webhooks.
type Caller struct {
	DialURL, DialPod Dialer // either may be nil, for the server's own network

	cache      *cache.Cache
	transports *lru.Cache // by route, so that a connection serves many calls
	listings   sync.Map   // of listing, by the kind of configuration
}

// NewCaller returns a caller that finds Services in a cache.
func NewCaller(objects *cache.Cache) *Caller {
	hangUp := func(_ lru.Key, transport any) { transport.(*http.Transport).CloseIdleConnections() }
	return &Caller{cache: objects, transports: lru.NewWithEvictionFunc(100, hangUp)}
}

// A route is all that tells one connection from another.
type route struct {
	serverName, authority string
	inCluster             bool
}

// Call returns a webhook's answer. An error means that it gave none that can be used.
func (c *Caller) Call(
	ctx context.Context, hook kinds.Webhook, question admissionv1.AdmissionRequest,
) (*admissionv1.AdmissionResponse, error) {
	timeout := time.Duration(*hook.TimeoutSeconds) * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	question.UID = uuid.NewUUID()
	review := admissionv1.AdmissionReview{Request: &question}
	known := slices.IndexFunc(hook.AdmissionReviewVersions, func(v string) bool { return slices.Contains(kinds.ReviewVersions, v) })
	review.APIVersion, review.Kind = admissionv1.GroupName+"/"+hook.AdmissionReviewVersions[known], "AdmissionReview"

	answer, err := c.post(ctx, hook.ClientConfig, timeout, &review)
	switch {
	case err != nil:
		return nil, fmt.Errorf("failed to call webhook: %w", err)
	case answer.Response == nil:
		err = errors.New("webhook response was absent")
	case answer.Response.UID != question.UID:
		err = fmt.Errorf("expected response.uid=%q, got %q", question.UID, answer.Response.UID)
	case answer.TypeMeta != review.TypeMeta:
		err = fmt.Errorf("expected webhook response of %s, got %s", review.GroupVersionKind(), answer.GroupVersionKind())
	case len(answer.Response.Patch) > 0 && hook.ReinvocationPolicy == nil:
		err = errors.New("validating webhook may not return response.patch")
	case len(answer.Response.Patch) > 0 && ptr.Deref(answer.Response.PatchType, "") != admissionv1.PatchTypeJSONPatch:
		err = errors.New("webhook returned response.patch but not response.patchType")
	default:
		return answer.Response, nil
	}
	return nil, fmt.Errorf("received invalid webhook response: %w", err)
}

func (c *Caller) post(
	ctx context.Context, to registrationv1.WebhookClientConfig, timeout time.Duration, review *admissionv1.AdmissionReview,
) (answer admissionv1.AdmissionReview, err error) {
	target, way, err := c.locate(to)
	if err != nil {
		return answer, err
	}
	body, err := json.Marshal(review)
	if err != nil {
		return answer, err
	}
	target.RawQuery = "timeout=" + timeout.String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	// The last header is not sent. It lets Go try again if a connection that was kept open turns out to be closed.
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"kube-apiserver-admission"}, "Idempotency-Key": nil}
	if to.Service != nil {
		request.Host = net.JoinHostPort(way.serverName, strconv.Itoa(int(*to.Service.Port)))
	}
	response, err := c.transport(way).RoundTrip(request) // which follows no redirect
	if err != nil {
		return answer, fmt.Errorf("Post %q: %w", "https://"+request.Host+target.RequestURI(), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("https://%s%s answered %s", request.Host, target.Path, response.Status)
	}
	if body, err = io.ReadAll(io.LimitReader(response.Body, 2*limits.Bytes)); err != nil { // a patch comes in base 64
		return answer, err
	}
	if err := limits.CheckJSON(body); err != nil {
		return answer, err
	}
	return answer, json.Unmarshal(body, &answer)
}

// locate returns where to post. The certificate of a Service's pod must be for NAME.NAMESPACE.svc.
func (c *Caller) locate(to registrationv1.WebhookClientConfig) (target *url.URL, way route, err error) {
	way.authority = string(to.CABundle)
	if way.authority != "" && !x509.NewCertPool().AppendCertsFromPEM(to.CABundle) {
		return nil, way, errors.New("unable to load root certificates: the caBundle holds none in PEM")
	}
	if to.Service == nil {
		target, err = url.Parse(*to.URL)
		return target, way, err
	}
	target = &url.URL{Scheme: "https", Path: ptr.Deref(to.Service.Path, "")}
	way.serverName = to.Service.Name + "." + to.Service.Namespace + ".svc"
	target.Host, way.inCluster, err = c.resolve(to.Service)
	return target, way, err
}

func (c *Caller) transport(way route) *http.Transport {
	if known, ok := c.transports.Get(way); ok {
		return known.(*http.Transport)
	}
	transport := &http.Transport{
		DialContext: c.DialURL, IdleConnTimeout: 30 * time.Second, MaxIdleConnsPerHost: 16, TLSHandshakeTimeout: 30 * time.Second,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, ServerName: way.serverName},
	}
	if way.inCluster {
		transport.DialContext = c.DialPod
	}
	if way.authority != "" { // or else the host's own are trusted
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(way.authority))
	}
	c.transports.Add(way, transport)
	return transport
}

// Close drops the connections that are kept open.
func (c *Caller) Close() { c.transports.Clear() }
