package shell_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Most of ash is tested against the real one, in ../programs/testdata/shell.txt.

type scriptTest struct {
	script, stdout, stderr string
	code                   int
}

// missing is a program that the test containers have, but that is not simulated.
var missing = memfs.Entry{Path: "/bin/missing", Mode: fs.ModePerm, Content: kernel.ProgramFile("missing")}

const notice = "missing: not simulated; it needs real containers\n"

func testScripts(t *testing.T, shell string, tests []scriptTest) {
	for _, test := range tests {
		got := simtest.Exec(t, simtest.NewContainer(t, simtest.Config(missing)), shell, "-c", test.script)
		if want := (simtest.Result{Stdout: test.stdout, Stderr: test.stderr, Code: test.code}); got != want {
			t.Errorf("%s\ngot  %#v\nwant %#v", test.script, got, want)
		}
	}
}

func TestWhatIsNotSimulatedNeverSucceeds(t *testing.T) {
	testScripts(t, "sh", []scriptTest{
		{`missing 2>/dev/null; echo no`, "", notice, 127},
		{`missing | cat; echo no`, "", notice, 127},
		{`echo "$(missing)"; echo no`, "", notice, 127},
		{`(missing; echo no); echo no`, "", notice, 127},
		{`sh -c 'missing; echo no'; echo no`, "", notice, 127},
		{`missing & wait; echo no`, "", notice, 127},
		{`cat <(missing); echo no`, "", notice, 127},
		{`trap 'exit 0' EXIT; missing`, "", notice, 127},
		{`missing && echo UP`, "", notice, 127},
		{`missing | cat && echo UP`, "", notice, 127},
		{`[ -z "$(missing)" ] && echo UP`, "", notice, 127},
		{`f() { missing; true; }; f && echo UP`, "", notice, 127},
		{`missing || echo $?; echo on`, "127\non\n", notice, 0},
		{`if missing; then echo UP; fi; (missing || true); echo on`, "on\n", notice + notice, 0},
		{`kill -STOP 1; echo no`, "", "the signal STOP: not simulated; it needs real containers\n", 127},
	})
}

// inFakeTime runs a test in which sleeping takes no real time.
func inFakeTime(t *testing.T, config kernel.Config, test func(t *testing.T, container *kernel.Container)) {
	synctest.Test(t, func(t *testing.T) {
		config.Node = kernel.NewNode(4, 8<<30)
		container := kernel.NewContainer(config)
		defer container.Kill()
		test(t, container)
	})
}

func TestWhichScriptsStopOnSIGTERM(t *testing.T) {
	const killed = 137
	for script, want := range map[string]int{
		`bash -c "trap 'exit 3' EXIT; sleep 100"`:               3,
		`trap 'exit 3' EXIT; sleep 100`:                         killed,
		`sleep 100`:                                             killed,
		`while true; do sleep 1; done`:                          killed,
		`trap 'exit 5' TERM; sleep 100 & wait`:                  5,
		`trap 'exit 6' TERM; while true; do sleep 1; done`:      6,
		`trap 'exit 7' TERM; sleep 100`:                         killed,
		`trap 'exit 8' TERM; read x < <(sleep 100)`:             8,
		`trap : TERM; sleep 100 & wait`:                         143,
		`trap 'kill $!; wait $!; exit' TERM; sleep 100 & wait`:  143,
		`trap 'echo still here' TERM; while :; do :; done`:      killed,
		`true; sh -c "trap 'exit 9' TERM; sleep 100 & wait"`:    9,
		`sh -c "trap 'exit 9' TERM; sleep 100 & wait"; true`:    killed,
		`exec sh -c "trap 'exit 9' TERM; sleep 100 & wait"; ls`: 9,
	} {
		inFakeTime(t, simtest.Config(), func(t *testing.T, container *kernel.Container) {
			time.AfterFunc(time.Second/2, func() { container.SendSignal(kernel.SIGTERM) })
			time.AfterFunc(2*time.Second, container.Kill)
			if got, err := container.Exec(t.Context(), []string{"sh", "-c", script}, kernel.Stdio{}); err != nil || got != want {
				t.Errorf("%s: got %d and %v, want %d", script, got, err, want)
			}
		})
	}
}

