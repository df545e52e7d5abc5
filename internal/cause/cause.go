// Package cause is the record of why a write happened, and the headers that carry it.
//
// Every decision in Kubernetes ends as a write to the API server. Orrery's components send with each write what woke
// them and what they concluded, and the API server stores that in the same transaction as the object. Kubernetes has
// nothing like it.
package cause

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Limits keep a record small whatever a client sends.
const (
	MaxCauses = 16
	maxText   = 1024
)

// Headers of a request, and of the answer to a write that was stored.
const (
	causesHeader = "Orrery-Causes"
	reasonHeader = "Orrery-Reason"

	revisionHeader = "Orrery-Revision"
	keyHeader      = "Orrery-Key"
	actionHeader   = "Orrery-Action"
)

// Why is what an actor says about a write. A client that knows nothing of Orrery says nothing.
type Why struct {
	Causes []int64 `json:"causes,omitempty"` // the revisions that woke the actor
	Reason string  `json:"reason,omitempty"` // its conclusion, in a sentence
}

// A Record explains one revision. Its JSON is part of the store's format: add fields, and change none.
type Record struct {
	Time  time.Time `json:"time"`
	Actor string    `json:"actor"` // the product in the User-Agent
	User  string    `json:"user"`  // who the credentials say it is

	Verb        string `json:"verb"` // created, updated, deleted, bound, ...
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name"`
	UID         string `json:"uid"`
	Subresource string `json:"subresource,omitempty"`

	Why
}

// Action returns what was done in words, such as "created Pod default/web-x2k8q".
func (r Record) Action() string {
	return r.Verb + " " + r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

// Send puts w into the headers of a request.
func (w Why) Send(h http.Header) {
	for _, revision := range w.Causes {
		h.Add(causesHeader, strconv.FormatInt(revision, 10))
	}
	if w.Reason != "" {
		h.Set(reasonHeader, url.QueryEscape(clip(w.Reason)))
	}
}

// Received returns what a request says about itself. It is only ever shown, so what cannot be read is left out.
func Received(h http.Header) Why {
	var w Why
	for _, text := range h.Values(causesHeader) {
		if revision, err := strconv.ParseInt(text, 10, 64); err == nil && len(w.Causes) < MaxCauses {
			w.Causes = append(w.Causes, revision)
		}
	}
	reason, _ := url.QueryUnescape(h.Get(reasonHeader))
	w.Reason = clip(reason)
	return w
}

// Actor returns the product in a User-Agent: "kubectl" for "kubectl/v1.34.3 (linux/amd64)".
func Actor(userAgent string) string {
	product, _, _ := strings.Cut(userAgent, "/")
	return clip(product)
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxText)], "") }

// A Receipt tells a client where its write went. It covers deletions too, whose answers carry no resourceVersion.
type Receipt struct {
	Revision int64
	Key      string // in etcd
	Action   string
}

// Send puts r into the headers of a response.
func (r Receipt) Send(h http.Header) {
	h.Set(revisionHeader, strconv.FormatInt(r.Revision, 10))
	h.Set(keyHeader, r.Key)
	h.Set(actionHeader, r.Action)
}

// ReceiptOf returns the receipt in a response, if the request stored anything.
func ReceiptOf(h http.Header) (Receipt, bool) {
	revision, err := strconv.ParseInt(h.Get(revisionHeader), 10, 64)
	return Receipt{revision, h.Get(keyHeader), h.Get(actionHeader)}, err == nil
}

// Resource returns the resource that was written, such as "pods".
func (r Receipt) Resource() string {
	resource, _, _ := strings.Cut(strings.TrimPrefix(r.Key, "/registry/"), "/")
	return resource
}
