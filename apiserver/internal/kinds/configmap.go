package kinds

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// ConfigMap holds settings for pods to read.
var ConfigMap = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ConfigMap"),
	Resource:         "configmaps",
	ShortNames:       []string{"cm"},
	Namespaced:       true,
	Rules: rules[*corev1.ConfigMap]{
		validate: validateConfigMap,
		validateUpdate: func(c check, m, old *corev1.ConfigMap) {
			sealed(c.at("immutable"), old.Immutable, m.Immutable, old.Immutable)
			sealed(c.at("data"), old.Immutable, m.Data, old.Data)
			sealed(c.at("binaryData"), old.Immutable, m.BinaryData, old.BinaryData)
		},
		columns: []column[*corev1.ConfigMap]{
			name[*corev1.ConfigMap](),
			number("Data", func(m *corev1.ConfigMap) int { return len(m.Data) + len(m.BinaryData) }),
			age[*corev1.ConfigMap](),
		},
	},
}

func validateConfigMap(c check, m *corev1.ConfigMap) {
	if validateKeys(c.at("data"), m.Data)+validateKeys(c.at("binaryData"), m.BinaryData) > corev1.MaxSecretSize {
		c.add(field.TooLong(field.NewPath(""), "", corev1.MaxSecretSize))
	}
	for key := range m.BinaryData {
		if _, twice := m.Data[key]; twice {
			c.at("data").key(key).invalid(key, "duplicate of key present in binaryData")
		}
	}
}

// validateKeys checks that each key could be the name of a file, and returns the size of the values.
func validateKeys[V string | []byte](c check, data map[string]V) (size int) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		follows(c.key(key), key, validation.IsConfigMapKey)
		size += len(data[key])
	}
	return size
}

// sealed refuses a change to a field of an object that was marked immutable.
func sealed[T any](c check, immutable *bool, value, old T) {
	if ptr.Deref(immutable, false) && !equality.Semantic.DeepEqual(value, old) {
		c.forbidden("field is immutable when `immutable` is set")
	}
}
