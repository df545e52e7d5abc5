package apiserver

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"
	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/openapi"
)

// A document is made when it is first asked for, and kept.
type document struct {
	data []byte
	hash string
	err  error
}

func newDocument(data []byte, err error) document {
	return document{data, fmt.Sprintf("%X", sha256.Sum256(data)), err}
}

// openAPIV3 has a document for each group, by its path.
var openAPIV3 = sync.OnceValue(func() map[string]document {
	documents := map[string]document{}
	for _, kind := range kinds.All {
		if path := strings.TrimPrefix(kind.Prefix(), "/"); documents[path].hash == "" {
			group := slices.DeleteFunc(slices.Clone(kinds.All), func(other *kinds.Kind) bool { return other.Prefix() != kind.Prefix() })
			documents[path] = newDocument(json.Marshal(openapi.V3(group)))
		}
	}
	return documents
})

var openAPIV2 = sync.OnceValue(func() document { return newDocument(json.Marshal(openapi.V2(kinds.All))) })

var openAPIV2Protobuf = sync.OnceValue(func() document {
	parsed, err := openapiv2.ParseDocument(openAPIV2().data)
	if err != nil {
		return document{err: err}
	}
	return newDocument(proto.Marshal(parsed))
})

// serveOpenAPIIndex puts each document's hash into its URL, so that kubectl can keep it on disk for good.
func serveOpenAPIIndex(w http.ResponseWriter, r *request) error {
	type link struct {
		URL string `json:"serverRelativeURL"`
	}
	paths := map[string]link{}
	for path, document := range openAPIV3() {
		paths[path] = link{"/openapi/v3/" + path + "?hash=" + document.hash}
	}
	return sendJSON(w, r, map[string]map[string]link{"paths": paths})
}

func serveOpenAPIV3(w http.ResponseWriter, r *request) error {
	document, ok := openAPIV3()[chi.URLParam(r.Request, "*")]
	if !ok {
		return errNotFound
	}
	if r.URL.Query().Get("hash") == document.hash {
		w.Header().Set("Cache-Control", "public, immutable, max-age=31536000")
	}
	return document.send(w, r, runtime.ContentTypeJSON)
}

// serveOpenAPIV2 is for older clients, and for kubectl when it checks a file of kind List. They want protobuf.
func serveOpenAPIV2(w http.ResponseWriter, r *request) error {
	if strings.Contains(r.Header.Get("Accept"), "protobuf") {
		return openAPIV2Protobuf().send(w, r, "application/com.github.proto-openapi.spec.v2.v1.0+protobuf")
	}
	return openAPIV2().send(w, r, runtime.ContentTypeJSON)
}

func (d document) send(w http.ResponseWriter, r *request, mediaType string) error {
	w.Header().Set("Vary", "Accept")
	w.Header().Set("ETag", `"`+d.hash+`"`)
	if r.Header.Get("If-None-Match") == `"`+d.hash+`"` {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return format{request: r, mediaType: mediaType}.sendBytes(w, http.StatusOK, d.data, d.err)
}
