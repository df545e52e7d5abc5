package memfs

import (
	"cmp"
	"maps"
)

// A Copy is where a folder outlives the process. Other processes may change it too.
type Copy interface {
	// Begin keeps the others out until End. It returns the folder if they have changed it, and otherwise nil.
	Begin() *Snapshot
	// End takes the folder as it is now, or nil if it has only been read.
	End(*Snapshot)
	// Refusal returns why nothing more can be written, or nil.
	Refusal() error
}

// A Snapshot is a file, or a folder with all that is in it. Its JSON is part of a cluster folder's format.
type Snapshot struct {
	Content []byte               `json:"content,omitempty"`
	Dropped int                  `json:"dropped,omitempty"`
	Files   map[string]*Snapshot `json:"files,omitzero"`
}

// A keeper holds a folder in step with its copy.
type keeper struct {
	Copy
	folder *File
}

// Keep gives a folder a copy, unless it has one. If that holds anything already, it counts.
func (f *File) Keep(c Copy) {
	mu.Lock()
	f.adopt(&keeper{c, f})
	f.keeper.begin(true)()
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

// begin is called with the lock held, on a keeper that may be nil.
func (k *keeper) begin(changes bool) (unlock func()) {
	if k == nil {
		return mu.Unlock
	}
	if news := k.Begin(); news != nil {
		k.folder.restore(news)
	}
	return func() {
		defer mu.Unlock()
		if changes {
			k.End(k.folder.snapshot())
		} else {
			k.End(nil)
		}
	}
}

func (f *File) snapshot() *Snapshot {
	s := &Snapshot{Content: f.content, Dropped: f.dropped}
	if f.children != nil {
		s.Files = map[string]*Snapshot{}
		for name, child := range f.children {
			s.Files[name] = child.snapshot()
		}
	}
	return s
}

// restore changes files in place, since they may be open or mounted.
func (f *File) restore(s *Snapshot) {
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
		f.children[name].restore(cmp.Or(child, &Snapshot{}))
	}
}
