package memfs_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// TestSameAsLinux makes random system calls both in a View and in a temporary directory, and compares their results.
// Root passes nearly every check of permissions, so the test finds more when another user runs it.
func TestSameAsLinux(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			view := mirroredWorkingDir(t)
			var history []string
			for range 1000 {
				call := randomCall(random)
				got, want := call.simulated(view), call.onLinux()
				if want == "ok" {
					history = append(history, call.name)
				}
				if got != want {
					t.Fatalf("%s: got %q, want %q, after:\n%s", call.name, got, want, strings.Join(history, "\n"))
				}
			}
		})
	}
}

// mirroredWorkingDir changes to an empty directory, and returns a view of the same.
//
// A random path climbs at most 3 levels, and one more for each of at most 40 symbolic links. The directory is deeper than
// that, so no call can leave the temporary directory.
func mirroredWorkingDir(t *testing.T) memfs.View {
	top, dir := t.TempDir(), strings.Repeat("/x", 50)
	must(t, os.Chmod(top, 0o700))
	must(t, os.MkdirAll(top+dir, 0o755))
	t.Cleanup(func() { // so that the directory can be removed
		_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() {
				return os.Chmod(name, 0o700)
			}
			return nil
		})
	})
	t.Chdir(top + dir)

	user := memfs.User{UID: uint32(os.Getuid()), GID: uint32(os.Getgid())}
	if user.UID == 0 {
		user.Capabilities = memfs.DefaultCapabilities
	}
	root := memfs.NewLayer([]memfs.Entry{{Mode: fs.ModeDir | 0o777}}).NewRoot()
	view := memfs.View{Tree: memfs.NewTree(root), User: user, Dir: dir, Umask: 0o022}
	must(t, view.MkdirAll(dir, 0o755))
	return view
}

// A call is one system call, in both file systems. Each function describes its result.
type call struct {
	name      string
	simulated func(memfs.View) string
	onLinux   func() string
}

// outcome returns "ok", or an error's text without its path.
func outcome(err error) string {
	if errno, isErrno := errors.AsType[syscall.Errno](err); isErrno {
		return errno.Error()
	}
	if err != nil {
		return strings.ToLower(err.Error())
	}
	return "ok"
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomPath(random *rand.Rand) string {
	var elements []string
	for range pick(random, 1, 1, 1, 2, 2, 3) {
		elements = append(elements, pick(random, "a", "a", "a", "b", "b", "b", "c", "c", "c", ".", ".."))
	}
	return strings.Join(elements, "/") + pick(random, "", "", "", "", "", "", "", "/")
}

func randomCall(random *rand.Rand) call {
	a, b := randomPath(random), randomPath(random)
	target := pick(random, "a", "b", "c", "a/b", "b/c", "../a", "..", ".", "c/")
	mode := pick[fs.FileMode](random, 0o777, 0o755, 0o755, 0o755, 0o755, 0o644, 0o555, 0o311, 0, 0o755|fs.ModeSetgid, 0o777|fs.ModeSticky)
	if strings.HasSuffix(strings.TrimSuffix(a, "/"), ".") { // in a locked working directory, all later calls would fail
		mode |= 0o700
	}
	wanted := fs.FileMode(random.IntN(8))
	simple := func(name string, simulated func(memfs.View) error, onLinux func() error) call {
		return call{name, func(v memfs.View) string { return outcome(simulated(v)) }, func() string { return outcome(onLinux()) }}
	}
	from, to := a, b
	if strings.Contains(strings.TrimSuffix(a, "/")+strings.TrimSuffix(b, "/"), "/") {
		// Versions of Linux disagree on whether a wrong final slash or a move into itself is found first.
		from, to = strings.TrimSuffix(a, "/"), strings.TrimSuffix(b, "/")
	}
	return pick(random, openCall(random, a), openCall(random, a), statCall(a, true), statCall(a, false), listCall(a),
		simple(fmt.Sprint("chmod ", a, " ", mode), func(v memfs.View) error { return v.Chmod(a, mode) },
			func() error { return os.Chmod(a, mode) }),
		simple("mkdir "+a, func(v memfs.View) error { return v.Mkdir(a, 0o777) }, func() error { return syscall.Mkdir(a, 0o777) }),
		simple("rmdir "+a, func(v memfs.View) error { return v.Rmdir(a) }, func() error { return syscall.Rmdir(a) }),
		simple("unlink "+a, func(v memfs.View) error { return v.Unlink(a) }, func() error { return syscall.Unlink(a) }),
		simple("rename "+from+" "+to, func(v memfs.View) error { return v.Rename(from, to) },
			func() error { return syscall.Rename(from, to) }),
		simple("link "+a+" "+b, func(v memfs.View) error { return v.Link(a, b) }, func() error { return syscall.Link(a, b) }),
		simple("symlink "+target+" "+a, func(v memfs.View) error { return v.Symlink(target, a) },
			func() error { return syscall.Symlink(target, a) }),
		simple("touch "+a, func(v memfs.View) error { return v.SetModTime(a, longAgo) },
			func() error { return os.Chtimes(a, longAgo, longAgo) }),
		simple(fmt.Sprint("access ", a, " ", wanted), func(v memfs.View) error { return v.Access(a, wanted) },
			func() error { return syscall.Access(a, uint32(wanted)) }),
	)
}

var longAgo = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)

