package limits

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func deepest(value any) (depth int) {
	switch value := value.(type) {
	case []any:
		for _, entry := range value {
			depth = max(depth, deepest(entry))
		}
	case map[string]any:
		for _, field := range value {
			depth = max(depth, deepest(field))
		}
	default:
		return 0
	}
	return depth + 1
}

// FuzzSkim holds the skimming against a real decoder. The body is buried just short of the limit, so that it matters.
func FuzzSkim(f *testing.F) {
	for _, seed := range []string{`[[1]]`, `[[[1]]]`, `{"[[[\"[":"\\"}`, `{"a":{"b":[1e99999]}}`, "a: &a [*a]", "k8s\x00\x0a\x02\x0a\x00", "]]]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		original := bytes.Clone(body)
		_, _, _ = CheckYAML(body), CheckProtobuf(body), CheckMerge(body, body)
		if spoilt := Defuse(body); !bytes.Equal(body, original) || spoilt != nil && len(spoilt) != len(body) {
			t.Errorf("%q has become %q, and its copy is %q", original, body, spoilt)
		}
		err := CheckJSON([]byte(strings.Repeat("[", Depth-2) + string(body)))
		var value any
		if json.Unmarshal(body, &value) == nil && deepest(value) > 2 && err == nil {
			t.Errorf("%q is too deep, and passes", body)
		}
		if compact, _ := json.Marshal(value); bytes.Equal(compact, body) && deepest(value) <= 2 && errors.Is(err, errTooDeep) {
			t.Errorf("%q is refused", body)
		}
	})
}

func TestDefuse(t *testing.T) {
	for body, want := range map[string]string{
		`{"a":"1e-9999","b": 2E+1234 }`:           `{"a":"xe-9999","b": xE+1234 }`,
		`{"a":" e1234"}`:                          `{"a":" x1234"}`,
		`{"a":"1e999","b":"100Mi","c":"5e1234f"}`: "",
		"k8s\x00\x0a\x08\x0a\x061e1234":           "k8s\x00\x0a\x08\x0a\x06xe1234",
	} {
		if got := Defuse([]byte(body)); string(got) != want {
			t.Errorf("%q becomes %q, want %q", body, got, want)
		}
	}
}
