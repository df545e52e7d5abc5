package apiserver

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// A yamlDocument is one that has been turned into JSON, which is all that the rest of the server reads.
type yamlDocument struct {
	json       []byte
	complaints []error // about keys that stand twice, of which the JSON has only the last
}

// onlyDocument returns the one document of a YAML file that is more than comments. Kubernetes takes the first and
// drops the rest without a word.
func onlyDocument(body []byte) (yamlDocument, error) {
	const empty = "null"
	only := yamlDocument{json: []byte(empty)}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(body)))
	for {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return only, nil
		}
		document, yamlErr := convertYAML(text)
		switch {
		case err != nil || yamlErr != nil:
			return yamlDocument{}, cmp.Or(err, yamlErr)
		case string(document.json) == empty:
		case string(only.json) != empty:
			return yamlDocument{}, errors.New("the body holds several YAML documents: send one object in each request, or use kubectl")
		default:
			only = document
		}
	}
}

// convertYAML parses a second time only if the strict way fails.
func convertYAML(text []byte) (yamlDocument, error) {
	converted, complaint := yaml.YAMLToJSONStrict(text)
	if complaint == nil {
		return yamlDocument{json: converted}, nil
	}
	converted, err := yaml.YAMLToJSON(text)
	return yamlDocument{converted, []error{complaint}}, err
}
