package kubelet

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// environment returns a container's variables in order, and by name. Each may refer to those before it.
func environment(container *corev1.Container) (env []*runtimeapi.KeyValue, values map[string]string) {
	values = map[string]string{}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			values[variable.Name] = expand(variable.Value, values)
			env = append(env, &runtimeapi.KeyValue{Key: variable.Name, Value: []byte(values[variable.Name])})
		}
	}
	return env, values
}

var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// maxExpansion is the most that Linux takes for one argument. It also stops variables that double each other.
const maxExpansion = 128 << 10

// expand replaces $(NAME) with its value, and $$ with $. No shell is involved: an unknown name stays as it is.
func expand(text string, values map[string]string) string {
	added := 0
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		value, known := values[reference[2:len(reference)-1]]
		if added += len(value); !known || added > maxExpansion {
			return reference
		}
		return value
	})
}

func expandAll(texts []string, values map[string]string) (expanded []string) {
	for _, text := range texts {
		expanded = append(expanded, expand(text, values))
	}
	return expanded
}
