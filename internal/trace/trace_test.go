package trace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/inside"
)

func TestTrace(t *testing.T) {
	var journal []cause.Record
	write := func(name, owner string, causes ...int64) {
		journal = append(journal, cause.Record{Revision: int64(len(journal) + 1), Name: name, UID: name, Owner: owner, Why: cause.Why{Causes: causes}})
	}
	write("web", "")              // 1
	write("other", "")            // 2
	write("set", "web", 1)        // 3
	write("its", "other", 2)      // 4
	write("web", "", 3)           // 5: a report
	write("pod", "set", 3)        // 6
	write("set", "web", 3, 6)     // 7: two causes
	write("pod", "set")           // 8: a user deletes the pod
	write("new", "set", 8, 9, 99) // 9: a client that claims itself and the future
	for name, want := range map[string]string{
		"web":   "●1 ●3 ├─●5 ●6 ●7 ●8 ●9",
		"other": "●2 ●4",
		"pod":   "●1 ●3 ●6 ●8",
		"none":  "",
	} {
		var got []string
		for _, line := range Draw(Of(inside.Object{Name: name}, journal)) {
			got = append(got, fmt.Sprint(line.Rails, line.Revision))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