// describe leaves out the size and the links of a directory, which depend on the kind of file system.
func describe(info memfs.Info) string {
	if info.IsDir() {
		info.Size, info.Links = 0, 0
	}
	return fmt.Sprint(info.Mode, info.Size, info.Links, info.ModTime.Equal(longAgo))
}

func statCall(name string, follow bool) call {
	simulated, onLinux := memfs.View.Lstat, os.Lstat
	if follow {
		simulated, onLinux = memfs.View.Stat, os.Stat
	}
	return call{fmt.Sprint("stat ", name, " ", follow), func(v memfs.View) string {
		info, err := simulated(v, name)
		if err != nil {
			return outcome(err)
		}
		return describe(info)
	}, func() string {
		info, err := onLinux(name)
		if err != nil {
			return outcome(err)
		}
		links := fmt.Sprint(info.Sys().(*syscall.Stat_t).Nlink) // its type depends on the processor
		described := memfs.Info{Mode: info.Mode(), Size: info.Size(), ModTime: info.ModTime()}
		_, _ = fmt.Sscan(links, &described.Links)
		return describe(described)
	}}
}

func listCall(name string) call {
	return call{"list " + name, func(v memfs.View) string {
		names, err := v.ReadDir(name)
		return fmt.Sprint(names, outcome(err))
	}, func() string {
		entries, err := os.ReadDir(name)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return fmt.Sprint(names, outcome(err))
	}}
}

// openCall opens a file, writes to it at some position, may truncate it, and reads it.
func openCall(random *rand.Rand, name string) call {
	type flag struct{ simulated, onLinux int }
	flags := pick(random, flag{}, flag{memfs.WriteOnly, os.O_WRONLY}, flag{memfs.ReadWrite, os.O_RDWR})
	for _, f := range []flag{
		{memfs.Create, os.O_CREATE}, {memfs.Create | memfs.Exclusive, os.O_CREATE | os.O_EXCL},
		{memfs.Truncate, os.O_TRUNC}, {memfs.Append, os.O_APPEND},
	} {
		if random.IntN(3) == 0 {
			flags = flag{flags.simulated | f.simulated, flags.onLinux | f.onLinux}
		}
	}
	offset, size, data := random.Int64N(12), random.Int64N(40), fmt.Sprint(random.IntN(10000))
	use := func(file interface {
		io.ReadWriteSeeker
		io.Closer
		Truncate(int64) error
	}, err error,
	) string {
		if err != nil {
			return outcome(err)
		}
		defer file.Close()
		_, _ = file.Seek(offset, io.SeekStart)
		_, writeErr := io.WriteString(file, data)
		var truncateErr error
		if size < 12 {
			truncateErr = file.Truncate(size)
		}
		_, _ = file.Seek(0, io.SeekStart)
		content, readErr := io.ReadAll(file)
		return fmt.Sprintf("%q, %s, %s, %s", content, outcome(writeErr), outcome(truncateErr), outcome(readErr))
	}
	return call{
		fmt.Sprintf("open %s %#o", name, flags.onLinux),
		func(v memfs.View) string { return use(v.OpenFile(name, flags.simulated, 0o666)) },
		func() string { return use(os.OpenFile(name, flags.onLinux, 0o666)) },
	}
}
