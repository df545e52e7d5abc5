package sim

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/orrery-k8s/orrery/kubelet/internal/memfs"
)

func mountCopy(t *testing.T, dir string) memfs.Tree {
	folder := memfs.NewDir()
	if err := keep(folder, dir); err != nil {
		t.Fatal(err)
	}
	return memfs.NewTree(folder)
}

func create(t *testing.T, tree memfs.Tree, name string) *memfs.File {
	file, err := tree.Make(name, memfs.NewFile(""))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTwoMountsLoseNoWrite(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 2 {
		file := create(t, mountCopy(t, dir), "../../logs/all")
		writers.Go(func() {
			for range 50 {
				file.Append([]byte("x"), 1000)
			}
		})
	}
	writers.Wait()
	if got := len(mountCopy(t, dir).Find("logs/all").Bytes()); got != 100 {
		t.Errorf("a later mount has %d of 100 bytes", got)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 || files[0].Name() != "files.json" {
		t.Errorf("the host has %v", files)
	}
}

func TestAFullDiskCanBeEmptied(t *testing.T) {
	tree := mountCopy(t, t.TempDir())
	create(t, tree, "large").Append(make([]byte, maxCopy), maxCopy)
	if _, err := tree.Make("more", memfs.NewFile("")); err == nil || !strings.Contains(err.Error(), "No space") {
		t.Errorf("got %v", err)
	}
	if err := tree.Remove("large"); err != nil {
		t.Fatal(err)
	}
	create(t, tree, "more")
}

func TestADamagedCopyIsNotOverwritten(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "files.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := keep(memfs.NewDir(), dir)
	if left, _ := os.ReadFile(filepath.Join(dir, "files.json")); err == nil || string(left) != "{" {
		t.Errorf("got %v, and the file has %q", err, left)
	}
}
