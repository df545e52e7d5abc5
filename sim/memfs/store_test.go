package memfs_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A testLog is a log in memory, which several testStores share.
type testLog struct {
	lines         []string
	rewrites      int
	shouldCompact bool
	isFull        bool
}

type testStore struct {
	log            *testLog
	read, rewrites int
}

func (s *testStore) Lock(reset func(), apply func(memfs.Change) error) error {
	if s.rewrites != s.log.rewrites {
		s.read, s.rewrites = 0, s.log.rewrites
		reset()
	}
	for ; s.read < len(s.log.lines); s.read++ {
		var change memfs.Change
		if err := json.Unmarshal([]byte(s.log.lines[s.read]), &change); err != nil {
			return err
		}
		if err := apply(change); err != nil {
			return err
		}
	}
	return nil
}

func (s *testStore) Unlock() {}

func (s *testStore) Append(change memfs.Change) error {
	if s.log.isFull {
		return memfs.ErrNoSpace
	}
	line, err := json.Marshal(change)
	s.log.lines = append(s.log.lines, string(line))
	s.read++
	return err
}

func (s *testStore) Compact(_ int64, changes iter.Seq[memfs.Change]) {
	if !s.log.shouldCompact || s.log.isFull {
		return
	}
	s.log.lines, s.read = nil, 0
	s.log.rewrites++
	s.rewrites++
	for change := range changes {
		_ = s.Append(change)
	}
}

// mountLog returns the view of a node that has just mounted a persistent volume.
func mountLog(t *testing.T, log *testLog, pool *memfs.Pool) memfs.View {
	root := memfs.NewPersistentDir(&testStore{log: log})
	root.SetLimit(1<<20, pool)
	must(t, root.Load())
	return memfs.View{Tree: memfs.NewTree(root), User: memfs.Root, Dir: "/"}
}

// dump describes everything about the files under a path.
func dump(v memfs.View, name string) string {
	info, _ := v.Lstat(name)
	info.Device = 0
	text := fmt.Sprintln(name, info)
	if target, err := v.Readlink(name); err == nil {
		return text + target + "\n"
	}
	names, _ := v.ReadDir(name)
	for _, child := range names {
		text += dump(v, path.Join(name, child))
	}
	return text + read(v, name) + "\n"
}

func changeAtRandom(random *rand.Rand, v memfs.View) error {
	names := []string{"a", "b", "c", "a/a", "a/b", "b/a", "a/a/a", "."}
	a, b, number := names[random.IntN(len(names))], names[random.IntN(len(names))], random.Int64N(20)
	overwrite := func() error {
		file, err := v.OpenFile(a, memfs.WriteOnly, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		_, _ = file.Seek(number/2, io.SeekStart)
		_, err = io.WriteString(file, b)
		return errors.Join(err, file.Truncate(number))
	}
	changes := []func() error{
		overwrite,
		func() error { return appendTo(v, a, b) },
		func() error { return v.Mkdir(a, 0o750) },
		func() error { return v.Rmdir(a) },
		func() error { return v.Unlink(a) },
		func() error { return v.Rename(a, b) },
		func() error { return v.Link(a, b) },
		func() error { return v.Symlink(a, b) },
		func() error { return v.Chmod(a, fs.FileMode(number)|fs.ModeSetgid) },
		func() error { return v.Lchown(a, number, number+1) },
		func() error { return v.SetModTime(a, time.Unix(number, 0)) },
	}
	return changes[random.IntN(len(changes))]()
}

func TestNodesThatShareALogAgree(t *testing.T) {
	for seed := range uint64(2) {
		random, log, pool := rand.New(rand.NewPCG(seed, 0)), &testLog{}, memfs.NewPool(1<<30)
		nodes := []memfs.View{mountLog(t, log, pool), mountLog(t, log, pool)}
		must(t, nodes[0].SetModTime("/", time.Unix(1, 0)))
		for step := range 500 {
			log.shouldCompact, log.isFull = random.IntN(10) == 0, random.IntN(20) == 0
			node := nodes[random.IntN(2)]
			before := dump(node, "/")
			if err := changeAtRandom(random, node); log.isFull && dump(node, "/") != before {
				t.Fatalf("seed %d, step %d: a change that was not stored (%v) has had an effect", seed, step, err)
			}
			log.shouldCompact = false
			restarted := mountLog(t, log, pool)
			if got, want := dump(restarted, "/"), dump(node, "/"); got != want {
				t.Fatalf("seed %d, step %d: the log has\n%s\nand the node has\n%s", seed, step, got, want)
			}
			restarted.Tree.Close()
		}
		for _, node := range nodes {
			node.Tree.Close()
		}
		if used := pool.Used(); used != 0 {
			t.Errorf("seed %d: %d bytes are still in use", seed, used)
		}
	}
}

func TestAnOpenFileSurvivesAnotherNodesCompaction(t *testing.T) {
	log, pool := &testLog{shouldCompact: true}, memfs.NewPool(1<<30)
	first, second := mountLog(t, log, pool), mountLog(t, log, pool)
	file, err := first.OpenFile("old", memfs.WriteOnly|memfs.Create|memfs.Append, 0o666)
	must(t, err)
	must(t, errors.Join(appendTo(second, "old", "a"), second.Rename("old", "new")))
	_, err = io.WriteString(file, "b")
	if got := read(second, "new"); got != "ab" {
		t.Errorf("got %q and %v", got, err)
	}
}

// logOfFormat2 has no attributes and no times, and its rename does not say where the file was.
const logOfFormat2 = `{"op":"mkdir","file":0,"name":"ZA==","id":2410243450530435266}
{"op":"create","file":0,"name":"dA==","id":9169744262958512349}
{"op":"append","file":9169744262958512349,"data":"Z29uZQo="}
{"op":"truncate","file":9169744262958512349}
{"op":"append","file":9169744262958512349,"data":"aW4gaG9zdAo="}
{"op":"rename","file":2410243450530435266,"name":"bm90ZQ==","id":9169744262958512349}
{"op":"rename","file":2410243450530435266,"name":"bm90ZQ==","id":9169744262958512349}
{"op":"mkdir","file":0,"name":"eA==","id":5}
{"op":"create","file":5,"name":"eA==","id":6}
{"op":"remove","file":0,"name":"eA=="}`

func TestAnyUserCanUseALogOfFormat2(t *testing.T) {
	v := mountLog(t, &testLog{lines: strings.Split(logOfFormat2, "\n")}, memfs.NewPool(1<<30))
	v.User = memfs.User{UID: 1000, GID: 1000}
	must(t, errors.Join(appendTo(v, "d/note", "more"), v.Access("d/note", memfs.MayExecute), v.Rename("d/note", "d/moved")))
	names, _ := v.ReadDir("/")
	if got := fmt.Sprint(names, read(v, "d/moved")); got != "[d]in host\nmore" {
		t.Errorf("got %q", got)
	}
}
