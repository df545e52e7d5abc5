package catalog

import "testing"

func TestEveryBuiltinEntryBuilds(t *testing.T) {
	for _, entry := range Builtin().entries {
		if _, err := Builtin().build(entry, "latest"); err != nil {
			t.Error(err)
		}
	}
}
