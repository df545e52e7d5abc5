package system_test

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// check runs each script on a clock of its own. Its output, with the standard error, must match the pattern.
func check(t *testing.T, user memfs.User, files []memfs.Entry, patterns map[string]string) {
	for script, pattern := range patterns {
		synctest.Test(t, func(t *testing.T) {
			config := simtest.Config(files...)
			config.User = user
			got := simtest.Exec(t, simtest.NewContainer(t, config), "sh", "-c", "exec 2>&1; "+script)
			if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(got.Stdout + got.Stderr) {
				t.Errorf("%s\nprinted %q, want %q", script, got.Stdout+got.Stderr, pattern)
			}
		})
	}
}

// These programs are not compared with busybox, because its build lacks them, or because they take time.
func TestPrograms(t *testing.T) {
	hosts := memfs.Entry{Path: "/etc/hosts", Mode: 0o644, Content: "127.0.0.1\tlocalhost\n10.1.2.3\tbox.web.default.svc\tbox\n"}
	check(t, memfs.Root, []memfs.Entry{hosts}, map[string]string{
		"hostname -i; hostname -f; hostname -d": `10.1.2.3\nbox.web.default.svc\nweb.default.svc\n`,
		"hostname other":                        `hostname: sethostname: Operation not permitted\n`,
		"date -s '2020-01-01 10:00' +%F":        `date: can't set date: Operation not permitted\n2020-01-01\n`,
		"printenv HOME NOPE; echo $?":           `/root\n1\n`,
		"uuidgen":                               `[-0-9a-f]{36}\n`,
		"nproc; free -m":                        `4\n.*\nMem: +8192 +0 +8192 +0 +0 +8192\n.*\n`,
		"sleep 1.5 0.5m; date +%T":              `00:00:31\n`,
		"time sleep 2":                          `real\t0m 2.00s\nuser\t0m 0.00s\nsys\t0m 0.00s\n`,
		"timeout 5 watch -n 3 echo a; true":     `(\x1b\[H\x1b\[JEvery 3.0s: echo a +2000-01-01 00:00:0[03]\n\na\n){2}(Terminated\n)?`,

		"timeout 3 sleep 9; echo $?; date +%S":                           `(Terminated\n)?143\n03\n`,
		"exec timeout 3 sh -c 'sleep 9; echo PID 1 ignores it'":          `PID 1 ignores it\n`,
		`timeout -k 2 1 sh -c 'trap "" TERM; sleep 9'; echo $?`:          `(Killed\n)?137\n`,
		"gnu-timeout 0.5 sleep 9; echo $?; gnu-timeout 1 false; echo $?": `124\n1\n`,
		"gnu-timeout --preserve-status 1 sleep 9; echo $?":               `143\n`,

		"sleep 9 & sleep 1; ps aux; true": `PID   USER     TIME  COMMAND\n    1 root      0:00 sh -c .*\n    2 root      0:00 sleep 9\n    4 root      0:00 ps aux\n`,
		"sleep 8 & sleep 9 & sleep 1; pgrep -l sle; pgrep -f 'p 9'; pgrep -xn sleep; pgrep -x sle; echo $?": `2 sleep\n3 sleep\n1\n3\n3\n1\n`,
		"sleep 9 & sleep 1; pkill -9 sleep; wait $! 2>/dev/null; echo $?; pkill sleep; echo $?":             `137\n1\n`,
		"nohup sleep 2 & sleep 1; kill -HUP $!; wait $!; echo $?":                                           `0\n`,
		"nice -n 5 echo a; nice -n -5 echo b":                                                               `a\nnice: setpriority\(-5\): Permission denied\n`,
		"stress -q -c 1 & sleep 1; top -bn1 | sed -n '2p;5p'":                                               `CPU:  2\d% usr.*\n.* R .* 2\d% stress -q -c 1\n`,

		"stress --cpu 1 --vm 2 --timeout 3s; pidof stress": `stress: info: \[2\] dispatching hogs: 1 cpu, 0 io, 2 vm, 0 hdd\n` +
			`stress: info: \[2\] successful run completed in 3s\n`,
		"stress --vm 1 --vm-bytes 1Mi": `stress: FAIL: \[\d\] unrecognized suffix: i\n`,
		"stress --io 1":                `stress --io: not simulated.*\n`,
	})
}

func TestUserWithoutAName(t *testing.T) {
	check(t, memfs.User{UID: 1000, GID: 3000, Groups: []uint32{3000, 2000}}, nil, map[string]string{
		"id; id -G": `uid=1000 gid=3000 groups=2000,3000\n3000 2000\n`,
		"whoami":    `whoami: unknown uid 1000\n`,
		"su":        `su: must be suid to work properly\n`,
	})
}

func TestImageWithoutBusybox(t *testing.T) {
	check(t, memfs.Root, nil, map[string]string{
		"rm /bin/busybox; date -d @1 +%s%3N": `1000\n`,
		"rm /bin/busybox; date -d yesterday": `the date "yesterday": not simulated.*\n`,
		"rm /bin/busybox; exec ps -ef":       `UID +PID +PPID .*\nroot           1       0  0 00:00 \?        00:00:00 ps -ef\n`,
	})
}

func TestStressTakesMemory(t *testing.T) {
	for script, wantMiB := range map[string]int64{
		"stress --vm 2 --vm-bytes 150M --vm-hang 1":                               300,
		"stress-ng --vm 2 --vm-bytes 150M":                                        150,
		"vish-stress -mem-total 150Mi -mem-alloc-size 10Mi -mem-alloc-sleep 1s":   100,
		"vish-stress -mem-total 150Mi -mem-alloc-size 10Mi -mem-alloc-sleep 10ms": 150,
	} {
		synctest.Test(t, func(t *testing.T) {
			container := simtest.NewContainer(t, simtest.Config())
			if _, err := container.Start(strings.Fields(script), kernel.Stdio{}); err != nil {
				t.Fatal(err)
			}
			time.Sleep(9500 * time.Millisecond)
			if got := container.Memory() >> 20; got != wantMiB {
				t.Errorf("%s: has %d MiB, want %d", script, got, wantMiB)
			}
		})
	}
}

func TestOnATerminal(t *testing.T) {
	for _, test := range []struct{ script, keys, want string }{
		{"tty; stty size; echo a >/dev/tty", "", "/dev/pts/0\r\n24 80\r\na\r\n"},
		{"nohup echo a; cat nohup.out", "", "nohup: appending output to nohup.out\r\na\r\n"},
		{"top >/dev/null; echo $?", "q", "0\r\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			keys, keyboard := io.Pipe()
			defer keyboard.Close()
			var screen simtest.Output
			container := simtest.NewContainer(t, simtest.Config())
			p, err := container.Start([]string{"sh", "-c", test.script}, kernel.Stdio{Terminal: kernel.NewTerminal(keys, &screen)})
			if err != nil {
				t.Fatal(err)
			}
			if test.keys != "" {
				time.Sleep(time.Second)
				_, _ = io.WriteString(keyboard, test.keys)
			}
			<-p.Done()
			if screen.String() != test.want {
				t.Errorf("%s: printed %q, want %q", test.script, screen.String(), test.want)
			}
		})
	}
}
