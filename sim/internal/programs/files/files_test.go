package files_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// These tests cover what the comparison with busybox, in ../testdata/files.txt, cannot: other users, mounts, terminals,
// and the flags that Debian's build of busybox leaves out.

// A scriptTest is a script, with all that it must print and its exit code.
type scriptTest struct {
	script, output string
	code           int
}

const smallVolumeSize = 64 << 10

// newConfig returns a container with some files of root, and three volumes: /data, /small, and the read-only /config.
func newConfig(t *testing.T) kernel.Config {
	config := simtest.Config(
		memfs.Entry{Path: "/srv/public", Mode: 0o644, Content: "public\n"},
		memfs.Entry{Path: "/srv/secret", Mode: 0o600, Content: "secret\n"},
		memfs.Entry{Path: "/srv/closed", Mode: fs.ModeDir | 0o700},
		memfs.Entry{Path: "/big", Mode: 0o644, Content: strings.Repeat("x", 2*smallVolumeSize)},
	)
	data, small := memfs.NewDir(), memfs.NewDir()
	data.SetLimit(1<<20, memfs.NewPool(1<<20))
	small.SetLimit(smallVolumeSize, memfs.NewPool(1<<20))
	small.MarkInMemory()
	config.Files.Mount("/data", data, false)
	config.Files.Mount("/small", small, false)
	config.Files.Mount("/config", memfs.NewLayer([]memfs.Entry{{Path: "/key", Mode: 0o644, Content: "value\n"}}).NewRoot(), true)
	t.Cleanup(config.Files.Close)
	return config
}

func runScripts(t *testing.T, user memfs.User, tests []scriptTest) {
	t.Helper()
	for _, test := range tests {
		config := newConfig(t)
		config.User = user
		got := simtest.Exec(t, simtest.NewContainer(t, config), "sh", "-c", "exec 2>&1; "+test.script)
		if output := got.Stdout + got.Stderr; output != test.output || got.Code != test.code {
			t.Errorf("%s\ngot  %q and exit code %d\nwant %q and exit code %d", test.script, output, got.Code, test.output, test.code)
		}
	}
}

func TestAnotherUser(t *testing.T) {
	runScripts(t, memfs.User{UID: 1000, GID: 3000, Groups: []uint32{2000}}, []scriptTest{
		{"touch f; stat -c %u:%g f; chgrp 2000 f; stat -c %g f", "1000:3000\n2000\n", 0},
		{"touch /srv/f", "touch: /srv/f: Permission denied\n", 1},
		{"touch /srv/public", "touch: /srv/public: Permission denied\n", 1},
		{"touch -d 2020-01-02 /srv/public", "touch: /srv/public: Operation not permitted\n", 1},
		{"mkdir -p /srv/a/b", "mkdir: can't create directory '/srv/a/': Permission denied\n", 1},
		{"ls /srv/closed", "ls: can't open '/srv/closed': Permission denied\n", 1},
		{"rm -f /srv/public", "rm: can't remove '/srv/public': Permission denied\n", 1},
		{"cp /srv/secret .; ls", "cp: can't open '/srv/secret': Permission denied\n", 0},
		{"cp /srv/public /srv/copy", "cp: can't create '/srv/copy': Permission denied\n", 1},
		{"cp -p /srv/public f", "cp: can't preserve ownership of 'f': Operation not permitted\n", 0},
		{"echo a >f; chmod 400 f; cp /srv/public f; cp -f /srv/public f; cat f", "cp: can't create 'f': Permission denied\npublic\n", 0},
		{"mkdir d; touch d/f; chmod 555 d; cp -r d e; ls e; stat -c %a e", "f\n555\n", 0},
		{"mv /srv/public /srv/other", "mv: can't rename '/srv/public': Permission denied\n", 1},
		{"chmod 777 /srv/public", "chmod: /srv/public: Operation not permitted\n", 1},
		{"touch f; chown 0 f", "chown: f: Operation not permitted\n", 1},
		{"find /srv -name public", "find: /srv/closed: Permission denied\n/srv/public\n", 1},
		{"du -s /srv >/dev/null", "du: can't open '/srv/closed': Permission denied\n", 1},
		{"tar c -C /srv public | tar x; stat -c %u public", "1000\n", 0},
		{"tar cf a /srv/secret 2>/dev/null", "", 1},
		{"touch f; tar c f | tar x -C /srv", "tar: can't open 'f': Permission denied\n", 1},
		{"gzip /srv/public", "gzip: can't open '/srv/public.gz': Permission denied\n", 1},
	})
}

