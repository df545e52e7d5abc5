package node

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestSilence(t *testing.T) {
	type look struct{ at, renewed int64 } // in seconds, each by its own clock
	for name, c := range map[string]struct {
		looks []look
		want  time.Duration
	}{
		"the first look finds an old Lease":    {[]look{{1000, 0}}, 0},
		"a silence adds up":                    {[]look{{0, 0}, {5, 0}, {10, 0}, {15, 0}}, 15 * time.Second},
		"a renewal ends it":                    {[]look{{0, 0}, {5, 0}, {10, 10}, {15, 10}}, 5 * time.Second},
		"the kubelet's clock goes backwards":   {[]look{{0, 100}, {5, 100}, {10, 50}}, 0},
		"the kubelet's clock is far ahead":     {[]look{{0, 9000}, {5, 9000}, {10, 9000}}, 10 * time.Second},
		"the controller has slept for an hour": {[]look{{0, 0}, {3600, 0}}, 10 * time.Second},
	} {
		var p pulse
		for _, l := range c.looks {
			p.take(beat{lease: time.Unix(l.renewed, 0)}, time.Unix(l.at, 0), 5*time.Second)
		}
		if p.silence != c.want {
			t.Errorf("%s: got %s", name, p.silence)
		}
	}
}

func TestUnknownConditions(t *testing.T) {
	node := described("Ready=True NetworkUnavailable=False DiskPressure=True")
	want := map[corev1.NodeConditionType]string{
		corev1.NodeReady:              "Unknown NodeStatusUnknown",
		corev1.NodeDiskPressure:       "Unknown NodeStatusUnknown",
		corev1.NodeMemoryPressure:     "Unknown NodeStatusNeverUpdated",
		corev1.NodePIDPressure:        "Unknown NodeStatusNeverUpdated",
		corev1.NodeNetworkUnavailable: "False ", // which is not the kubelet's to report
	}
	for _, c := range unknownConditions(node, time.Now()) {
		if got := string(c.Status) + " " + c.Reason; got != want[c.Type] {
			t.Errorf("%s is %q", c.Type, got)
		}
		delete(want, c.Type)
	}
	if len(want) > 0 {
		t.Errorf("missing: %v", want)
	}
}
