package apiserver

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/openapi"
)

func serveOpenAPIIndex(w http.ResponseWriter, r *request) error {
	type link struct {
		URL string `json:"serverRelativeURL"`
	}
	paths := map[string]link{}
	for _, kind := range kinds.All {
		paths[strings.TrimPrefix(kind.Prefix(), "/")] = link{"/openapi/v3" + kind.Prefix()}
	}
	return sendJSON(w, r, map[string]map[string]link{"paths": paths})
}

func serveOpenAPIV3(w http.ResponseWriter, r *request) error {
	var group []*kinds.Kind
	for _, kind := range kinds.All {
		if kind.Prefix() == "/"+chi.URLParam(r.Request, "*") {
			group = append(group, kind)
		}
	}
	if group == nil {
		return errNotFound
	}
	return sendJSON(w, r, openapi.V3(group))
}

// serveOpenAPIV2 is for older clients, and for kubectl when it checks a file of kind List. They want protobuf.
func serveOpenAPIV2(w http.ResponseWriter, r *request) error {
	document := openapi.V2(kinds.All)
	if !strings.Contains(r.Header.Get("Accept"), "protobuf") {
		return sendJSON(w, r, document)
	}
	data, err := json.Marshal(document)
	if err != nil {
		return err
	}
	parsed, err := openapiv2.ParseDocument(data)
	if err != nil {
		return err
	}
	data, err = proto.Marshal(parsed)
	return format{
		request:   r,
		mediaType: "application/com.github.proto-openapi.spec.v2.v1.0+protobuf",
	}.sendBytes(
		w,
		http.StatusOK,
		data,
		err,
	)
}
