package machine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func tree(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		_ = os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o700)
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestCgroupLayouts(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		cure  string
	}{
		"version 2":      {map[string]string{"cgroup.controllers": "cpuset cpu memory", "cgroup.procs": "1"}, ""},
		"hybrid":         {map[string]string{"cpu/cgroup.procs": "", "memory/cgroup.procs": "", "unified/cgroup.controllers": ""}, ""},
		"no memory":      {map[string]string{"cgroup.controllers": "cpuset cpu"}, "cgroup_enable=memory"},
		"half a hybrid":  {map[string]string{"memory/cgroup.procs": "", "unified/cgroup.controllers": "cpu"}, "unified_cgroup_hierarchy=1"},
		"in a container": {map[string]string{"cgroup.controllers": "cpu memory", "cgroup.procs": "1", "cgroup.type": "domain"}, "--cgroupns=host"},
	} {
		if got := checkCgroups(tree(t, c.files)); (got.Cure == "") != (c.cure == "") || !strings.Contains(got.Cure, c.cure) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestLowInotifyLimit(t *testing.T) {
	if got := checkInotify(filepath.Join(tree(t, map[string]string{"limit": "8\n"}), "limit")); !strings.Contains(got.Cure, "max_user_instances=512") {
		t.Errorf("%+v", got)
	}
}
