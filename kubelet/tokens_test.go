package kubelet

import (
	"errors"
	"testing"
	"time"
)

func TestRenewed(t *testing.T) {
	issued := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		life, age  time.Duration
		serverAway bool
		want       string // or "" for an error
	}{
		"young":                     {time.Hour, 47 * time.Minute, false, "old"},
		"due":                       {time.Hour, 48 * time.Minute, false, "new"},
		"long-lived, and a day old": {1000 * time.Hour, 24 * time.Hour, false, "new"},
		"due, without a server":     {time.Hour, 59 * time.Minute, true, "old"},
		"expired, without a server": {time.Hour, time.Hour, true, ""},
	} {
		got, err := renewed(issuedToken{"old", issued, issued.Add(c.life)}, issued.Add(c.age), func() (issuedToken, error) {
			if c.serverAway {
				return issuedToken{}, errors.New("no answer")
			}
			return issuedToken{text: "new"}, nil
		})
		if got.text != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v", name, got.text, err)
		}
	}
}