func TestReadOnlyMount(t *testing.T) {
	const reason = ": Read-only file system\n"
	runScripts(t, memfs.Root, []scriptTest{
		{"touch /config/f", "touch: /config/f" + reason, 1},
		{"touch /config/key", "touch: /config/key" + reason, 1},
		{"mkdir /config/d", "mkdir: can't create directory '/config/d'" + reason, 1},
		{"mkdir -p /config", "", 0},
		{"rm -f /config/key", "rm: can't remove '/config/key'" + reason, 1},
		{"cp -f /big /config/key", "cp: can't create '/config/key'" + reason, 1},
		{"mv /config/key .; cat key /config/key", "mv: can't remove '/config/key'" + reason + "value\nvalue\n", 0},
		{"chmod +x /config/key", "chmod: /config/key" + reason, 1},
		{"chown 1 /config/key", "chown: /config/key" + reason, 1},
		{"ln -s a /config/l", "ln: /config/l" + reason, 1},
		{"dd if=/big of=/config/f", "dd: can't open '/config/f'" + reason, 1},
		{"find /config -type f -delete", "find: /config/key" + reason, 1},
		{"mktemp -p /config", "mktemp: /config/tmp.XXXXXX" + reason, 1},
	})
}

func TestFullVolume(t *testing.T) {
	const reason = ": No space left on device\n"
	runScripts(t, memfs.Root, []scriptTest{
		{"cp /big /small", "cp: write error" + reason, 1},
		{"install /big /small", "install: write error" + reason, 1},
		{"mv /big /small || wc -c </big", "mv: write error" + reason + "131072\n", 0},
		{"mkdir d; cp /big /srv/public d; mv d /small 2>/dev/null || ls d", "big\npublic\n", 0},
		{"dd if=/dev/zero of=/small/f bs=1M count=2", "dd: error writing '/small/f'" + reason + "1+0 records in\n0+0 records out\n", 1},
		{"fallocate -l 1M /small/f", "fallocate: fallocate '/small/f'" + reason, 1},
		{"truncate -s 1M /small/f", "truncate: /small/f: truncate" + reason, 1},
		{"tar cf /small/a -C / big", "tar: write error" + reason, 1},
		{"tar c -C / big | tar x -C /small", "tar: write error" + reason, 1},
		{"fallocate -l 64k /small/f; tar czf /small/a -C / big", "tar: write error" + reason, 1},
		{"fallocate -l 64k /small/f; gzip /small/f || ls /small", "gzip: write error" + reason + "f\n", 0},
		{"gzip </big >/small/f.gz; gunzip /small/f.gz || ls /small", "gunzip: write error" + reason + "f.gz\n", 0},
		{"fallocate -l 64k /small/f; ls / >/small/list", "ls: write error" + reason, 1},
	})
}

