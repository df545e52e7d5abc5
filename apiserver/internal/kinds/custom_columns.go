package kinds

import (
	"reflect"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/jsonpath"
)

// customColumns has an Age only if the definition names no columns at all.
func customColumns(given []apiextensionsv1.CustomResourceColumnDefinition) []column[custom] {
	if len(given) == 0 {
		given = []apiextensionsv1.CustomResourceColumnDefinition{{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"}}
	}
	columns := []column[custom]{name[custom]()}
	for _, c := range given {
		columns = append(columns, column[custom]{
			metav1.TableColumnDefinition{Name: c.Name, Type: c.Type, Format: c.Format, Description: c.Description, Priority: c.Priority},
			func(obj custom) any { return cellOf(obj, c) },
		})
	}
	return columns
}

// cellOf returns nil where the path leads to nothing, or to something that is not of the column's type.
func cellOf(obj custom, c apiextensionsv1.CustomResourceColumnDefinition) any {
	path := jsonpath.New(c.Name).AllowMissingKeys(true) // it keeps state, so it cannot be shared
	if path.Parse("{"+c.JSONPath+"}") != nil {
		return nil
	}
	found, err := path.FindResults(obj.Object)
	if err != nil || len(found) == 0 || len(found[0]) == 0 || found[0][0].Interface() == nil {
		return nil
	}
	value := found[0][0].Interface()
	if c.Type == "string" {
		var text strings.Builder
		_ = path.PrintResults(&text, []reflect.Value{reflect.ValueOf(value)}) // what was read from JSON prints
		return text.String()
	}
	return cellAs(c.Type, value)
}

func cellAs(kind string, value any) any {
	switch v := value.(type) {
	case int64:
		return map[string]any{"integer": v, "number": float64(v)}[kind]
	case float64:
		return map[string]any{"integer": int64(v), "number": v}[kind]
	case bool:
		return map[string]any{"boolean": v}[kind]
	case string:
		if when, err := time.Parse(time.RFC3339, v); kind == "date" && err == nil {
			return since(when)
		} else if kind == "date" {
			return "<invalid>"
		}
	}
	return nil
}
