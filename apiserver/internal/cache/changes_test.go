package cache

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

func TestAShelfForgetsWhatIsNeitherRecentNorAmongTheLatest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShelf(kinds.ConfigMap, 0)
		for revision := range int64(3 * fewChanges) {
			s.put("a", revision+1, &Item{})
		}
		if s.forgotten != 0 {
			t.Errorf("a burst is forgotten up to %d", s.forgotten)
		}
		time.Sleep(recently + time.Second)
		if s.put("a", 3*fewChanges+1, &Item{}); len(s.after(s.forgotten)) != fewChanges || s.forgotten != 2*fewChanges+1 {
			t.Errorf("%d changes are left, after %d", len(s.changes), s.forgotten)
		}
	})
}
