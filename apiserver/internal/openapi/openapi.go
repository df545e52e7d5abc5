// Package openapi describes the table of kinds in OpenAPI.
//
// kubectl reads it for "explain", to learn which lists merge by which key, and to find out that the server checks
// fields itself. Kubernetes generates it from the comments in its source. Here it is read off the Go types at run
// time, and what only comments say stands in two short tables. Left out: defaults, and the routes that stream.
package openapi

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kindname "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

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
		b.addKind(kind)
	}
	return b
}

// schemaOfKind describes the Go type of what a kind's route reads or writes, and marks it as that kind's.
func (b *builder) schemaOfKind(of *kinds.Kind, kind kindname.GroupVersionKind) *schema {
	if of.Custom != nil && kind.Group == of.Group {
		return b.schemaOfCustom(of, kind)
	}
	t := scheme.Scheme.AllKnownTypes()[kind]
	reference := b.schemaOf(t)
	b.schemas[modelName(t)].Kinds = []metav1.GroupVersionKind{metav1.GroupVersionKind(kind)}
	return reference
}

func modelName(t reflect.Type) string { return reflect.New(t).Interface().(named).OpenAPIModelName() }
