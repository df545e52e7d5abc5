package memfs

import (
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
)

// A View is a Tree as one process sees it. Its methods are Linux's system calls on paths. They resolve a relative path
// from Dir, follow symbolic links, and check the permissions of User. Their errors are the bare ones of this package.
// If a call is wrong in several ways, they return the error that Linux checks for first.
type View struct {
	Tree  Tree
	User  User
	Dir   string // the working directory, without symbolic links
	Umask fs.FileMode

	isAdmin       bool // see Tree.Admin
	ignoresLimits bool
	staysBeneath  bool
}

// Beneath returns a view whose paths begin at a directory and cannot leave it, like Linux's RESOLVE_BENEATH. An absolute
// path or symbolic link, and a ".." that leads out, fail with ErrCrossDevice. The kubelet needs this for any path in a
// volume, because a container may have put a link to the node's own files there.
func (v View) Beneath(dir string) View {
	v.Dir = dir
	v.staysBeneath = true
	return v
}

// WithoutLimits returns a view whose writes also succeed in a full volume.
func (v View) WithoutLimits() View {
	v.ignoresLimits = true
	return v
}

// Find returns the file at a path, without a reference to it. It follows symbolic links.
func (v View) Find(name string) (*File, error) {
	mu.Lock()
	defer mu.Unlock()
	d, err := v.find(name, true)
	if err != nil {
		return nil, err
	}
	return d.copyUp(), nil
}

// Stat describes the file at a path.
func (v View) Stat(name string) (Info, error) { return v.stat(name, true) }

// Lstat is Stat, but describes a symbolic link itself.
func (v View) Lstat(name string) (Info, error) { return v.stat(name, false) }

func (v View) stat(name string, follow bool) (Info, error) {
	mu.Lock()
	defer mu.Unlock()
	d, err := v.find(name, follow)
	if err != nil {
		return Info{}, err
	}
	return d.file.info(d.volume()), nil
}

// Access returns an error unless the user may use a file in all the wanted ways.
func (v View) Access(name string, wanted fs.FileMode) error {
	mu.Lock()
	defer mu.Unlock()
	d, err := v.find(name, true)
	if err != nil {
		return err
	}
	return v.checkAccess(d, wanted)
}

func (v View) checkAccess(d *dentry, wanted fs.FileMode) error {
	if !v.User.may(wanted, d.file) {
		return ErrPermission
	}
	if wanted&MayWrite != 0 && d.file.attrs.Mode&fs.ModeDevice == 0 {
		return v.checkMountWritable(d)
	}
	return nil
}

func (v View) checkMountWritable(d *dentry) error {
	if d.volume().generate != nil || (d.mount.readOnly && !v.isAdmin) {
		return ErrReadOnly
	}
	return nil
}

// ReadDir returns the names in a directory, sorted, without "." and "..".
func (v View) ReadDir(name string) ([]string, error) {
	mu.Lock()
	defer mu.Unlock()
	d, err := v.find(name, true)
	if err != nil {
		return nil, err
	}
	if !d.file.isDir() {
		return nil, ErrNotDir
	}
	if !v.User.may(MayRead, d.file) {
		return nil, ErrPermission
	}
	v.fill(d)
	var names []string
	for name := range d.file.allEntries() {
		names = append(names, name)
	}
	for at := range v.Tree.mounts { // a mount is visible even if its mount point could not be created
		if at != "/" && path.Dir(at) == d.path {
			names = append(names, path.Base(at))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Readlink returns the target of a symbolic link.
func (v View) Readlink(name string) (string, error) {
	mu.Lock()
	defer mu.Unlock()
	d, err := v.find(name, false)
	if err != nil {
		return "", err
	}
	if !d.file.isSymlink() {
		return "", ErrInvalid
	}
	return string(d.file.content), nil
}

// RealPath returns the absolute path of an existing file, without symbolic links, "." and "..".
func (v View) RealPath(name string) (string, error) {
	mu.Lock()
	defer mu.Unlock()
	d, err := v.find(name, true)
	if err != nil {
		return "", err
	}
	return d.path, nil
}

// MountInfo describes one mount of a tree, for df and /proc/mounts.
type MountInfo struct {
	Path           string
	ReadOnly       bool
	InMemory       bool  // whether Linux would call it a tmpfs
	Generated      bool  // whether it is a directory such as /proc
	Capacity, Used int64 // in bytes; the capacity is 0 if the volume has no limit
}

// MountOf describes the mount that a file is in.
func (v View) MountOf(name string) (MountInfo, error) {
	mu.Lock()
	defer mu.Unlock()
	d, err := v.find(name, true)
	if err != nil {
		return MountInfo{}, err
	}
	return d.mount.info(), nil
}

// Mounts describes all mounts, in the order of their paths.
func (v View) Mounts() []MountInfo {
	mu.Lock()
	defer mu.Unlock()
	var mounts []MountInfo
	for _, at := range slices.Sorted(maps.Keys(v.Tree.mounts)) {
		mounts = append(mounts, v.Tree.mounts[at].info())
	}
	return mounts
}

func (m mount) info() MountInfo {
	v := m.root.volume
	v.refresh()
	info := MountInfo{Path: m.path, ReadOnly: m.readOnly, InMemory: v.isTmpfs, Generated: v.generate != nil, Used: v.bytes}
	if v.maxBytes != math.MaxInt64 {
		info.Capacity = v.maxBytes
	}
	return info
}
