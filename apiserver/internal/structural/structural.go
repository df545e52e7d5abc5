// Package structural applies the schema of a custom kind to its objects.
//
// What Go's types and a page of code do for a built-in kind, the schema does here. It is "structural": it names the
// type of every field, so that whatever it does not name can be dropped. The algorithms are apiextensions-apiserver's.
package structural

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/common" //nolint:depguard // the schema packages take one of its types
)

// What one rule and all the rules of an object may cost, in CEL's units. These are Kubernetes' limits.
const ruleBudget, objectBudget = 1_000_000, 10_000_000

// Fields is an object as its JSON decodes.
type Fields = map[string]any

// A Schema is that of one version of a kind.
type Schema struct {
	shape  *schema.Structural
	values validation.SchemaValidator
	rules  func() *cel.Validator // compiled at the first write
}

// New reads a definition's schema.
func New(given *apiextensionsv1.CustomResourceValidation) (*Schema, error) {
	if given == nil || given.OpenAPIV3Schema == nil {
		return nil, errors.New("it has no schema")
	}
	props := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(given.OpenAPIV3Schema, props, nil); err != nil {
		return nil, err
	}
	shape, err := schema.NewStructural(props)
	if err != nil {
		return nil, err
	}
	s := &Schema{shape: shape.DeepCopy()}
	s.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(s.shape, true, ruleBudget) })
	s.values, _, err = validation.NewSchemaValidator(props)
	return s, errors.Join(err, defaulting.PruneDefaults(s.shape))
}

// Prune drops the fields that the schema does not have, and returns their paths. It fails for metadata that is malformed.
func (s *Schema) Prune(obj Fields) (unknown []string, err error) {
	meta, found, unknown, err := objectmeta.GetObjectMetaWithOptions(obj, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, err
	}
	unknown = append(unknown, pruning.PruneWithOptions(obj, s.shape, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(obj, s.shape)
	malformed, embedded := objectmeta.CoerceWithOptions(nil, obj, s.shape, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if malformed != nil {
		return nil, malformed
	}
	if found {
		err = objectmeta.SetObjectMeta(obj, meta)
	}
	return append(unknown, embedded...), err
}

// Default fills in what is left out.
func (s *Schema) Default(obj Fields) { defaulting.Default(obj, s.shape) }

// Validate returns what is wrong with an object. old is nil for a new one. A wrong value that an update leaves as it
// is passes, so that an object can still be edited, and its finalizers removed, after its schema has been tightened.
func (s *Schema) Validate(obj, old Fields) (errs field.ErrorList) {
	ctx, lists := context.Background(), listtype.ValidateListSetsAndMaps(nil, s.shape, obj)
	var before any
	var ratchet []cel.Option
	if old == nil {
		errs = validation.ValidateCustomResource(nil, obj, s.values)
	} else {
		pair := common.NewCorrelatedObject(obj, old, &model.Structural{Structural: s.shape})
		errs = validation.ValidateCustomResourceUpdate(nil, obj, old, s.values, validation.WithRatcheting(pair))
		before, ratchet = old, []cel.Option{cel.WithRatcheting(pair)}
		if len(lists) > 0 && len(listtype.ValidateListSetsAndMaps(nil, s.shape, old)) > 0 {
			lists = nil
		}
	}
	errs = slices.Concat(errs, objectmeta.Validate(ctx, nil, obj, s.shape, false), lists)
	switch {
	case s.rules() == nil:
		return errs
	case slices.ContainsFunc(errs, upsetsRules):
		return append(errs, field.Invalid(nil, nil, "some validation rules were not checked because the object was invalid; "+
			"correct the existing errors to complete validation"))
	}
	broken, _ := s.rules().Validate(ctx, nil, s.shape, obj, before, objectBudget, ratchet...)
	return append(errs, broken...)
}

// upsetsRules is true of a field whose type or size is not what the rules were compiled and priced for.
func upsetsRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeTypeInvalid, field.ErrorTypeRequired, field.ErrorTypeNotSupported, field.ErrorTypeTooLong, field.ErrorTypeTooMany,
	}, err.Type)
}