func TestWaitForAnyJob(t *testing.T) {
	testScripts(t, "bash", []scriptTest{{`sleep 100 & (exit 4) & wait -n; echo $?`, "4\n", "", 0}})
}

func TestRunawayScriptsAreStopped(t *testing.T) {
	namesLimit := regexp.MustCompile("the simulator allows|more than 64 processes")
	for _, script := range []string{
		`x=a; while x=$x$x; do :; done`,
		`set -- a; while set -- "$@" "$@"; do :; done`,
		`x=$(seq 20000); while :; do a+=("$x"); done`,
		`x=$(seq 20000); f() { local y=$x; f; }; f`,
		`x=$(seq 20000); echo "${x//?/$x}"`,
		`x=$(seq 20000); while :; do eval "f$((i++))() { : '$x'; }"; done`,
		`x=$(seq 200000); export x; for i in {1..30}; do sleep 100 & sleep 1; done; wait`,
		`echo $(cat /dev/zero)`,
		`printf '%999999999s' a`,
		`echo {1..999}{1..999}{1..999}`,
		`echo {1..9999999999}`,
		`while :; do sleep 100 & done`,
		`f() { f; }; f`,
		`f() { f | f; }; f`,
		`x='eval "$x"'; eval "$x"`,
		`echo '. ./s' >s; . ./s`,
		`a=b b=a; echo $((a))`,
		`export X='sh -c "$X"; true'; sh -c "$X"`,
		"cat -" + strings.Repeat("n", 1000),
		strings.Repeat("( ", 50000),
		"echo " + strings.Repeat("$(", 50000),
		"true" + strings.Repeat("&& true", 5000),
		"[ " + strings.Repeat("! ", 5000) + "a ]",
		"echo " + strings.Repeat("a", 300<<10),
	} {
		inFakeTime(t, simtest.Config(), func(t *testing.T, container *kernel.Container) {
			var stderr simtest.Output
			time.AfterFunc(10*time.Minute, container.Kill)
			code, _ := container.Exec(t.Context(), []string{"bash", "-c", script}, kernel.Stdio{Err: &stderr})
			if code == 0 || !namesLimit.MatchString(stderr.String()) {
				t.Errorf("%.70s: got %d and %.200q", script, code, stderr.String())
			}
		})
	}
}

func TestNoScriptReachesTheHost(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "file"), []byte("from the host"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOST_VARIABLE", "from the host")
	script := `exec 2>/dev/null; echo $(<DIR/file) DIR/f* ~daemon $HOST_VARIABLE; [ -f DIR/file ] && echo found; echo x >DIR/new`
	testScripts(t, "bash", []scriptTest{{strings.ReplaceAll(script, "DIR", dir), dir + "/f* ~daemon\n", "", 1}})
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the script left %v", files)
	}
}

func TestNoExecEndsALoop(t *testing.T) {
	testScripts(t, "sh", []scriptTest{{`while :; do echo once; set -n; done; echo no`, "once\n", "", 0}})
}

func TestFinishedJobsKeepOnlyTheirExitCode(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const script = `(exit 7) & first=$!; export x=$(printf %500000s)
		for i in $(seq 40); do /bin/true & wait $!; done; echo ready; sleep 100; wait $first`
	inFakeTime(t, simtest.Config(), func(t *testing.T, container *kernel.Container) {
		var stdout simtest.Output
		before := heap()
		p, err := container.Start([]string{"sh", "-c", script}, kernel.Stdio{Out: &stdout})
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		if growth := heap() - before; growth > 10<<20 || stdout.String() != "ready\n" {
			t.Errorf("the script has printed %q, and takes %d MiB", stdout.String(), growth>>20)
		}
		<-p.Done()
		if p.ExitCode() != 7 {
			t.Errorf("the first job's exit code is %d, want 7", p.ExitCode())
		}
	})
}
