package memfs

import (
	"path"
	"strings"
)

const (
	maxNameLength = 255
	maxPathLength = 4095
	maxSymlinks   = 40  // followed for one path
	maxDepth      = 128 // of the directories in a volume, so that a recursive function needs little stack
)

// A dentry is a file together with the path that has led to it. Linux has the same word.
type dentry struct {
	parent *dentry // nil for the root
	path   string  // without symbolic links
	file   *File   // nil if nothing has this name
	mount  mount   // the innermost mount that contains it
}

func (d *dentry) name() string       { return path.Base(d.path) }
func (d *dentry) isMountPoint() bool { return d.path == d.mount.path }

// volume returns the volume that holds the file, or that would hold a changed copy of it.
func (d *dentry) volume() *volume { return d.mount.root.volume }

// A walk is the resolution of one path, element by element.
type walk struct {
	View
	makesDirs bool    // whether it creates each directory that is missing
	top       *dentry // the directory that it must not leave, or nil
	symlinks  int     // how many it has followed
	refreshed *volume // the last volume that it has brought up to date
}

// find returns the existing file at a path. If the last element is a symbolic link, follow says whether to follow it.
func (v View) find(name string, follow bool) (*dentry, error) {
	w := &walk{View: v}
	dir, rest, err := w.start(name)
	if err != nil {
		return nil, err
	}
	return w.resolve(dir, rest, follow)
}

// findParent returns the directory that a path's last element is in, and that element. It is "" for the root.
func (w *walk) findParent(name string) (dir *dentry, base string, err error) {
	dir, rest, err := w.start(name)
	if err != nil {
		return nil, "", err
	}
	return w.resolveParent(dir, rest)
}

// start returns the directory at which the resolution of a path begins, and what is left of the path.
func (w *walk) start(name string) (dir *dentry, rest string, err error) {
	if name == "" {
		return nil, "", ErrNotExist
	}
	if len(name) > maxPathLength {
		return nil, "", ErrNameTooLong
	}
	if !path.IsAbs(name) {
		// A process needs no permission for the directories above its working directory.
		dir, err := View{Tree: w.Tree, User: Root, isAdmin: w.isAdmin}.find(path.Join("/", w.Dir), true)
		if w.staysBeneath {
			w.top = dir
		}
		return dir, name, err
	}
	if w.staysBeneath {
		return nil, "", ErrCrossDevice
	}
	if w.isAdmin {
		// The directories above a mount are skipped, so the kubelet's files are usable even if the node's root is not.
		name = path.Clean(name)
		for at := name; at != "/"; at = path.Dir(at) {
			if m, found := w.Tree.mounts[at]; found {
				return &dentry{parent: w.root(), path: at, file: m.root, mount: m}, strings.TrimPrefix(name[len(at):], "/"), nil
			}
		}
	}
	return w.root(), name, nil
}

func (w *walk) root() *dentry {
	m := w.Tree.mounts["/"]
	return &dentry{path: "/", file: m.root, mount: m}
}

// resolve returns the existing file at a path that begins at dir.
func (w *walk) resolve(dir *dentry, name string, follow bool) (*dentry, error) {
	dir, base, err := w.resolveParent(dir, name)
	if err != nil {
		return nil, err
	}
	mustBeDir := strings.HasSuffix(name, "/")
	d, err := w.step(dir, base, follow || mustBeDir)
	if err != nil {
		return nil, err
	}
	if mustBeDir && !d.file.isDir() {
		return nil, ErrNotDir
	}
	w.refresh(d.volume())
	return d, nil
}

// resolveParent is findParent for a path that begins at dir.
func (w *walk) resolveParent(dir *dentry, name string) (*dentry, string, error) {
	if path.IsAbs(name) {
		if w.top != nil {
			return nil, "", ErrCrossDevice
		}
		dir = w.root()
	}
	base := ""
	for element := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		var err error
		if dir, err = w.step(dir, base, true); err != nil {
			return nil, "", err
		}
		if !dir.file.isDir() {
			return nil, "", ErrNotDir
		}
		w.refresh(dir.volume())
		if !w.User.may(MayExecute, dir.file) {
			return nil, "", ErrPermission
		}
		base = element
	}
	return dir, base, nil
}

// step goes from a directory to the existing file with a name.
func (w *walk) step(dir *dentry, name string, follow bool) (*dentry, error) {
	d, err := w.child(dir, name)
	if err != nil {
		return nil, err
	}
	if d.file == nil && w.makesDirs {
		if d, err = w.makeMissingDir(dir, name); err != nil {
			return nil, err
		}
	}
	if d.file == nil {
		return nil, ErrNotExist
	}
	if !follow || !d.file.isSymlink() {
		return d, nil
	}
	if err := w.countSymlink(); err != nil {
		return nil, err
	}
	return w.resolve(dir, string(d.file.content), true)
}

func (w *walk) countSymlink() error {
	w.symlinks++
	if w.symlinks > maxSymlinks {
		return ErrLoop
	}
	return nil
}

// child looks up one name in a directory, and enters whatever is mounted there. The result's file may be nil.
func (w *walk) child(dir *dentry, name string) (*dentry, error) {
	switch {
	case name == ".." && dir == w.top:
		return nil, ErrCrossDevice
	case name == ".." && dir.parent != nil:
		return dir.parent, nil
	case isSpecialName(name):
		return dir, nil
	case len(name) > maxNameLength:
		return nil, ErrNameTooLong
	}
	d := &dentry{parent: dir, path: strings.TrimSuffix(dir.path, "/") + "/" + name, mount: dir.mount}
	if m, found := w.Tree.mounts[d.path]; found {
		d.file, d.mount = m.root, m
		return d, nil
	}
	w.fill(dir)
	e := dir.file.lookup(name)
	d.file = e.file
	if e.isBound {
		d.mount.root, d.mount.path = e.file, d.path
	}
	return d, nil
}

// isSpecialName reports whether a path's last element means a directory that is already known, and not an entry.
func isSpecialName(name string) bool { return name == "" || name == "." || name == ".." }

func (w *walk) refresh(v *volume) {
	if v != w.refreshed {
		w.refreshed = v
		v.refresh()
	}
}

// depth returns how many directories of its volume are above a directory.
func (f *File) depth() int {
	depth := 0
	for dir := f.parent; dir != nil; dir = dir.parent {
		depth++
	}
	return depth
}

// height returns how many levels of directories a file consists of.
func (f *File) height() int {
	if !f.isDir() {
		return 0
	}
	below := 0
	for _, e := range f.allEntries() {
		if !e.isBound {
			below = max(below, e.file.height())
		}
	}
	return 1 + below
}
