package shell

import (
	"go/build"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func runScript(script string) (code int, output string) {
	var out strings.Builder
	p := New(map[string]string{"HOSTNAME": "web", "A": "1 2"}, false)
	p.Out = &out
	return p.Run([]string{"/bin/sh", "-c", script}), out.String()
}

func TestScripts(t *testing.T) {
	for _, c := range []struct {
		script, output string
		code           int
	}{
		{`echo "$A" $(hostname) $((1+2)); exit 3; echo no`, "1 2 web 3\n", 3},
		{`false || echo a; true && echo b; ! true`, "a\nb\n", 1},
		{`for x in $A $(seq 3 4); do [ $x = 2 ] && continue; echo -n $x; done`, "134", 0},
		{`i=0; while true; do i=$((i+1)); if [ $i -ge 3 ]; then break; else sleep 1h; fi; done; echo $i`, "3\n", 0},
		{`touch /tmp/up; test -f /tmp/up && rm /tmp/up; cat /tmp/up`, "cat: /tmp/up: No such file or directory\n", 1},
		{`echo a >f; echo b >>f; cat f; (exit 4); echo $?`, "a\nb\n4\n", 0},
		{`set -e; false || true; false; echo no`, "", 1},
		{`until [ -f /go ]; do sleep 1; done & touch /go; wait; exec sh -c 'exit 9'; echo no`, "", 9},
		{`no-such-program`, "sh: no-such-program: not found\n", 127},
		{`f() { :; }`, "sh: line 1: the simulator knows no functions and no case\n", 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			if code, output := runScript(c.script); code != c.code || output != c.output {
				t.Errorf("%s\ngot %d %q, want %d %q", c.script, code, output, c.code, c.output)
			}
		})
	}
}

func TestWhoHeedsSIGTERM(t *testing.T) {
	for command, want := range map[string]int{
		"nginx": 0, "sleep|100": killed, "sh|-c|nginx; true": killed, "sh|-c|exec nginx": 0,
		"sh|-c|trap 'exit 5' TERM; sleep 100 & wait":             5,
		"sh|-c|trap 'exit 6' TERM; while true; do sleep 1; done": 6,
		"sh|-c|trap 'exit 7' TERM; sleep 100":                    killed,
		"sh|-c|trap 'echo still here' TERM; while :; do :; done": killed,
	} {
		synctest.Test(t, func(t *testing.T) {
			p := New(map[string]string{}, false)
			time.AfterFunc(time.Second, p.Terminate)
			time.AfterFunc(5*time.Second, p.Kill)
			if got := p.Run(strings.Split(command, "|")); got != want {
				t.Errorf("%s: got %d, want %d", command, got, want)
			}
		})
	}
}

func TestRunawayScriptsAreKilled(t *testing.T) {
	for _, script := range []string{
		`x=a; while x=$x$x; do :; done`,
		`while :; do sleep 1 & done`,
		`export X='sh -c "$X"'; sh -c "$X"`,
		`i=0; while i=$((i+1)); do touch $i; done`,
		`echo $(while :; do echo y; done)`,
		`echo {1..999}{1..999}{1..999}`,
		strings.Repeat("(", 5000) + " true " + strings.Repeat(")", 5000),
	} {
		synctest.Test(t, func(t *testing.T) {
			if code, _ := runScript(script); code == 0 {
				t.Errorf("%.50s: got %d", script, code)
			}
		})
	}
}

func TestNoScriptReachesTheHost(t *testing.T) {
	dir := t.TempDir()
	secret := filepath.Join(dir, "secret")
	if err := os.WriteFile(secret, []byte("hunter2"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOST_VARIABLE", "hunter2")
	_, output := runScript(strings.ReplaceAll(`cat DIR/secret; echo $(cat <DIR/secret) $(<DIR/secret) DIR/s* ~daemon $HOST_VARIABLE
		[ -f DIR/secret ] && echo hunter2; echo x >DIR/new; /bin/touch DIR/new; /bin/rm -f DIR/secret`, "DIR", dir))
	if files, _ := os.ReadDir(dir); strings.Contains(output, "hunter2") || !strings.Contains(output, "/s* /root") || len(files) != 1 || files[0].Name() != "secret" {
		t.Errorf("the script printed %q, and left %v", output, files)
	}

	source, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	harmless := strings.Fields("cmp context fmt io maps math math/rand/v2 path slices strconv strings sync sync/atomic time mvdan.cc/sh/v3/expand mvdan.cc/sh/v3/syntax")
	for _, name := range source.Imports {
		if !slices.Contains(harmless, name) {
			t.Errorf("the package imports %s", name)
		}
	}
}
