package kinds

import (
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// jsonFields returns the fields of a struct by the names that clients know.
func jsonFields(v reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for _, field := range fieldsOf(v.Type()) {
			if !yield(field.name, v.FieldByIndex(field.index)) {
				return
			}
		}
	}
}

type jsonField struct {
	name  string
	index []int
}

var knownFields sync.Map // by type, since reading tags is slow

func fieldsOf(t reflect.Type) (fields []jsonField) {
	if known, ok := knownFields.Load(t); ok {
		return known.([]jsonField)
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields = append(fields, jsonField{name, field.Index})
		} else if field.Anonymous {
			for _, inner := range fieldsOf(field.Type) {
				fields = append(fields, jsonField{inner.name, slices.Concat(field.Index, inner.index)})
			}
		}
	}
	knownFields.Store(t, fields)
	return fields
}
