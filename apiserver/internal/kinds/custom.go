package kinds

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/apiserver/internal/structural"
)

// A custom kind is an entry like any other, whose rules come from a definition. Its objects have no Go type.
type custom = *unstructured.Unstructured

// Custom is what the entries for the versions of one definition share.
type Custom struct {
	Definition *Definition
	Schemas    map[string]*structural.Schema // by version
	Served     []*Kind                       // the most mature first
	Stored     *Kind                         // which need not be served

	Managers sync.Map // what the package ownership has made for them, and which goes when they do
}

// Established reports whether a definition's kind is served.
func Established(d *Definition) bool {
	return apihelpers.IsCRDConditionTrue(d, apiextensionsv1.Established)
}

// Define makes the entries for a definition. Its versions differ in their schemas, and nothing converts between
// them: an object is shown in another by changing its apiVersion, and dropping the fields that this one lacks.
func Define(d *Definition) (*Custom, error) {
	c := &Custom{Definition: d, Schemas: map[string]*structural.Schema{}}
	for _, v := range d.Spec.Versions {
		shape, err := structural.New(v.Schema)
		if err != nil {
			return nil, fmt.Errorf("version %s: %w", v.Name, err)
		}
		c.Schemas[v.Name] = shape
		kind := c.kindOf(v, shape)
		if v.Storage {
			c.Stored = kind
		}
		if v.Served {
			c.Served = append(c.Served, kind)
		}
	}
	if c.Stored == nil || d.Status.AcceptedNames.Plural != d.Spec.Names.Plural || d.Status.AcceptedNames.Kind == "" {
		return nil, errors.New("it lacks a storage version or accepted names")
	}
	take := func(sent Object) Object { return InVersion(sent, c.Stored.GroupVersion()) }
	for _, kind := range c.Served {
		if kind != c.Stored {
			kind.alias = &alias{of: c.Stored, show: c.as(kind), take: take}
		}
	}
	slices.SortFunc(c.Served, func(a, b *Kind) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) })
	return c, nil
}

// Follows reports whether the entries are those that a version of the definition would get.
func (c *Custom) Follows(d *Definition) bool {
	return c.Definition.UID == d.UID && equality.Semantic.DeepEqual(c.Definition.Spec, d.Spec) &&
		equality.Semantic.DeepEqual(c.Definition.Status.AcceptedNames, d.Status.AcceptedNames)
}

func (c *Custom) kindOf(v apiextensionsv1.CustomResourceDefinitionVersion, shape *structural.Schema) *Kind {
	spec, names := &c.Definition.Spec, c.Definition.Status.AcceptedNames
	kind := &Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: spec.Group, Version: v.Name, Kind: names.Kind},
		Resource:         names.Plural, ShortNames: names.ShortNames, Categories: names.Categories,
		Namespaced:  spec.Scope == apiextensionsv1.NamespaceScoped,
		countsSpecs: true, anyFinalizer: true, NeedsVersion: true, Custom: c,
	}
	r := rules[custom]{
		defaults: func(obj custom) {
			_, _ = shape.Prune(obj.Object) // malformed metadata was refused when it was read
			shape.Default(obj.Object)
		},
		validateCreate: func(c check, obj custom) { c.add(shape.Validate(InVersion(obj, kind.GroupVersion()).Object, nil)...) },
		validateUpdate: func(c check, obj, old custom) {
			c.add(shape.Validate(InVersion(obj, kind.GroupVersion()).Object, InVersion(old, kind.GroupVersion()).Object)...)
		},
		fields:  map[string]func(custom) string{},
		columns: customColumns(v.AdditionalPrinterColumns),
	}
	for _, selectable := range v.SelectableFields {
		r.fields[strings.TrimPrefix(selectable.JSONPath, ".")] = func(obj custom) string { return textAt(obj, selectable.JSONPath) }
	}
	if v.Subresources != nil && v.Subresources.Status != nil {
		kind.Subresources = append(kind.Subresources, customStatus)
		r.onCreate = func(obj custom) {
			delete(obj.Object, "status")
			shape.Default(obj.Object) // a status may have a default too
		}
		r.onUpdate = func(obj, old custom) { takeStatus(obj, old.DeepCopy()) }
	}
	if v.Subresources != nil && v.Subresources.Scale != nil {
		kind.Subresources = append(kind.Subresources, customScale(v.Subresources.Scale))
		r.validate = func(c check, obj custom) { validateScaled(c, obj, v.Subresources.Scale) }
	}
	if v.Deprecated {
		kind.Deprecation = ptr.Deref(v.DeprecationWarning, fmt.Sprintf("%s %s is deprecated", kind.GroupVersion(), kind.Kind))
	}
	kind.Rules = r
	return kind
}

func (c *Custom) as(kind *Kind) func(Object) Object {
	return func(stored Object) Object {
		shown := InVersion(Copy(stored), kind.GroupVersion())
		_, _ = c.Schemas[kind.Version].Prune(shown.Object)
		return shown
	}
}

// InVersion returns a custom object with another apiVersion. The two share their other fields.
func InVersion(obj Object, version schema.GroupVersion) *unstructured.Unstructured {
	other := &unstructured.Unstructured{Object: maps.Clone(obj.(custom).Object)}
	other.SetAPIVersion(version.String())
	return other
}

// sameSpec reports whether two custom objects differ in nothing but their metadata.
func sameSpec(a, b custom) bool {
	one, other := maps.Clone(a.Object), maps.Clone(b.Object)
	one["metadata"], other["metadata"] = nil, nil
	return equality.Semantic.DeepEqual(one, other)
}

// Accepts returns those of some media types that the kind can be sent in. Protobuf and strategic patches need a Go type.
func (k *Kind) Accepts(mediaTypes []string) []string {
	return slices.DeleteFunc(slices.Clone(mediaTypes), func(name string) bool {
		return k.Custom != nil && (name == runtime.ContentTypeProtobuf || name == string(types.StrategicMergePatchType))
	})
}
