package kinds

import (
	"fmt"
	"reflect"
	"strings"
)

// A gap is a field that Orrery accepts and stores, but does not act on as Kubernetes would. Whoever sets it gets a
// warning, so that nobody learns something false. docs/differences.md lists the same fields, and a test compares.
type gap struct {
	path   string // JSON names with dots between; a list stands for each of its items, and * for any field
	effect string
}

type gaps []gap

// warnings returns a warning for each gap that obj falls into. prefix is the path to obj.
func (g gaps) warnings(prefix string, obj any) []string {
	var warnings []string
	for _, gap := range g {
		at, found := firstSet(reflect.ValueOf(obj), prefix, gap.path)
		if rest, ok := strings.CutPrefix(gap.path, "containers."); ok && !found {
			at, found = firstSet(reflect.ValueOf(obj), prefix, "initContainers."+rest)
		}
		if found {
			warnings = append(warnings, notActedOn(strings.TrimPrefix(at, "."), gap.effect))
		}
	}
	return warnings
}

func notActedOn(path, effect string) string {
	return fmt.Sprintf("%s: Orrery does not act on this field: %s", path, effect)
}

// firstSet follows a path from v, which is found at "at", and returns the first place where it leads to a value.
func firstSet(v reflect.Value, at, path string) (string, bool) {
	switch {
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			return "", false
		}
		if path == "" {
			return at, true // an explicit false or 0 counts
		}
		return firstSet(v.Elem(), at, path)
	case v.Kind() == reflect.Slice && path == "":
		return at, v.Len() > 0
	case path == "":
		return at, !v.IsZero()
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			if place, found := firstSet(v.Index(i), fmt.Sprintf("%s[%d]", at, i), path); found {
				return place, true
			}
		}
		return "", false
	}
	step, rest, _ := strings.Cut(path, ".")
	switch v.Kind() {
	case reflect.Map:
		return at + "[" + step + "]", v.MapIndex(reflect.ValueOf(step).Convert(v.Type().Key())).IsValid()
	case reflect.Struct:
		for name, value := range jsonFields(v) {
			if (step == name || step == "*") && !value.IsZero() {
				if place, found := firstSet(value, at+"."+name, rest); found {
					return place, true
				}
			}
		}
	}
	return "", false
}
