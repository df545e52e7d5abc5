package memfs_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(v memfs.View, name string, flags int) error {
	file, err := v.OpenFile(name, flags, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

func appendTo(v memfs.View, name, content string) error {
	file, err := v.OpenFile(name, memfs.WriteOnly|memfs.Create|memfs.Append, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.WriteString(file, content)
	return err
}

// read returns a file's content, or else the error's text.
func read(v memfs.View, name string) string {
	file, err := v.OpenFile(name, memfs.ReadOnly, 0)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	content, _ := io.ReadAll(file)
	return string(content)
}

func testImage() *memfs.Layer {
	return memfs.NewLayer([]memfs.Entry{
		{Path: "/bin/sh", Mode: 0o755, Content: "program"},
		{Path: "/dev/null", Mode: fs.ModeDevice | fs.ModeCharDevice | 0o666},
		{Path: "/etc/motd", Mode: 0o644, Content: "hello"},
		{Path: "/etc/shadow", Mode: 0o640, GID: 42, Content: "secret"},
		{Path: "/root", Mode: fs.ModeDir | 0o700},
		{Path: "/root/open/note", Mode: 0o644, Content: "note"},
		{Path: "/shared", Mode: fs.ModeDir | fs.ModeSetgid | 0o777, GID: 2000},
		{Path: "/tmp", Mode: fs.ModeDir | fs.ModeSticky | 0o777},
		{Path: "/tmp/alice", Mode: 0o666, UID: 1000, GID: 1000},
		{Path: "/tmp/inverse", Mode: 0o066, UID: 1000, GID: 1000},
		{Path: "/var/run", Mode: fs.ModeSymlink, Content: "/run"},
	})
}

// newContainer returns root's view of the test image, with one volume at /data, and read-only at /var/run/data.
func newContainer(t *testing.T) memfs.View {
	tree := memfs.NewTree(testImage().NewRoot())
	t.Cleanup(tree.Close)
	volume := memfs.NewDir()
	volume.Retain()
	tree.Mount("/data", volume, false)
	tree.Mount("/var/run/data", volume, true)
	tree.Mount("/etc/hosts", memfs.NewFile("hosts"), false)
	tree.Mount("/proc", memfs.NewGeneratedDir(func() []memfs.Entry {
		return []memfs.Entry{{Path: "1/comm", Mode: 0o444, Content: fmt.Sprint(tree.Find("/etc/hosts").Stat().Size)}}
	}), false)
	v := memfs.View{Tree: tree, User: memfs.Root, Dir: "/", Umask: 0o022}
	must(t, appendTo(v, "/data/file", "data"))
	return v
}

func TestErrors(t *testing.T) {
	type view = memfs.View
	root, powerless := memfs.Root, memfs.User{}
	alice, bob := memfs.User{UID: 1000, GID: 1000, Groups: []uint32{42}}, memfs.User{UID: 1001, GID: 1001}
	const overwrite = memfs.WriteOnly | memfs.Create | memfs.Truncate
	for name, test := range map[string]struct {
		user memfs.User
		call func(view) error
		want error
	}{
		"read as another user":   {bob, func(v view) error { return open(v, "/etc/shadow", memfs.ReadOnly) }, memfs.ErrPermission},
		"read through a group":   {alice, func(v view) error { return open(v, "/etc/shadow", memfs.ReadOnly) }, nil},
		"only the owner's digit": {alice, func(v view) error { return open(v, "/tmp/inverse", memfs.ReadOnly) }, memfs.ErrPermission},
		"create in root's dir":   {bob, func(v view) error { return open(v, "/etc/new", overwrite) }, memfs.ErrPermission},
		"search a closed dir":    {bob, func(v view) error { return v.Access("/root/open/note", 0) }, memfs.ErrPermission},
		"start in a closed dir":  {bob, func(v view) error { v.Dir = "/root/open"; return v.Access("note", 0) }, nil},
		"root executes a text":   {root, func(v view) error { return v.Access("/etc/motd", memfs.MayExecute) }, memfs.ErrPermission},
		"root deletes in /tmp":   {root, func(v view) error { return v.Unlink("/tmp/alice") }, nil},
		"owner deletes in /tmp":  {alice, func(v view) error { return v.Unlink("/tmp/alice") }, nil},
		"other deletes in /tmp":  {bob, func(v view) error { return v.Unlink("/tmp/alice") }, memfs.ErrNotPermitted},
		"other renames in /tmp":  {bob, func(v view) error { return v.Rename("/tmp/alice", "/tmp/b") }, memfs.ErrNotPermitted},
		"chmod by another user":  {bob, func(v view) error { return v.Chmod("/tmp/alice", 0) }, memfs.ErrNotPermitted},
		"chown by the owner":     {alice, func(v view) error { return v.Chown("/tmp/alice", 1001, -1) }, memfs.ErrNotPermitted},
		"chgrp to an own group":  {alice, func(v view) error { return v.Chown("/tmp/alice", -1, 42) }, nil},
		"chgrp to another group": {alice, func(v view) error { return v.Chown("/tmp/alice", -1, 43) }, memfs.ErrNotPermitted},
		"chown without CHOWN":    {powerless, func(v view) error { return v.Chown("/etc/motd", 1, -1) }, memfs.ErrNotPermitted},
		"touch a writable file":  {bob, func(v view) error { return v.SetModTime("/tmp/alice", time.Now()) }, nil},
		"backdate that file":     {bob, func(v view) error { return v.SetModTime("/tmp/alice", time.Unix(1, 0)) }, memfs.ErrNotPermitted},
		"link to root's file":    {bob, func(v view) error { return v.Link("/etc/motd", "/tmp/x") }, memfs.ErrNotPermitted},

		"write read-only":        {root, func(v view) error { return open(v, "/run/data/file", overwrite) }, memfs.ErrReadOnly},
		"create read-only":       {bob, func(v view) error { return open(v, "/var/run/data/new", overwrite) }, memfs.ErrReadOnly},
		"chmod read-only":        {root, func(v view) error { return v.Chmod("/run/data/file", 0) }, memfs.ErrReadOnly},
		"delete read-only":       {root, func(v view) error { return v.Unlink("/run/data/file") }, memfs.ErrReadOnly},
		"mkdir -p read-only":     {root, func(v view) error { return v.MkdirAll("/run/data", 0o777) }, nil},
		"mkdir -p over a file":   {root, func(v view) error { return v.MkdirAll("/etc/motd", 0o777) }, memfs.ErrExist},
		"write a generated file": {root, func(v view) error { return appendTo(v, "/proc/1/comm", "x") }, memfs.ErrReadOnly},
		"rename across mounts":   {root, func(v view) error { return v.Rename("/data/file", "/tmp/x") }, memfs.ErrCrossDevice},
		"link across mounts":     {root, func(v view) error { return v.Link("/run/data/file", "/data/x") }, memfs.ErrCrossDevice},
		"delete a mounted file":  {root, func(v view) error { return v.Unlink("/etc/hosts") }, memfs.ErrBusy},
		"replace a mounted file": {root, func(v view) error { return v.Rename("/etc/motd", "/etc/hosts") }, memfs.ErrBusy},
		"delete a mount point":   {root, func(v view) error { return v.Rmdir("/data") }, memfs.ErrBusy},
		"delete an image's dir":  {root, func(v view) error { return v.Rmdir("/bin") }, memfs.ErrNotEmpty},
		"open a device":          {root, func(v view) error { return open(v, "/dev/null", memfs.ReadOnly) }, memfs.ErrNoDevice},
		"long name":              {root, func(v view) error { return v.Mkdir(strings.Repeat("x", 256), 0o777) }, memfs.ErrNameTooLong},
		"deep directory":         {root, func(v view) error { return v.MkdirAll(strings.Repeat("x/", 200), 0o777) }, memfs.ErrNameTooLong},
		"deep by a rename": {root, func(v view) error {
			deep := strings.Repeat("/x", 100)
			return errors.Join(v.MkdirAll("/a"+deep, 0o777), v.MkdirAll("/b"+deep, 0o777), v.Rename("/a", "/b"+deep+"/a"))
		}, memfs.ErrNameTooLong},

		"beneath, inside":   {root, func(v view) error { return v.Beneath("/root").Access("open/../open/note", 0) }, nil},
		"beneath, ..":       {root, func(v view) error { return v.Beneath("/root").Access("open/../..", 0) }, memfs.ErrCrossDevice},
		"beneath, absolute": {root, func(v view) error { return v.Beneath("/var").Access("run", 0) }, memfs.ErrCrossDevice},
	} {
		v := newContainer(t)
		v.User = test.user
		if err := test.call(v); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestPathsLeadThroughMounts(t *testing.T) {
	v := newContainer(t)
	must(t, v.Symlink("../etc/hosts", "/data/up"))
	must(t, v.Symlink("/var/run/data", "/data/absolute"))
	for name, want := range map[string]string{
		"/data/up":                       "hosts",
		"/run/data/up":                   "No such file or directory", // there is no /run/etc
		"/data/absolute/file":            "data",
		"/data/absolute/../../etc/motd":  "hello",
		"/../../data/./file":             "data",
		"/data/file/.":                   "Not a directory",
		"/proc/1/../../proc/1/../1/comm": "5",
	} {
		if got := read(v, name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	must(t, v.Rename("/run", "/moved"))
	if mount, err := v.MountOf("/moved/data/file"); err != nil || mount.Path != "/moved/data" || !mount.ReadOnly {
		t.Errorf("the mount has not moved with its parent: %+v, %v", mount, err)
	}
}

func TestOwnersAndModesOfNewFiles(t *testing.T) {
	v := newContainer(t)
	v.User, v.Umask = memfs.User{UID: 1000, GID: 3000}, 0o027
	must(t, errors.Join(appendTo(v, "/tmp/file", ""), v.Mkdir("/shared/dir", 0o777), appendTo(v, "/shared/dir/file", "abc")))
	for name, want := range map[string]string{
		"/tmp/file":        "-rw-r----- 1 1000:3000 0",
		"/shared":          "dgrwxrwxrwx 3 0:2000 4096",
		"/shared/dir":      "dgrwxr-x--- 2 1000:2000 4096",
		"/shared/dir/file": "-rw-r----- 1 1000:2000 3",
		"/run":             "drwxr-xr-x 3 0:0 4096", // the parent of a mount
		"/var/run":         "Lrwxrwxrwx 1 0:0 4",
	} {
		info, err := v.Lstat(name)
		if got := fmt.Sprintf("%v %d %d:%d %d", info.Mode, info.Links, info.UID, info.GID, info.Size); got != want {
			t.Errorf("%s: got %s and %v, want %s", name, got, err, want)
		}
	}
}

func TestContainersDoNotChangeTheirImage(t *testing.T) {
	image, pool := testImage(), memfs.NewPool(1<<20)
	root := image.NewRoot()
	root.SetLimit(1<<20, pool)
	v := memfs.View{Tree: memfs.NewTree(root), User: memfs.Root}
	reader, err := v.OpenFile("/etc/motd", memfs.ReadOnly, 0)
	must(t, err)
	if used := pool.Used(); used != 0 {
		t.Errorf("reading has taken %d bytes", used)
	}
	must(t, errors.Join(appendTo(v, "/etc/motd", "!"), v.Unlink("/etc/shadow"), v.Rename("/etc", "/old"), v.Mkdir("/etc", 0o755),
		v.Link("/bin/sh", "/bin/ash"), v.Chmod("/bin/ash", 0)))
	content, _ := io.ReadAll(reader)
	old, _ := v.ReadDir("/old")
	fresh, _ := v.ReadDir("/etc")
	if string(content) != "hello!" || !slices.Equal(old, []string{"motd"}) || len(fresh) > 0 || root.Usage() != 6 {
		t.Errorf("got %q, %v, %v and a usage of %d", content, old, fresh, root.Usage())
	}

	other := memfs.View{Tree: memfs.NewTree(image.NewRoot()), User: memfs.Root}
	if got := read(other, "/etc/motd") + read(other, "/etc/shadow"); got != "hellosecret" || other.Access("/bin/sh", memfs.MayExecute) != nil {
		t.Errorf("another container sees the changes: %q", got)
	}
	must(t, reader.Close())
	v.Tree.Close()
	if used := pool.Used(); used != 0 {
		t.Errorf("%d bytes are still in use", used)
	}
}

func TestAContainerTakesLittleMemory(t *testing.T) {
	var entries []memfs.Entry
	for i := range 450 {
		entries = append(entries, memfs.Entry{Path: fmt.Sprint("/bin/", i), Mode: 0o755, Content: "program"})
	}
	image := memfs.NewLayer(entries)
	heapSize := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	views, before := make([]memfs.View, 100), heapSize()
	for i := range views {
		views[i] = memfs.View{Tree: memfs.NewTree(image.NewRoot()), User: memfs.Root}
		for _, e := range entries {
			_, err := views[i].Lstat(e.Path)
			must(t, err)
		}
		must(t, open(views[i], "/bin/7", memfs.ReadOnly))
	}
	if each := (heapSize() - before) / int64(len(views)); each > 4<<10 {
		t.Errorf("a container takes %d bytes", each)
	}
	runtime.KeepAlive(views)
	runtime.KeepAlive(entries)
}

func TestSizeLimit(t *testing.T) {
	root := testImage().NewRoot()
	root.SetLimit(10, memfs.NewPool(1<<30))
	v := memfs.View{Tree: memfs.NewTree(root), User: memfs.Root}
	expectNoSpace := func(action string, err error) {
		t.Helper()
		if !errors.Is(err, memfs.ErrNoSpace) {
			t.Errorf("%s: got %v", action, err)
		}
	}
	file, err := v.OpenFile("/file", memfs.ReadWrite|memfs.Create, 0o666)
	must(t, err)
	expectNoSpace("huge truncate", file.Truncate(1<<62))
	_, _ = file.Seek(1<<63-1, io.SeekStart)
	_, err = io.WriteString(file, "x")
	expectNoSpace("write after a huge seek", err)
	expectNoSpace("long write", appendTo(v, "/file", "0123456789abc"))
	expectNoSpace("copy of an image's file", appendTo(v, "/etc/motd", "!"))
	expectNoSpace("symbolic link", v.Symlink("target", "/link"))

	_, _ = file.Seek(2, io.SeekStart)
	_, err = io.WriteString(file, "--")
	if got := read(v, "/file"); got != "01--456789" {
		t.Errorf("overwriting in a full volume gave %q and %v", got, err)
	}
	must(t, v.Unlink("/file"))
	expectNoSpace("write while a deleted file is open", appendTo(v, "/other", "x"))
	must(t, file.Close())
	must(t, appendTo(v, "/other", "x"))

	err = nil
	for i := 0; err == nil && i <= memfs.MaxFiles; i++ {
		err = v.Link("/other", fmt.Sprint("/link", i))
	}
	expectNoSpace("many hard links", err)
}
