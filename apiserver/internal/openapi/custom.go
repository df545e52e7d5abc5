package openapi

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kindname "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// schemaOfCustom passes on a definition's schema, or describes a list of its objects. Widget of example.com/v1 is
// called com.example.v1.Widget. A built-in type that has such a name keeps it.
func (b *builder) schemaOfCustom(kind *kinds.Kind, shape kindname.GroupVersionKind) *schema {
	parts := strings.Split(shape.Group, ".")
	slices.Reverse(parts)
	model, marks := strings.Join(append(parts, shape.Version, shape.Kind), "."), []metav1.GroupVersionKind{metav1.GroupVersionKind(shape)}
	switch {
	case b.schemas[model] != nil:
	case shape.Kind == kind.Kind:
		metadata := *spec.RefSchema(b.schemaOf(reflect.TypeFor[metav1.ObjectMeta]()).Ref)
		given := kind.Custom.Schemas[kind.Version].OpenAPI(b.version, metadata)
		given.AddExtension("x-kubernetes-group-version-kind", marks)
		b.schemas[model] = &schema{given: given}
	default:
		b.schemas[model] = &schema{Type: "object", Kinds: marks, Required: []string{"items"}, Properties: map[string]*schema{
			"apiVersion": {Type: "string"}, "kind": {Type: "string"}, "metadata": b.schemaOf(reflect.TypeFor[metav1.ListMeta]()),
			"items": {Type: "array", Items: b.schemaOfCustom(kind, kind.GroupVersionKind)},
		}}
	}
	return b.refer(model)
}
