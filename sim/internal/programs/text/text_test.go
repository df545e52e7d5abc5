package text_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Most of what these programs do is compared with the real busybox, in package programs. This file has the rest.
//
// The tests that wait run in a synctest bubble, where sleeping takes no real time.

func TestWhatTheTestedBusyboxLacks(t *testing.T) {
	const asGNU = "rm /bin/busybox; "
	for script, want := range map[string]string{
		`printf 'a\nb\nc\n' >x; printf 'b\nd\n' >y; comm x y`:         "a\n\t\tb\nc\n\td\n",
		`printf 'a\nb\nc\n' >x; printf 'b\nd\n' >y; comm -12 x y`:     "b\n",
		`printf 'a\nb\nc\n' >x; printf 'b\nd\n' >y; comm -1 x y`:      "\tb\nd\n",
		`printf '1G\n20K\n3M\n999\n1.5K\n' | sort -h`:                 "999\n1.5K\n20K\n3M\n1G\n",
		`echo '$A ${A}x $B. $1 ${A $$A ${A:-b} $' | A=a envsubst`:     "a ax . $1 ${A $a ${A:-b} $\n",
		`echo '$A $host ${B}' | A=a B=b envsubst '${A} $B'`:           "a $host b\n",
		`awk 'BEGIN {print 2^10, 2^3^2, -2^2, 2^-1, 2**3, sqrt(16)}'`: "1024 512 -4 0.5 8 4\n",
		`awk 'BEGIN {printf "%d %.3f %s\n", 2^40, exp(1), log(0)}'`:   "1099511627776 2.718 -inf\n",
		`echo 010 | awk '{print $1 + 1}'`:                             "11\n",
		`seq 3 | paste - -`:                                           "1\t2\n3\t\n",
		`echo abc | grep -o -e a -e c`:                                "a\nc\n",
		`echo YQ== | base64 --decode 2>/dev/null || echo failed`:      "failed\n",
		asGNU + `echo YQ== | base64 --decode`:                         "a",
		asGNU + `head -c 1M /dev/zero | wc -c`:                        "1048576\n",
	} {
		if got := simtest.Run(t, script); got != (simtest.Result{Stdout: want}) {
			t.Errorf("%s\ngot %+v, want %q", script, got, want)
		}
	}
}

func TestWhatIsNotSimulatedEndsTheScript(t *testing.T) {
	for _, script := range []string{
		`echo a | xargs grep -P a`,
		`awk 'BEGIN {system("grep -P a"); print "on"}'`,
		`awk 'BEGIN {"grep -P a" | getline; print "on"}'`,
		`echo a >f; sed -i 's/\(a\)\1/b/' f`,
	} {
		got := simtest.Run(t, script+"; echo on")
		if got.Code != kernel.ExitNotSimulated || got.Stdout != "" || !strings.Contains(got.Stderr, "not simulated") {
			t.Errorf("%s\ngot %+v", script, got)
		}
	}
}

func TestFullDiskIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := simtest.Config()
		config.Files.Find("/").SetLimit(100<<10, memfs.NewPool(1<<20))
		process, _ := start(t, config, "seq 9999 >big; cat /dev/zero >/fill; sleep 9999")
		time.Sleep(time.Minute)
		for _, command := range []string{
			"cat big >f", "head -n 9999 big >f", "tail -n 9999 big >f", "seq 9999 >f", "grep . big >f", "sort -o f big",
			"tee f <big >/dev/null", "sed -i p big", "awk 1 big >f", `awk '{print >"f"}' big`,
		} {
			got := simtest.Exec(t, process.Container, "sh", "-c", command+" || echo failed; wc -l big*")
			if got.Stdout != "failed\n9999 big\n" {
				t.Errorf("%s\ngot %+v", command, got)
			}
		}
	})
}

// start starts a script, which runs until the test ends.
func start(t *testing.T, config kernel.Config, script string) (*kernel.Process, *simtest.Output) {
	var output simtest.Output
	process, err := simtest.NewContainer(t, config).Start([]string{"sh", "-c", script}, kernel.Stdio{Out: &output, Err: &output})
	if err != nil {
		t.Fatal(err)
	}
	return process, &output
}

func TestEachLineIsPassedOnAtOnce(t *testing.T) {
	for _, filter := range []string{"cat", "grep a", "sed s/x/y/", "awk '{print $1}'", "cut -c1", "tr x y", "head", "tee", "xargs -n1"} {
		synctest.Test(t, func(t *testing.T) {
			_, output := start(t, simtest.Config(), "touch log; tail -f log | "+filter+" & sleep 1; echo a >>log; wait")
			time.Sleep(2 * time.Second)
			if output.String() != "a\n" {
				t.Errorf("%s has printed %q", filter, output)
			}
		})
	}
}

func TestFollowingDevNullCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		process, _ := start(t, simtest.Config(), "tail -f /dev/null")
		time.Sleep(time.Hour)
		if used := process.Container.CPUTime(); used > 10*time.Millisecond || len(process.Container.Processes()) == 0 {
			t.Errorf("it has used %v, and the processes are %v", used, process.Container.Processes())
		}
	})
}

func TestTailOfDevZeroRunsOutOfMemory(t *testing.T) {
	for _, limit := range []int64{0, 100 << 20} {
		synctest.Test(t, func(t *testing.T) {
			config := simtest.Config()
			config.MemoryLimit = limit
			process, output := start(t, config, "tail /dev/zero")
			<-process.Done()
			if !process.Container.OutOfMemory() || process.ExitCode() != 137 || output.String() != "" {
				t.Errorf("with the limit %d, it has exited with %d and printed %q", limit, process.ExitCode(), output)
			}
		})
	}
}

func TestRunawayDataMeetsALimit(t *testing.T) {
	for _, script := range []string{
		`grep a /dev/zero`,
		`cat /dev/zero | tail`,
		`yes | sort`,
		`yes | tac`,
		`yes | grep -B 99999999 n`,
		`shuf -i 1-9000000`,
		`diff /dev/zero /dev/null`,
		`echo a | sed ':a;h;G;ba'`,
		`echo a | sed ':a;s/aa*/&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&/;ba'`,
		`awk 1 /dev/zero`,
		`awk 'BEGIN {s = "a"; while (1) s = s s}'`,
		`awk 'BEGIN {while (1) a[i++]}'`,
		`awk 'BEGIN {$1000000 = 1}'`,
		`awk 'BEGIN {s = sprintf("%99999s", ""); gsub(/ /, s, s)}'`,
	} {
		// Another process holds most of what the container may, so that the limit is reached soon.
		checkMeetsALimit(t, 15<<20+512<<10, script)
	}
}

func TestNestingAndWidthHaveLimits(t *testing.T) {
	for _, script := range []string{
		`awk 'BEGIN {printf "%2000000000d", 1}'`,
		`awk 'function f() {f()} BEGIN {f()}'`,
		`awk 'BEGIN {CONVFMT = "%s"; print 0.5 ""}'`,
		`yes '(' | head -n 9999 | tr -d '\n' | awk -f -`,
		`expr $(yes '(' | head -n 999)`,
	} {
		checkMeetsALimit(t, 0, script)
	}
}

func checkMeetsALimit(t *testing.T, alreadyHeld int64, script string) {
	synctest.Test(t, func(t *testing.T) {
		other, _ := start(t, simtest.Config(), "sleep inf")
		synctest.Wait()
		other.Hold(alreadyHeld)
		got := simtest.Exec(t, other.Container, "sh", "-c", script)
		if got.Code == 0 || !strings.Contains(got.Stderr, "killed: the simulator allows") {
			t.Errorf("%s\nhas exited with %d and printed %.200q", script, got.Code, got.Stderr)
		}
	})
}

// The bubble's clock advances only while all goroutines sleep, and the bubble ends only after all have ended. So this test
// would hang if a loop did not pay for its work, or did not end when it is killed.
func TestEndlessWorkSleepsAndCanBeKilled(t *testing.T) {
	for _, script := range []string{
		`yes >/dev/null`,
		`seq 1 0 1 >/dev/null`,
		`wc /dev/zero`,
		`sha512sum /dev/zero`,
		`od /dev/zero`,
		`cmp /dev/zero /dev/zero`,
		`yes | xargs true`,
		`echo a | sed ':a;ba'`,
		`echo a | sed 'G;s/^/\n/;s/\n$//;D'`,
		`awk 'BEGIN {for (;;);}'`,
		`awk 'BEGIN {while (1) s = sprintf("%9999s", "")}'`,
		`head -c 1m /dev/zero | grep -E '(.?){900}a'`,
	} {
		synctest.Test(t, func(t *testing.T) {
			process, output := start(t, simtest.Config(), script)
			select {
			case <-process.Done():
				t.Errorf("%s\nhas exited with %d and printed %.200q", script, process.ExitCode(), output)
			case <-time.After(time.Second / 5):
			}
		})
	}
}

func TestPagerSaysThatItDoesNotPage(t *testing.T) {
	for script, wantsNotice := range map[string]bool{"seq 3 | less": false, "seq 99 | more": true} {
		var screen simtest.Output
		stdio := kernel.Stdio{Terminal: kernel.NewTerminal(nil, &screen)}
		code, err := simtest.NewContainer(t, simtest.Config()).Exec(t.Context(), []string{"sh", "-c", script}, stdio)
		shown := screen.String()
		if code != 0 || err != nil || !strings.Contains(shown, "3") || strings.Contains(shown, "not simulated") != wantsNotice {
			t.Errorf("%s has exited with %d (%v), and shown %q", script, code, err, shown)
		}
	}
}
