package kinds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Table is the kinds that one server has at one moment: All, the Measured, and then the custom ones. It is never changed.
type Table []*Kind

// NewTable returns the built-in kinds and some custom ones, none of which can take the place of another.
func NewTable(customs ...*Custom) Table {
	t := slices.Concat(All, Measured)
	for _, c := range customs {
		if !slices.ContainsFunc(t, func(k *Kind) bool { return k.GroupResource() == c.Stored.GroupResource() }) {
			t = append(t, c.Served...)
		}
	}
	return t
}

// Find returns the kind that is served at a resource, or nil.
func (t Table) Find(resource schema.GroupVersionResource) *Kind {
	for _, kind := range t {
		if kind.Resource == resource.Resource && kind.GroupVersion() == resource.GroupVersion() {
			return kind
		}
	}
	return nil
}

// Named returns the kind that goes by a name, in any of the forms that kubectl takes, or nil.
func (t Table) Named(name string) *Kind {
	name, group, qualified := strings.Cut(strings.ToLower(name), ".")
	for _, kind := range t {
		named := strings.EqualFold(name, kind.Kind) || name == kind.Singular() || name == kind.Resource ||
			slices.Contains(kind.ShortNames, name)
		if named && (!qualified || group == kind.Group) {
			return kind
		}
	}
	return nil
}

// Title is what cause records call a kind. A custom kind whose name stands for another too gets its group added.
func (t Table) Title(kind *Kind) string {
	if kind.Custom == nil {
		return kind.Kind
	}
	if first := t.Named(kind.Kind); first != nil && first.GroupResource() != kind.GroupResource() {
		return kind.GroupKind().String()
	}
	return kind.Kind
}
