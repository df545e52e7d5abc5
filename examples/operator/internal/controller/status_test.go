package controller

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"

	"example.com/appservice-operator/api/v1alpha1"
)

func TestStatusOf(t *testing.T) {
	for name, c := range map[string]struct {
		seen    observation
		failure error
		want    string
	}{
		"all is ready":              {observation{current: true, total: 1, updated: 1, ready: 1}, nil, "True RolledOut"},
		"the pod is starting":       {observation{current: true, total: 1, updated: 1}, nil, "False RollingOut"},
		"the ready pod is old":      {observation{current: true, total: 2, updated: 1, ready: 1}, nil, "False RollingOut"},
		"the counts are stale":      {observation{total: 1, updated: 1, ready: 1}, nil, "False RollingOut"},
		"someone else has the name": {observation{}, errNameTaken, "False NameTaken"},
		"a write is refused":        {observation{}, errors.New("exceeded quota"), "False ApplyFailed"},
	} {
		app := &v1alpha1.AppService{}
		app.Status = statusOf(app, c.seen, c.failure)
		if ready := app.Status.Conditions[0]; string(ready.Status)+" "+ready.Reason != c.want {
			t.Errorf("%s: got %+v, want %s", name, ready, c.want)
		}
		if again := statusOf(app, c.seen, c.failure); !equality.Semantic.DeepEqual(again, app.Status) {
			t.Errorf("%s: the same facts gave another status: %+v", name, again)
		}
	}
}
