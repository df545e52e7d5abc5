package catalog

import "testing"

func TestEveryBuiltinEntryBuilds(t *testing.T) {
	for _, entry := range Builtin() {
		if _, err := entry.build("latest"); err != nil {
			t.Error(err)
		}
	}
}
