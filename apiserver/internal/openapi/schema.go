package openapi

import (
	"encoding/json"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"
	merging "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/orrery-k8s/orrery/apiserver/internal/ownership"
)

type schema struct {
	Ref         string             `json:"$ref,omitempty"`
	AllOf       []*schema          `json:"allOf,omitempty"`
	OneOf       []*schema          `json:"oneOf,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        string             `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Enum        []string           `json:"enum,omitempty"`

	Kinds         []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind,omitempty"`
	PatchStrategy string                    `json:"x-kubernetes-patch-strategy,omitempty"`
	PatchMergeKey string                    `json:"x-kubernetes-patch-merge-key,omitempty"`
	ListType      string                    `json:"x-kubernetes-list-type,omitempty"`
	ListKeys      []string                  `json:"x-kubernetes-list-map-keys,omitempty"`
	MapType       string                    `json:"x-kubernetes-map-type,omitempty"`

	given *spec.Schema // a custom kind's, which stands for all the above
}

func (s *schema) MarshalJSON() ([]byte, error) {
	type plain schema
	if s.given != nil {
		return json.Marshal(s.given)
	}
	return json.Marshal((*plain)(s))
}

// What the types of k8s.io/api can tell about themselves.
type (
	named      interface{ OpenAPIModelName() string }
	documented interface{ SwaggerDoc() map[string]string }
	scalar     interface { // a struct in Go and a plain value in JSON, such as a time or a quantity
		OpenAPISchemaType() []string
		OpenAPISchemaFormat() string
	}
	either interface{ OpenAPIV3OneOfTypes() []string }
)

// schemaOf describes a type. A struct is described once, under its name, and referred to from there on.
func (b *builder) schemaOf(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return b.schemaOf(t.Elem())
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int32, reflect.Int64:
		return &schema{Type: "integer", Format: t.Kind().String()}
	case reflect.Float64:
		return &schema{Type: "number", Format: "double"}
	case reflect.Map:
		return &schema{Type: "object", Values: b.schemaOf(t.Elem())}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return &schema{Type: "string", Format: "byte"}
		}
		return &schema{Type: "array", Items: b.schemaOf(t.Elem())}
	case reflect.Struct:
		b.define(t)
		return b.refer(modelName(t))
	}
	if b.version == 2 { // as in Kubernetes, since old clients would refuse a value that is added later
		return &schema{Type: "string"}
	}
	return &schema{Type: "string", Enum: valuesOf(t)}
}

func (b *builder) refer(model string) *schema {
	if b.version == 2 {
		return &schema{Ref: "#/definitions/" + model}
	}
	return &schema{Ref: "#/components/schemas/" + model}
}

func (b *builder) define(t reflect.Type) {
	if b.schemas[modelName(t)] != nil {
		return
	}
	s := &schema{Type: "object", Description: docs(t)[""]}
	b.schemas[modelName(t)] = s
	value := reflect.New(t).Interface()
	if choice, ok := value.(either); ok && b.version == 3 {
		s.Type = ""
		for _, name := range choice.OpenAPIV3OneOfTypes() {
			s.OneOf = append(s.OneOf, &schema{Type: name})
		}
	} else if plain, ok := value.(scalar); ok {
		s.Type, s.Format = strings.Join(plain.OpenAPISchemaType(), ""), plain.OpenAPISchemaFormat()
	} else {
		s.Properties = map[string]*schema{}
		b.addFields(s, t)
		describeMerging(s, modelName(t))
	}
}

func (b *builder) addFields(s *schema, t reflect.Type) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			b.addFields(s, field.Type)
		}
		if name == "" || name == "-" {
			continue
		}
		property := b.schemaOf(field.Type)
		if property.Ref != "" && b.version == 3 { // where nothing may stand beside a $ref
			property = &schema{AllOf: []*schema{property}}
		}
		property.Description = docs(t)[name]
		property.PatchStrategy, property.PatchMergeKey = field.Tag.Get("patchStrategy"), field.Tag.Get("patchMergeKey")
		s.Properties[name] = property
		if required(t, name, field.Tag.Get("json")) {
			s.Required = append(s.Required, name)
		}
	}
}

// describeMerging tells how server-side apply treats a struct and its lists and maps: whole, or part by part.
func describeMerging(s *schema, model string) {
	known, ok := ownership.Schema().FindNamedType(model)
	if !ok || known.Map == nil {
		return
	}
	if known.Map.ElementRelationship == merging.Atomic {
		s.MapType = "atomic"
	}
	for _, field := range known.Map.Fields {
		switch property, list := s.Properties[field.Name], field.Type.Inlined.List; {
		case property == nil:
		case list != nil && list.ElementRelationship == merging.Atomic:
			property.ListType = "atomic"
		case list != nil && list.Keys == nil:
			property.ListType = "set"
		case list != nil:
			property.ListType, property.ListKeys = "map", list.Keys
		case field.Type.Inlined.Map != nil && field.Type.Inlined.Map.ElementRelationship == merging.Atomic:
			property.MapType = "atomic"
		}
	}
}

// docs returns a type's comments by the JSON names of its fields. Its own is under "".
func docs(t reflect.Type) map[string]string {
	if value, ok := reflect.New(t).Interface().(documented); ok {
		return value.SwaggerDoc()
	}
	return nil
}
