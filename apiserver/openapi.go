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

// A document is made when it is first asked for, and kept until the kinds that it describes have changed.
type document struct {
	kinds kinds.Table
	data  []byte
	hash  string
	err   error
}

type documents struct {
	mu     sync.Mutex
	byName map[string]document
}

func (all *documents) get(name string, about kinds.Table, encode func() ([]byte, error)) document {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byName == nil {
		all.byName = map[string]document{}
	}
	if !slices.Equal(all.byName[name].kinds, about) {
		data, err := encode()
		all.byName[name] = document{about, data, fmt.Sprintf("%X", sha256.Sum256(data)), err}
	}
	return all.byName[name]
}

// v3 returns a document for each version of each group, by its path.
func (all *documents) v3(table kinds.Table) map[string]document {
	groups, described := map[string]kinds.Table{}, map[string]document{}
	for _, kind := range table {
		path := strings.TrimPrefix(kind.Prefix(), "/")
		groups[path] = append(groups[path], kind)
	}
	for path, group := range groups {
		described[path] = all.get(path, group, func() ([]byte, error) { return json.Marshal(openapi.V3(group)) })
	}
	return described
}

// serveOpenAPIIndex puts each document's hash into its URL, so that kubectl can keep it on disk for good.
func (s *server) serveOpenAPIIndex(w http.ResponseWriter, r *request) error {
	type link struct {
		URL string `json:"serverRelativeURL"`
	}
	paths := map[string]link{}
	for path, document := range s.openAPI.v3(r.table) {
		paths[path] = link{"/openapi/v3/" + path + "?hash=" + document.hash}
	}
	return sendJSON(w, r, map[string]map[string]link{"paths": paths})
}

func (s *server) serveOpenAPIV3(w http.ResponseWriter, r *request) error {
	document, ok := s.openAPI.v3(r.table)[chi.URLParam(r.Request, "*")]
	if !ok {
		return errNotFound
	}
	if r.URL.Query().Get("hash") == document.hash {
		w.Header().Set("Cache-Control", "public, immutable, max-age=31536000")
	}
	return document.send(w, r, runtime.ContentTypeJSON)
}

// serveOpenAPIV2 is for older clients, and for kubectl when it checks a file of kind List. They want protobuf.
func (s *server) serveOpenAPIV2(w http.ResponseWriter, r *request) error {
	plain := s.openAPI.get("v2", r.table, func() ([]byte, error) { return json.Marshal(openapi.V2(r.table)) })
	if !strings.Contains(r.Header.Get("Accept"), "protobuf") {
		return plain.send(w, r, runtime.ContentTypeJSON)
	}
	return s.openAPI.get("v2 as protobuf", r.table, func() ([]byte, error) {
		parsed, err := openapiv2.ParseDocument(plain.data)
		if err != nil {
			return nil, err
		}
		return proto.Marshal(parsed)
	}).send(w, r, "application/com.github.proto-openapi.spec.v2.v1.0+protobuf")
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
