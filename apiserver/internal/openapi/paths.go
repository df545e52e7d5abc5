package openapi

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kindname "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

type operation struct {
	Action     string                  `json:"x-kubernetes-action"`
	Kind       metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
	Parameters []parameter             `json:"parameters,omitempty"`
	Consumes   []string                `json:"consumes,omitempty"`    // version 2
	Body       *body                   `json:"requestBody,omitempty"` // version 3
	Responses  map[string]body         `json:"responses"`
}

type parameter struct {
	Name     string  `json:"name"`
	In       string  `json:"in"`
	Required bool    `json:"required,omitempty"`
	Type     string  `json:"type,omitempty"`   // version 2
	Schema   *schema `json:"schema,omitempty"` // version 3
}

type body struct {
	Description string                        `json:"description,omitempty"`
	Schema      *schema                       `json:"schema,omitempty"`  // version 2
	Content     map[string]map[string]*schema `json:"content,omitempty"` // version 3
}

var (
	objectTypes = []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf}
	patchTypes  = []string{
		string(types.JSONPatchType), string(types.MergePatchType), string(types.StrategicMergePatchType), string(types.ApplyPatchType),
	}
)

// A route is how a verb looks in HTTP.
type route struct {
	action, method string
	onCollection   bool
	query          string
	takes          []string
}

var routes = map[string]route{
	"list":             {"list", "get", true, "labelSelector fieldSelector limit continue resourceVersion watch", nil},
	"create":           {"post", "post", true, "dryRun fieldManager fieldValidation", objectTypes},
	"deletecollection": {"deletecollection", "delete", true, "labelSelector fieldSelector dryRun propagationPolicy", nil},
	"get":              {"get", "get", false, "", nil},
	"update":           {"put", "put", false, "dryRun fieldManager fieldValidation", objectTypes},
	"patch":            {"patch", "patch", false, "dryRun fieldManager fieldValidation force", patchTypes},
	"delete":           {"delete", "delete", false, "dryRun gracePeriodSeconds propagationPolicy", nil},
}

func (b *builder) addKind(kind *kinds.Kind) {
	everywhere := kind.Prefix() + "/" + kind.Resource
	collection := everywhere
	if kind.Namespaced {
		collection = kind.Prefix() + "/namespaces/{namespace}/" + kind.Resource
	}
	for _, verb := range kind.Verbs() {
		if route, ok := routes[verb]; route.onCollection {
			b.addOperation(collection, route, kind, kind.GroupVersionKind)
		} else if ok {
			b.addOperation(collection+"/{name}", route, kind, kind.GroupVersionKind)
		}
		if verb == "list" {
			b.addOperation(everywhere, routes[verb], kind, kind.GroupVersionKind)
		}
	}
	if kind.Answered { // it cannot be patched, but only at a patch does kubectl look for whether the server checks fields
		b.addOperation(collection, routes["patch"], kind, kind.GroupVersionKind)
	}
	for _, sub := range kind.Subresources {
		for _, verb := range sub.Verbs {
			if !sub.AtKubelet {
				b.addOperation(collection+"/{name}/"+sub.Name, routes[verb], kind, kind.Shape(sub))
			}
		}
	}
}

func (b *builder) addOperation(path string, route route, kind *kinds.Kind, shape kindname.GroupVersionKind) {
	op := operation{Action: route.action, Kind: metav1.GroupVersionKind(shape)}
	for _, name := range []string{"namespace", "name"} {
		if strings.Contains(path, "{"+name+"}") {
			op.Parameters = append(op.Parameters, b.parameter(name, "path"))
		}
	}
	for name := range strings.FieldsSeq(route.query) {
		op.Parameters = append(op.Parameters, b.parameter(name, "query"))
	}

	sent, answer := b.schemaOfKind(kind, shape), body{Description: "OK"}
	if route.action == "list" {
		answer = b.body("OK", b.schemaOfKind(kind, kind.GroupVersion().WithKind(kind.ListKind())), kind.Accepts(objectTypes))
	} else if route.method != "delete" {
		answer = b.body("OK", sent, kind.Accepts(objectTypes))
	}
	op.Responses = map[string]body{"200": answer}
	if route.method == "patch" {
		sent = &schema{}
	}
	if b.version == 2 {
		op.Consumes = kind.Accepts(route.takes)
	} else if route.takes != nil {
		op.Body = new(b.body("", sent, kind.Accepts(route.takes)))
	}

	if b.paths[path] == nil {
		b.paths[path] = map[string]operation{}
	}
	b.paths[path][route.method] = op
}

func (b *builder) body(description string, content *schema, mediaTypes []string) body {
	if b.version == 2 {
		return body{Description: description, Schema: content}
	}
	byType := map[string]map[string]*schema{}
	for _, mediaType := range mediaTypes {
		byType[mediaType] = map[string]*schema{"schema": content}
	}
	return body{Description: description, Content: byType}
}

func (b *builder) parameter(name, in string) parameter {
	if b.version == 2 {
		return parameter{Name: name, In: in, Required: in == "path", Type: "string"}
	}
	return parameter{Name: name, In: in, Required: in == "path", Schema: &schema{Type: "string"}}
}
