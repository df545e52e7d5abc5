// Package openapi describes the table of kinds in OpenAPI.
//
// kubectl reads it for "explain", to learn which lists merge by which key, and to find out that the server checks
// fields itself. Kubernetes generates it from the comments in its source. Here it is read off the Go types at run
// time, so it lacks what only comments say: enumerations, defaults and list types.
package openapi

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/internal/version"
)

// A Document is an OpenAPI document of either version.
type Document struct {
	OpenAPI string                          `json:"openapi,omitempty"`
	Swagger string                          `json:"swagger,omitempty"`
	Info    map[string]string               `json:"info"`
	Paths   map[string]map[string]operation `json:"paths"` // by path and method

	Components  map[string]map[string]*schema `json:"components,omitempty"`  // version 3
	Definitions map[string]*schema            `json:"definitions,omitempty"` // version 2
}

type operation struct {
	Kind       groupVersionKind `json:"x-kubernetes-group-version-kind"`
	Parameters []parameter      `json:"parameters,omitempty"`
	Consumes   []string         `json:"consumes,omitempty"`    // version 2
	Body       *body            `json:"requestBody,omitempty"` // version 3
	Responses  map[string]body  `json:"responses"`
}

type groupVersionKind = metav1.GroupVersionKind

type parameter struct {
	Name     string  `json:"name"`
	In       string  `json:"in"`
	Required bool    `json:"required,omitempty"`
	Type     string  `json:"type,omitempty"`   // version 2
	Schema   *schema `json:"schema,omitempty"` // version 3
}

type body struct {
	Description string                        `json:"description,omitempty"`
	Content     map[string]map[string]*schema `json:"content,omitempty"`
}

// V3 describes the kinds of one group.
func V3(group []*kinds.Kind) Document {
	b := newBuilder(3, group)
	return Document{OpenAPI: "3.0.0", Info: info, Paths: b.paths, Components: map[string]map[string]*schema{"schemas": b.schemas}}
}

// V2 describes kinds in the older format.
func V2(all []*kinds.Kind) Document {
	b := newBuilder(2, all)
	return Document{Swagger: "2.0", Info: info, Paths: b.paths, Definitions: b.schemas}
}

var info = map[string]string{"title": "Kubernetes", "version": version.Kubernetes}

type builder struct {
	version int
	paths   map[string]map[string]operation
	schemas map[string]*schema
}

func newBuilder(version int, all []*kinds.Kind) *builder {
	b := &builder{version, map[string]map[string]operation{}, map[string]*schema{}}
	for _, kind := range all {
		collection := kind.Prefix() + "/" + kind.Resource
		if kind.Namespaced {
			collection = kind.Prefix() + "/namespaces/{namespace}/" + kind.Resource
		}
		b.addPath(kind, collection, "get", "post")
		b.addPath(kind, collection+"/{name}", "get", "put", "patch", "delete")
		t := reflect.TypeOf(kind.New()).Elem()
		b.schemas[modelName(t)].Kinds = []groupVersionKind{groupVersionKind(kind.GroupVersionKind)}
	}
	return b
}

func (b *builder) addPath(kind *kinds.Kind, path string, methods ...string) {
	object := b.schemaOf(reflect.TypeOf(kind.New()))
	b.paths[path] = map[string]operation{}
	for _, method := range methods {
		op := operation{Kind: groupVersionKind(kind.GroupVersionKind), Responses: map[string]body{"200": {Description: "OK"}}}
		for _, name := range []string{"namespace", "name"} {
			if strings.Contains(path, "{"+name+"}") {
				op.Parameters = append(op.Parameters, b.parameter(name, "path"))
			}
		}
		switch method {
		case "post", "put":
			b.accept(&op, object, "application/json", "application/yaml", "application/vnd.kubernetes.protobuf")
		case "patch":
			b.accept(&op, &schema{}, string(types.JSONPatchType), string(types.MergePatchType), string(types.StrategicMergePatchType))
		}
		b.paths[path][method] = op
	}
}

// accept says what a write takes.
func (b *builder) accept(op *operation, content *schema, mediaTypes ...string) {
	op.Parameters = append(op.Parameters, b.parameter("dryRun", "query"), b.parameter("fieldValidation", "query"))
	if b.version == 2 {
		op.Consumes = mediaTypes
		return
	}
	op.Body = &body{Content: map[string]map[string]*schema{}}
	for _, mediaType := range mediaTypes {
		op.Body.Content[mediaType] = map[string]*schema{"schema": content}
	}
}

func (b *builder) parameter(name, in string) parameter {
	if b.version == 2 {
		return parameter{Name: name, In: in, Required: in == "path", Type: "string"}
	}
	return parameter{Name: name, In: in, Required: in == "path", Schema: &schema{Type: "string"}}
}
