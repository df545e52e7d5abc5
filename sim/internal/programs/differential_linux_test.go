package programs_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orrery-k8s/orrery/sim/internal/simtest"
)

// TestSameAsBusybox runs each line of testdata/*.txt in the simulator and in the real busybox. Both must print the same,
// and exit with the same code. For a line that begins with "? ", the simulator may instead say that something is not
// simulated.
func TestSameAsBusybox(t *testing.T) {
	busybox := newRealBusybox(t)
	files, err := filepath.Glob("testdata/*.txt")
	check(t, err)
	var counts counts
	t.Cleanup(func() { counts.report(t) })
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(t, err)
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			for line := range strings.Lines(string(content)) {
				script, mayDecline := strings.CutPrefix(strings.TrimSpace(line), "? ")
				if script != "" && !strings.HasPrefix(script, "#") {
					counts.compare(t, busybox, script, mayDecline)
				}
			}
		})
	}
}

// counts has the number of scripts with each result.
type counts struct{ same, notSimulated, different atomic.Int64 }

func (c *counts) compare(t *testing.T, busybox realBusybox, script string, mayDecline bool) {
	got := simtest.Run(t, script)
	want := busybox.run(t, script)
	switch {
	case got == want:
		c.same.Add(1)
	case mayDecline && strings.Contains(got.Stderr, "not simulated"):
		c.notSimulated.Add(1)
	default:
		c.different.Add(1)
		const format = "exit code %d, output %.600q, errors %.600q"
		t.Errorf("%s\nsimulated: "+format+"\nbusybox:   "+format, script, got.Code, got.Stdout, got.Stderr, want.Code, want.Stdout, want.Stderr)
	}
}

func (c *counts) report(t *testing.T) {
	t.Logf("%d scripts gave the same result, %d said that they are not simulated, and %d differed",
		c.same.Load(), c.notSimulated.Load(), c.different.Load())
}