func TestMounts(t *testing.T) {
	runScripts(t, memfs.Root, []scriptTest{
		{"mkdir d; echo a >d/f; chown 5 d/f; ln -s f d/l; mv d /data; ls; cat /data/d/l; stat -c %u /data/d/f", "a\n5\n", 0},
		{"echo a >f; echo b >/data/f; mv f /data; cat /data/f", "a\n", 0},
		{"touch d; mkdir /data/d; mv d /data; ls", "mv: can't overwrite directory with non-directory\nd\n", 0},
		{"ln /big /data/big", "ln: /data/big: Invalid cross-device link\n", 1},
		{"touch /data/f; rm -r /data; ls /data", "rm: can't remove '/data': Device or resource busy\n", 0},
		{"touch /data/f /srv/f; find / -xdev -name f", "/srv/f\n", 0},
		{"fallocate -l 16k /small/f; df -h /small | tail -n 1", "tmpfs                    64.0K     16.0K     48.0K  25% /small\n", 0},
		{"df | grep -c -e ' /$' -e /data -e /small", "3\n", 0},
		{"mount | grep /config", "/dev/sda1 on /config type ext4 (ro,relatime)\n", 0},
		{"mountpoint /data; mountpoint -q /data && mountpoint /srv", "/data is a mountpoint\n/srv is not a mountpoint\n", 1},
		{"mkdir -p d/e; cp /big d/e; du -h d", "132.0K\td/e\n136.0K\td\n", 0},
	})
}

func TestWhatDebiansBusyboxLacks(t *testing.T) {
	runScripts(t, memfs.Root, []scriptTest{
		{"mkdir -p d/e; touch d/a.log d/e/b.log d/c; find d -name '*.log' -delete; find d", "d\nd/c\nd/e\n", 0},
		{"mkdir -p d/e; touch d/e/f; find . -delete; ls", "", 0},
		{"mkdir -p d/e; touch d/a.log d/e/b.log d/c; tar c --exclude '*.log' d | tar t", "d/\nd/c\nd/e/\n", 0},
		{"mkdir -p d/e; touch d/e/f d/c; tar c --exclude=e d | tar t; tar c d | tar t --exclude d/e/", "d/\nd/c\nd/\nd/c\n", 0},
		{"touch f; tar czf a f; tar tf a", "f\n", 0},
		{"install /srv/public f; install -D -m 640 -o 5 -g nogroup f a/b; stat -c '%a %u:%g' f a/b", "755 0:0\n640 5:65534\n", 0},
		{"install -d -m 700 a/b; stat -c %a a a/b", "755\n700\n", 0},
	})
}

func TestEndlessTreesEnd(t *testing.T) {
	runScripts(t, memfs.Root, []scriptTest{
		{"ln -s . l; find -L . >/dev/null 2>&1", "", 1},
		{"ln -s . l; ls -RL >/dev/null 2>&1", "", 1},
		{"mkdir d; ln -s . d/l; cp -rL d e 2>/dev/null", "", 1},
		{"ln -s . l; tar ch . >/dev/null 2>&1", "", 1},
	})
}

func TestFindStopsAtWhatIsNotSimulated(t *testing.T) {
	got := simtest.Run(t, `touch a b; find . -type f ! -exec ls -X {} \; -delete || ls`)
	if got.Stdout != "a\nb\n" || strings.Count(got.Stderr, "not simulated") != 1 {
		t.Errorf("got %+v, want one message, and both files", got)
	}
}

func TestLargeBlockExceedsMemoryLimit(t *testing.T) {
	for input, want := range map[string]bool{"/dev/zero": true, "/etc/hosts": false} {
		config := simtest.Config()
		config.MemoryLimit = 64 << 20
		container := simtest.NewContainer(t, config)
		simtest.Exec(t, container, "dd", "if="+input, "of=/dev/null", "bs=100M", "count=1")
		if got := container.OutOfMemory(); got != want {
			t.Errorf("with the input %s, OutOfMemory() = %v, want %v", input, got, want)
		}
	}
}

func TestColumnsOnTerminal(t *testing.T) {
	var screen simtest.Output
	stdio := kernel.Stdio{Terminal: kernel.NewTerminal(nil, &screen)}
	if _, err := simtest.NewContainer(t, newConfig(t)).Exec(t.Context(), []string{"ls", "/srv"}, stdio); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.TrimSpace(screen.String()), "closed  public  secret"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTwoPipesAreNotTheSameFile(t *testing.T) {
	if got, want := simtest.Run(t, "echo hi | cp /dev/stdin /dev/stdout"), (simtest.Result{Stdout: "hi\n"}); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}
