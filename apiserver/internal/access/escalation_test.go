package access

import (
	"strings"
	"testing"
)

func TestUncovered(t *testing.T) {
	named := allow("get", "", "pods")
	named.ResourceNames = []string{"a"}
	for name, c := range map[string]struct {
		held, wanted rules
		missing      string
	}{
		"a part":                {rules{allow("get list", "", "pods secrets")}, rules{allow("get", "", "pods")}, ""},
		"from several rules":    {rules{allow("get", "", "pods"), allow("list", "", "pods")}, rules{allow("get list", "", "pods")}, ""},
		"not crosswise":         {rules{allow("get", "", "pods"), allow("list", "", "nodes")}, rules{allow("list", "", "pods")}, `{APIGroups:[""], Resources:["pods"], Verbs:["list"]}`},
		"no list makes a star":  {rules{allow(read+" "+write, "", "pods")}, rules{allow("*", "", "pods")}, `{APIGroups:[""], Resources:["pods"], Verbs:["*"]}`},
		"one name from all":     {rules{allow("get", "", "pods")}, rules{named}, ""},
		"not all from one name": {rules{named}, rules{allow("get", "", "pods")}, `{APIGroups:[""], Resources:["pods"], Verbs:["get"]}`},
		"a longer path":         {rules{allowPaths("get", "/a/*")}, rules{allowPaths("get", "/a/b/* /*")}, `{NonResourceURLs:["/*"], Verbs:["get"]}`},
		"view within edit":      {edit, view, ""},
		"edit within admin":     {admin, edit, ""},
		"everything":            {Everything, append(controllerManager, allowPaths("get", "/x")), ""},
	} {
		missing, complete := Uncovered(c.held, c.wanted)
		var got string
		for _, rule := range missing {
			got += compact(rule)
		}
		if got != c.missing || !complete {
			t.Errorf("%s: got %s, %v", name, got, complete)
		}
	}
}

func TestUncoveredGivesUpOnAHugeRule(t *testing.T) {
	many := strings.Repeat("x ", 1000)
	huge := allow(many, "", many)
	huge.APIGroups, huge.ResourceNames = huge.Verbs, huge.Verbs
	if _, complete := Uncovered(Everything, rules{huge}); complete {
		t.Error("it claims to have compared 10^12 actions")
	}
}
