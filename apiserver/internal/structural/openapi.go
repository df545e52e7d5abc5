package structural

import (
	"maps"

	openapiv2 "k8s.io/apiextensions-apiserver/pkg/controller/openapi/v2"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// OpenAPI returns the schema in version 2 or 3, with the fields that every object has. metadata describes one of those.
func (s *Schema) OpenAPI(version int, metadata spec.Schema) *spec.Schema {
	shape := s.shape.DeepCopy().Unfold()
	if version == 2 {
		shape = openapiv2.ToStructuralOpenAPIV2(shape)
	}
	described := shape.ToKubeOpenAPI()
	addCommonFields(described, true, version, metadata)
	return described
}

// addCommonFields also finds the objects that are embedded in another.
func addCommonFields(s *spec.Schema, isObject bool, version int, metadata spec.Schema) {
	for name, property := range maps.Clone(s.Properties) {
		addCommonFields(&property, false, version, metadata)
		s.Properties[name] = property
	}
	if s.Items != nil && s.Items.Schema != nil {
		addCommonFields(s.Items.Schema, false, version, metadata)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		addCommonFields(s.AdditionalProperties.Schema, false, version, metadata)
	}
	embedded, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource")
	open, _ := s.Extensions.GetBool("x-kubernetes-preserve-unknown-fields")
	if (isObject || embedded) && (!open || version == 3) { // an old client that is told of some fields refuses all others
		s.SetProperty("apiVersion", *spec.StringProperty().WithDescription("The group and version of the object's schema."))
		s.SetProperty("kind", *spec.StringProperty().WithDescription("What sort of object this is."))
		s.SetProperty("metadata", metadata)
	}
}
