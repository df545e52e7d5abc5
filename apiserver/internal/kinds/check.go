package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxErrors bounds the answer to an object with thousands of wrong fields.
const maxErrors = 100

// A check stands at one field of an object and collects what is wrong with it. Validation goes on after an error,
// so that a user learns of all their mistakes at once.
type check struct {
	path *field.Path
	errs *field.ErrorList
}

func (c check) at(name string, more ...string) check {
	return check{c.path.Child(name, more...), c.errs}
}
func (c check) index(i int) check    { return check{c.path.Index(i), c.errs} }
func (c check) key(key string) check { return check{c.path.Key(key), c.errs} }

func (c check) add(errs ...*field.Error)         { *c.errs = append(*c.errs, errs...) }
func (c check) invalid(value any, detail string) { c.add(field.Invalid(c.path, value, detail)) }
func (c check) forbidden(detail string)          { c.add(field.Forbidden(c.path, detail)) }
func (c check) missing(detail string)            { c.add(field.Required(c.path, detail)) }

func (c check) forbiddenIf(wrong bool, detail string) {
	if wrong {
		c.forbidden(detail)
	}
}

func (c check) ip(address string) {
	c.add(utilvalidation.IsValidIPForLegacyField(c.path, address, false, nil)...)
}

// required reports whether there is a value, and complains if not.
func (c check) required(value string) bool {
	if value == "" {
		c.missing("")
	}
	return value != ""
}

func (c check) immutable(value, old any) {
	c.add(validation.ValidateImmutableField(value, old, c.path)...)
}

func (c check) labels(labels map[string]string) {
	c.add(metavalidation.ValidateLabels(labels, c.path)...)
}

func (c check) selector(selector *metav1.LabelSelector) {
	c.add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, c.path)...)
}

// unique complains if the value has been seen before.
func (c check) unique(value string, seen map[string]bool) {
	if seen[value] {
		c.add(field.Duplicate(c.path, value))
	}
	seen[value] = true
}

// follows applies a rule that returns its complaints, such as validation.IsDNS1123Label.
func follows[T any](c check, value T, rule func(T) []string) {
	for _, complaint := range rule(value) {
		c.invalid(value, complaint)
	}
}

// followsIfSet is follows for an optional field.
func followsIfSet[T comparable](c check, value T, rule func(T) []string) {
	if value != *new(T) {
		follows(c, value, rule)
	}
}

func oneOf[T ~string](c check, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		c.add(field.NotSupported(c.path, value, allowed))
	}
}

func notNegative[T int32 | int64](c check, value T) {
	c.add(validation.ValidateNonnegativeField(int64(value), c.path)...)
}

// oneOfIfSet is oneOf for an optional field.
func oneOfIfSet[T ~string](c check, value *T, allowed ...T) {
	if value != nil {
		oneOf(c, *value, allowed...)
	}
}

// named checks a name that must be there.
func (c check) named(name string, rule func(string) []string) {
	if c.required(name) {
		follows(c, name, rule)
	}
}

// orDefault sets a field that the client left out.
func orDefault[T comparable](field *T, value T) {
	if *field == *new(T) {
		*field = value
	}
}
