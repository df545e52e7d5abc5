package limits

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Merged is about how many entries a list and a strategic merge patch of it may have together.
const Merged = 2_000

var errMerge = Error(fmt.Sprintf("a strategic merge patch may touch lists of about %d entries: send another kind of patch", Merged))

// CheckMerge bounds the work of a strategic merge patch, which compares each entry of a list with each other.
func CheckMerge(object, patch []byte) error {
	if len(object)+len(patch) < Merged*len(`{"name":"a"},`) {
		return nil
	}
	var stored, sent any
	_, _ = json.Unmarshal(object, &stored), json.Unmarshal(patch, &sent)
	if comparisons(stored, sent) > Merged*Merged {
		return errMerge
	}
	return nil
}

// comparisons follows the patch down to its lists. Which entries of those belong together it does not work out.
func comparisons(stored, sent any) (n int) {
	fields, isMap := sent.(map[string]any)
	if !isMap {
		return 2 * (squares(stored) + squares(sent))
	}
	others, _ := stored.(map[string]any)
	for name, value := range fields {
		if directive, list, ok := strings.Cut(name, "/"); ok && strings.HasPrefix(directive, "$") { // as in $setElementOrder/env
			name = list
		}
		n += comparisons(others[name], value)
	}
	return n
}

func squares(value any) (n int) {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			n += squares(field)
		}
	case []any:
		n = len(value) * len(value)
		for _, entry := range value {
			n += squares(entry)
		}
	}
	return n
}
