package apiserver

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// readCustom is readTyped for an object without a Go type. Its schema says which fields are unknown.
func (write *write) readCustom(body []byte, mediaType string, shape schema.GroupVersionKind) (kinds.Object, []error, error) {
	if mediaType != runtime.ContentTypeJSON && mediaType != runtime.ContentTypeYAML {
		return nil, nil, unsupportedMediaType(runtime.ContentTypeJSON, runtime.ContentTypeYAML)
	}
	obj := &unstructured.Unstructured{}
	complaints, err := unmarshal(body, mediaType, shape, obj)
	switch version := shape.GroupVersion().String(); {
	case err != nil:
		return nil, nil, err
	case obj.GetAPIVersion() != version:
		return nil, nil, apierrors.NewBadRequest(
			fmt.Sprintf("the API version in the data (%s) does not match the expected API version (%s)", obj.GetAPIVersion(), version))
	case obj.GetKind() != shape.Kind:
		return nil, nil, apierrors.NewInvalid(schema.GroupKind{Group: shape.Group, Kind: obj.GetKind()}, obj.GetName(),
			field.ErrorList{field.Invalid(field.NewPath("kind"), obj.GetKind(), "must be "+shape.Kind)})
	}
	unknown, err := write.Kind.Custom.Schemas[shape.Version].Prune(obj.Object)
	if err != nil {
		return nil, nil, unreadable(shape, shape, err)
	}
	for _, path := range unknown {
		complaints = append(complaints, fmt.Errorf("unknown field %q", path))
	}
	return obj, complaints, nil
}
