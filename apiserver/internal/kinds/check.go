package kinds

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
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

func (c check) missingIf(wrong bool, detail string) {
	if wrong {
		c.missing(detail)
	}
}

func (c check) invalidIf(wrong bool, value any, detail string) {
	if wrong {
		c.invalid(value, detail)
	}
}

func (c check) atMost(count, limit int) {
	if count > limit {
		c.add(field.TooMany(c.path, count, limit))
	}
}

func (c check) noLongerThan(length, limit int) {
	if length > limit {
		c.add(field.TooLong(c.path, "", limit))
	}
}

// cidr reports whether a range of addresses is well formed, and complains if not.
func (c check) cidr(addresses string) bool {
	errs := utilvalidation.IsValidCIDRForLegacyField(c.path, addresses, false, nil)
	c.add(errs...)
	return len(errs) == 0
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

func (c check) annotations(annotations map[string]string) {
	c.add(validation.ValidateAnnotations(annotations, c.path)...)
}

func (c check) selector(selector *metav1.LabelSelector) {
	c.add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, c.path)...)
}

// unique complains if the value has been seen before.
func (c check) unique(value string, seen map[string]bool) { once(c, value, seen) }

func once[T comparable](c check, value T, seen map[T]bool) {
	if seen[value] {
		c.add(field.Duplicate(c.path, value))
	}
	seen[value] = true
}

// each checks every item of a list.
func each[T any](c check, items []T, validate func(check, T)) {
	for i, item := range items {
		validate(c.index(i), item)
	}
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

// followsIfGiven is follows for an optional field where the empty value is not the same as none.
func followsIfGiven[T any](c check, value *T, rule func(T) []string) {
	if value != nil {
		follows(c, *value, rule)
	}
}

// requiredOneOf is oneOf for a field that has no default.
func requiredOneOf[T ~string](c check, value T, allowed ...T) {
	if c.required(string(value)) {
		oneOf(c, value, allowed...)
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

func positive[T int32 | int64](c check, value T) {
	c.invalidIf(value <= 0, value, "must be greater than zero")
}

// noNegativeCounts applies notNegative to each number that stands directly in a struct.
func noNegativeCounts[T any](c check, counts T) {
	if v := reflect.Indirect(reflect.ValueOf(counts)); v.IsValid() {
		for name, value := range jsonFields(v) {
			if value = reflect.Indirect(value); value.CanInt() {
				notNegative(c.at(name), value.Int())
			}
		}
	}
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

// fitsIntoURL is the least that any name must do. It lets "system:discovery" pass.
func fitsIntoURL(name string, _ bool) []string { return content.IsPathSegmentName(name) }
