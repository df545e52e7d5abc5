package memfs

import (
	"path"
	"strings"
)

// A Tree is what one container, or the node, sees. Paths begin at its root, and ".." never leads above that.
type Tree struct{ mounts map[string]mount }

type mount struct {
	*File
	readOnly bool
}

// NewTree returns a tree that has only a root.
func NewTree(root *File) Tree { return Tree{map[string]mount{"/": {File: root}}} }

// Mount shows a file at a path. All mounts must be made before the tree is used.
func (t Tree) Mount(at string, file *File, readOnly bool) {
	_, _ = t.Make(at, NewDir()) // only so that it is listed
	t.mounts[path.Join("/", at)] = mount{file, readOnly}
}

// Find returns the file at a path, or nil.
func (t Tree) Find(name string) *File {
	defer t.lock(name, false)()
	within, names := t.split(name)
	return within.walk(names)
}

// Make returns the file at a path, to be written to. If there is none, it puts "fresh" there, and makes the folders above.
func (t Tree) Make(name string, fresh *File) (*File, error) {
	defer t.lock(name, true)()
	within, names := t.split(name)
	if within.readOnly {
		return nil, ErrReadOnly
	}
	at := within.File
	for i, name := range names {
		switch {
		case at.children == nil:
			return nil, ErrNotDir
		case at.keeper != nil && at.keeper.Refusal() != nil:
			return nil, at.keeper.Refusal()
		case at.children[name] == nil && i == len(names)-1:
			at.children[name] = fresh
		case at.children[name] == nil:
			at.children[name] = NewDir()
		}
		if at.keeper != nil {
			at.children[name].adopt(at.keeper)
		}
		at = at.children[name]
	}
	return at, nil
}

// Remove takes a name away.
func (t Tree) Remove(name string) error {
	defer t.lock(name, true)()
	switch within, names := t.split(name); {
	case within.walk(names) == nil:
		return ErrNotExist
	case within.readOnly:
		return ErrReadOnly
	case len(names) == 0:
		return ErrBusy
	default:
		delete(within.walk(names[:len(names)-1]).children, names[len(names)-1])
		return nil
	}
}

// lock is that of the last file on a path that exists.
func (t Tree) lock(name string, changes bool) (unlock func()) {
	mu.Lock()
	within, names := t.split(name)
	last := within.File
	for i := 0; i < len(names) && last.children[names[i]] != nil; i++ {
		last = last.children[names[i]]
	}
	return last.keeper.begin(changes)
}

// split returns the innermost mount that a path is in, and the rest of the way.
func (t Tree) split(name string) (mount, []string) {
	name = path.Join("/", name)
	at := name
	for t.mounts[at].File == nil {
		at = path.Dir(at)
	}
	return t.mounts[at], strings.FieldsFunc(name[len(at):], func(r rune) bool { return r == '/' })
}

func (f *File) walk(names []string) *File {
	for i := 0; i < len(names) && f != nil; i++ {
		f = f.children[names[i]]
	}
	return f
}
