package memfs

import (
	"errors"
	"maps"
	"path"
	"slices"
)

// A Tree is the file system that one container, or the node, sees. Paths begin at its root, and neither ".." nor a
// symbolic link leads above the root. Its own methods are for the kubelet and the runtime. A process uses a [View].
type Tree struct{ mounts map[string]mount } // by their paths

type mount struct {
	path     string // without symbolic links
	root     *File
	readOnly bool
}

// NewTree returns a tree that has only a root. It takes over the caller's reference to the root.
func NewTree(root *File) Tree { return Tree{map[string]mount{"/": {path: "/", root: root}}} }

// Admin returns the view of the kubelet and the runtime. It has root's permissions and no umask, and it can write
// through a read-only mount. It sees generated directories as empty.
func (t Tree) Admin() View { return View{Tree: t, User: Root, Dir: "/", isAdmin: true} }

// Mount makes a file or a directory appear at a path of this tree only. It follows symbolic links, and creates the
// mount point and the directories above it. It takes over the caller's reference to the file.
func (t Tree) Mount(at string, file *File, readOnly bool) {
	mu.Lock()
	defer mu.Unlock()
	at = path.Join("/", at)
	if point, err := t.makeMountPoint(at, file.isDir()); err == nil { // the mount works without it, if its parent exists
		at = point.path
	}
	if hidden, found := t.mounts[at]; found {
		hidden.root.release()
	}
	t.mounts[at] = mount{at, file, readOnly}
}

func (t Tree) makeMountPoint(at string, isDir bool) (*dentry, error) {
	admin := t.Admin().WithoutLimits()
	if isDir {
		return admin.findOrMakeDirs(at)
	}
	if _, err := admin.findOrMakeDirs(path.Dir(at)); err != nil {
		return nil, err
	}
	d, _, err := admin.findOrCreate(at, false, 0o644)
	return d, err
}

// findOrMakeDirs returns the file at a path. It creates what is missing as directories, even behind a symbolic link.
func (v View) findOrMakeDirs(name string) (*dentry, error) {
	w := &walk{View: v, makesDirs: true}
	dir, rest, err := w.start(name)
	if err != nil {
		return nil, err
	}
	return w.resolve(dir, rest, true)
}

// moveMounts makes the mounts under a renamed directory move with it.
func (t Tree) moveMounts(from, to string) {
	for _, m := range slices.Collect(maps.Values(t.mounts)) {
		if isUnder(m.path, from) {
			delete(t.mounts, m.path)
			m.path = to + m.path[len(from):]
			t.mounts[m.path] = m
		}
	}
}

// Close releases the root and the mounts. It must be called only once.
func (t Tree) Close() {
	mu.Lock()
	defer mu.Unlock()
	for _, m := range t.mounts {
		m.root.release()
	}
}

// Find returns the file at a path, or nil. It follows symbolic links.
func (t Tree) Find(name string) *File {
	file, _ := t.Admin().Find(path.Join("/", name))
	return file
}

// MkdirAll returns the file or directory at a path. If there is none, it creates a directory, and those above it. They
// belong to root and have the mode 755.
func (t Tree) MkdirAll(name string) (*File, error) {
	mu.Lock()
	defer mu.Unlock()
	d, err := t.Admin().findOrMakeDirs(path.Join("/", name))
	if err != nil {
		return nil, err
	}
	return d.copyUp(), nil
}

// Bind gives a file of any volume another name, like a bind mount that all trees see. It replaces any file that has
// that name. The name must not be in a persistent volume.
func (t Tree) Bind(name string, file *File) error {
	mu.Lock()
	defer mu.Unlock()
	d, err := t.Admin().findOrMakeDirs(path.Dir(name))
	if err != nil {
		return err
	}
	dir := d.copyUp()
	switch {
	case !dir.isDir():
		return ErrNotDir
	case dir.volume.store != nil:
		return ErrInvalid
	case file.refs == 0 || dir.isDeleted():
		return ErrNotExist
	}
	dir.setEntry(path.Base(name), entry{file: file, isBound: true})
	return nil
}

// RemoveAll deletes a file, or a directory with everything in it, in one step. A file that is bound there keeps its
// content. It is no error if nothing has the name.
func (t Tree) RemoveAll(name string) error {
	mu.Lock()
	defer mu.Unlock()
	w := &walk{View: t.Admin()}
	dir, base, err := w.findParent(path.Join("/", name))
	if err == nil {
		err = w.removeEntry(dir, base, func(d *dentry) error {
			if _, isMounted := t.mounts[d.path]; isMounted {
				return ErrBusy
			}
			return nil
		})
	}
	if errors.Is(err, ErrNotExist) {
		return nil
	}
	return err
}
