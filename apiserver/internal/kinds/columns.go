package kinds

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
)

// A column is one column of "kubectl get". kubectl knows no kind's columns: the server sends it the finished table.
type column[T Object] struct {
	metav1.TableColumnDefinition
	cell func(T) any
}

func text[T Object](name string, cell func(T) string) column[T] {
	return column[T]{metav1.TableColumnDefinition{Name: name, Type: "string"}, func(obj T) any { return cell(obj) }}
}

func number[T Object, N int | int32 | int64](name string, cell func(T) N) column[T] {
	return column[T]{metav1.TableColumnDefinition{Name: name, Type: "integer"}, func(obj T) any { return int64(cell(obj)) }}
}

func truth[T Object](name string, cell func(T) bool) column[T] {
	return column[T]{metav1.TableColumnDefinition{Name: name, Type: "boolean"}, func(obj T) any { return cell(obj) }}
}

// wide shows the column with "-o wide" only.
func (c column[T]) wide() column[T] {
	c.Priority = 1
	return c
}

func name[T Object]() column[T] {
	c := text("Name", T.GetName)
	c.Format = "name"
	return c
}

// markedName is the name column of a kind whose objects can be the default.
func markedName[T Object](isDefault func(T) bool) column[T] {
	c := name[T]()
	c.cell = func(obj T) any {
		if isDefault(obj) {
			return obj.GetName() + " (default)"
		}
		return obj.GetName()
	}
	return c
}

func age[T Object]() column[T] {
	return text("Age", func(obj T) string { return since(obj.GetCreationTimestamp().Time) })
}

func createdAt[T Object]() column[T] {
	return text("Created At", func(obj T) string { return obj.GetCreationTimestamp().UTC().Format(time.RFC3339) })
}

func since(t time.Time) string {
	if t.IsZero() {
		return "<unknown>"
	}
	return duration.HumanDuration(time.Since(t))
}

const unset = "<unset>"

func orNone(s string) string    { return cmp.Or(s, "<none>") }
func orUnknown(s string) string { return cmp.Or(s, "<unknown>") }

// joined lists something of each item, with commas between.
func joined[T any](items []T, show func(T) string) string {
	shown := make([]string, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return strings.Join(shown, ",")
}

func firstThree(items []string) string {
	if len(items) <= 3 {
		return strings.Join(items, ",")
	}
	return fmt.Sprintf("%s + %d more...", strings.Join(items[:3], ","), len(items)-3)
}

func (r rules[T]) Columns() []metav1.TableColumnDefinition {
	definitions := make([]metav1.TableColumnDefinition, len(r.columns))
	for i, c := range r.columns {
		definitions[i] = c.TableColumnDefinition
	}
	return definitions
}

func (r rules[T]) Cells(obj Object) []any {
	cells := make([]any, len(r.columns))
	for i, c := range r.columns {
		cells[i] = c.cell(obj.(T))
	}
	return cells
}
