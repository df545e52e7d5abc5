package kinds

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Rules is what a kind does with its objects, for callers that do not know their Go type.
type Rules interface {
	// New returns an empty object.
	New() Object
	// Default fills in what the client left out.
	Default(obj Object)
	// Warnings names the fields that are accepted but not acted on.
	Warnings(obj Object) []string
	// Fields returns what a field selector can see of an object.
	Fields(obj Object) fields.Fields
	// Columns and Cells make the table that kubectl prints.
	Columns() []metav1.TableColumnDefinition
	Cells(obj Object) []any

	start(obj Object)
	edit(obj, old Object)
	check(obj, old Object) field.ErrorList
	end(obj Object, asked *int64) int64
	held(obj Object) bool
}

// rules implements Rules with functions of the kind's own type. Any of them may be nil.
type rules[T Object] struct {
	defaults       func(obj T)
	onCreate       func(obj T)                     // sets the status that a new object starts with
	onUpdate       func(obj, old T)                // restores what only a subresource may change
	onDelete       func(obj T, asked *int64) int64 // returns the seconds of grace before it goes
	holds          func(obj T) bool                // whether more than metadata.finalizers keeps it
	validate       func(c check, obj T)
	validateCreate func(c check, obj T)
	validateUpdate func(c check, obj, old T)
	warnings       func(obj T) []string
	fields         map[string]func(obj T) string // beside metadata.name and metadata.namespace
	columns        []column[T]
}

func (r rules[T]) New() Object {
	return reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
}

func (r rules[T]) Default(obj Object) {
	if r.defaults != nil {
		r.defaults(obj.(T))
	}
}

func (r rules[T]) Warnings(obj Object) []string {
	if r.warnings == nil {
		return nil
	}
	return r.warnings(obj.(T))
}

func (r rules[T]) start(obj Object) {
	if r.onCreate != nil {
		r.onCreate(obj.(T))
	}
}

func (r rules[T]) edit(obj, old Object) {
	if r.onUpdate != nil {
		r.onUpdate(obj.(T), old.(T))
	}
}

func (r rules[T]) check(obj, old Object) field.ErrorList {
	c := check{errs: new(field.ErrorList)}
	if r.validate != nil {
		r.validate(c, obj.(T))
	}
	if r.validateCreate != nil && old == nil {
		r.validateCreate(c, obj.(T))
	}
	if r.validateUpdate != nil && old != nil {
		r.validateUpdate(c, obj.(T), old.(T))
	}
	return *c.errs
}

func (r rules[T]) end(obj Object, asked *int64) int64 {
	if r.onDelete == nil {
		return 0
	}
	return r.onDelete(obj.(T), asked)
}

func (r rules[T]) held(obj Object) bool { return r.holds != nil && r.holds(obj.(T)) }

func (r rules[T]) Fields(obj Object) fields.Fields { return objectFields[T]{obj.(T), r.fields} }

type objectFields[T Object] struct {
	obj    T
	fields map[string]func(T) string
}

func (f objectFields[T]) Has(name string) bool {
	return name == "metadata.name" || name == "metadata.namespace" || f.fields[name] != nil
}

func (f objectFields[T]) Get(name string) string {
	switch name {
	case "metadata.name":
		return f.obj.GetName()
	case "metadata.namespace":
		return f.obj.GetNamespace()
	}
	return f.fields[name](f.obj)
}
