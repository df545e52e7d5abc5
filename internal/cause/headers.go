package cause

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/internal/story"
)

// Limits keep a record small whatever a client sends.
const (
	MaxCauses      = 16
	maxText        = 1024
	maxDetailBytes = 8 << 10
	maxHookBytes   = 3 << 10
)

// Headers of a request, and of the answer to a write that was stored.
const (
	causesHeader = "Orrery-Causes"
	reasonHeader = "Orrery-Reason"
	detailHeader = "Orrery-Detail"
	sourceHeader = "Orrery-Source"

	revisionHeader = "Orrery-Revision"
	keyHeader      = "Orrery-Key"
	actionHeader   = "Orrery-Action"
)

// Send puts w into the headers of a request.
func (w Why) Send(h http.Header) {
	for _, revision := range w.Causes {
		h.Add(causesHeader, strconv.FormatInt(revision, 10))
	}
	all := map[string][]string{reasonHeader: {w.Sentence}, sourceHeader: {w.Source}, detailHeader: clipDetails(w.Details)}
	for name, texts := range all {
		for _, text := range texts {
			h.Add(name, url.QueryEscape(Clip(text)))
		}
	}
}

// Received returns what a request says about itself. It is only ever shown, so what cannot be read is left out.
func Received(h http.Header) Why {
	read := func(escaped string) string {
		text, _ := url.QueryUnescape(escaped)
		return Clip(text)
	}
	w := Why{Reason: Reason{Sentence: read(h.Get(reasonHeader)), Source: read(h.Get(sourceHeader))}}
	for _, text := range h.Values(causesHeader) {
		if revision, err := strconv.ParseInt(text, 10, 64); err == nil && len(w.Causes) < MaxCauses {
			w.Causes = append(w.Causes, revision)
		}
	}
	for _, detail := range h.Values(detailHeader) {
		w.Details = append(w.Details, read(detail))
	}
	w.Details = clipDetails(w.Details)
	return w
}

// Actor returns the product in a User-Agent: "kubectl" for "kubectl/v1.34.3 (linux/amd64)".
func Actor(userAgent string) string {
	product, _, _ := strings.Cut(userAgent, "/")
	return Clip(product)
}

// Clip cuts a text to the length that a record takes.
func Clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxText)], "") }

func clipDetails(details []string) []string {
	size := 0
	for i, detail := range details {
		if size += len(detail) + 32; size > maxDetailBytes && i < len(details)-1 {
			return append(details[:i:i], fmt.Sprintf("and %d more", len(details)-i))
		}
	}
	return details
}

// ClipWebhooks returns as many calls as a record takes.
func ClipWebhooks(calls []Webhook) []Webhook {
	size := 0
	for i, call := range calls {
		if size += len(call.String()) + 40; size > maxHookBytes {
			return append(calls[:i:i], Webhook{Name: call.Name, Verdict: fmt.Sprintf("and %d more were asked too", len(calls)-i-1)})
		}
	}
	return calls
}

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
	h.Set(actionHeader, story.Plain(r.Action))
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
