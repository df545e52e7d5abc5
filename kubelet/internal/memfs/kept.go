package memfs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"
)

// maxKept is the size from which a kept folder counts as full. All of it is written out at each change.
const maxKept = 1 << 20

// A keeper holds a folder in step with its copy on the host, which other processes may change too.
type keeper struct {
	folder  *File
	dir     string
	copy    []byte // as it was last read or written
	trouble error
}

// stored is the copy's format.
type stored struct {
	Content []byte             `json:"content,omitempty"`
	Dropped int                `json:"dropped,omitempty"`
	Files   map[string]*stored `json:"files,omitzero"`
}

// Keep makes a folder outlive the process, as one file in a folder of the host's. If that file is there, it counts.
func (f *File) Keep(dir string) error {
	mu.Lock()
	if f.keeper == nil {
		f.adopt(&keeper{folder: f, dir: dir})
	}
	mu.Unlock()
	defer f.lock(true)()
	return f.keeper.trouble
}

func (f *File) adopt(k *keeper) {
	if f.keeper == nil {
		f.keeper = k
		for _, child := range f.children {
			child.adopt(k)
		}
	}
}

// lock begins an operation on a file, and returns the function that ends it.
func (f *File) lock(changes bool) (unlock func()) {
	mu.Lock()
	return f.keeper.begin(changes)
}

// begin is called with the lock held. It reads what other processes have changed, and keeps them out until the end.
func (k *keeper) begin(changes bool) (end func()) {
	if k == nil {
		return mu.Unlock
	}
	dir, err := os.Open(k.dir)
	if k.trouble = err; err != nil {
		return mu.Unlock
	}
	k.trouble = cmp.Or(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX), k.load())
	return func() {
		if changes && k.trouble == nil {
			k.trouble = k.save()
		}
		_ = dir.Close()
		mu.Unlock()
	}
}

func (k *keeper) file() string { return filepath.Join(k.dir, "files.json") }

func (k *keeper) load() error {
	data, err := os.ReadFile(k.file())
	if errors.Is(err, fs.ErrNotExist) || err == nil && bytes.Equal(data, k.copy) {
		return nil
	}
	var s stored
	if err = cmp.Or(err, json.Unmarshal(data, &s)); err != nil {
		return fmt.Errorf("reading %s: %w", k.file(), err)
	}
	k.copy = data
	k.folder.restore(&s)
	return nil
}

func (k *keeper) save() error {
	data, err := json.Marshal(k.folder.store())
	if err != nil || bytes.Equal(data, k.copy) {
		return err
	}
	if err := os.WriteFile(k.file()+".new", data, 0o600); err != nil {
		return err
	}
	k.copy = data
	return os.Rename(k.file()+".new", k.file())
}

// refusal returns why nothing can be written to what a keeper, which may be nil, holds.
func (k *keeper) refusal() error {
	switch {
	case k == nil:
		return nil
	case len(k.copy) > maxKept:
		return ErrFull
	}
	return k.trouble
}

func (f *File) store() *stored {
	s := &stored{Content: f.content, Dropped: f.dropped}
	if f.children != nil {
		s.Files = map[string]*stored{}
		for name, child := range f.children {
			s.Files[name] = child.store()
		}
	}
	return s
}

// restore changes files in place, since they may be open or mounted.
func (f *File) restore(s *stored) {
	f.content, f.dropped = s.Content, s.Dropped
	if s.Files == nil {
		f.children = nil
		return
	}
	if f.children == nil {
		f.children = map[string]*File{}
	}
	maps.DeleteFunc(f.children, func(name string, _ *File) bool { return s.Files[name] == nil })
	for name, child := range s.Files {
		f.children[name] = cmp.Or(f.children[name], &File{keeper: f.keeper})
		f.children[name].restore(cmp.Or(child, &stored{}))
	}
}
