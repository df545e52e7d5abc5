package memfs

import (
	"io/fs"
	"path"
	"strings"
)

// An Entry is one file, directory or symbolic link of an image.
type Entry struct {
	Path     string
	Mode     fs.FileMode // with the type
	UID, GID uint32
	Content  string // of a symbolic link, its target
}

// A Layer is the files of an image. It never changes, and all containers of the image share it.
//
// As with overlayfs, a container gets its own copy of a file only when it needs one, which is called a copy-up. So a
// container starts at once, and takes memory only for what it opens or changes.
type Layer struct{ root *File }

// NewLayer returns a layer. Missing parent directories get the mode 755. A later entry replaces an earlier one, but a
// directory that replaces a directory keeps its files. Symbolic links in an entry's path are not followed.
func NewLayer(entries []Entry) *Layer {
	v := newVolume(fs.ModeDir | 0o755)
	v.isShared = true
	for _, e := range entries {
		file := v.root
		for name := range strings.FieldsFuncSeq(path.Join("/", e.Path), func(r rune) bool { return r == '/' }) {
			if !file.isDir() {
				file.attrs, file.content = Attributes{Mode: fs.ModeDir | 0o755}, nil
			}
			if file.entries[name].file == nil {
				file.setEntry(name, entry{file: &File{volume: v, id: v.newID(), modTime: v.root.modTime}})
			}
			file = file.entries[name].file
		}
		file.attrs, file.content = Attributes{Mode: e.Mode, UID: e.UID, GID: e.GID}, []byte(e.Content)
		if file.isSymlink() {
			file.attrs.Mode |= fs.ModePerm
		}
		if !file.isDir() {
			file.entries = nil
		}
	}
	return &Layer{v.root}
}

// NewRoot returns a container's writable root directory, which starts with the layer's files. They take none of its
// space until they are changed. The caller holds a reference to it.
func (l *Layer) NewRoot() *File {
	v := newVolume(l.root.attrs.Mode)
	v.lastID = l.root.volume.lastID
	v.root.attrs = l.root.attrs
	v.root.original = l.root
	v.addUsage(0, -1) // copies of an image's files do not count
	return v.root
}

// copyUp returns the file for changing it. If that is a file of an image, it first gives the container a copy, and
// copies of the directories above it. The content is not copied until it is written to.
func (d *dentry) copyUp() *File {
	if !d.file.volume.isShared || d.volume().generate != nil {
		return d.file
	}
	dir, original := d.parent.copyUp(), d.file
	if d.file = dir.entries[d.name()].file; d.file != nil { // another path has led to the same file
		return d.file
	}
	d.file = &File{
		attrs: original.attrs, volume: dir.volume, id: original.id, modTime: original.modTime, parent: dir,
		content: original.content, sharesContent: true, original: original,
	}
	dir.volume.byID[d.file.id] = d.file
	dir.setEntry(d.name(), entry{file: d.file})
	return d.file
}

// NewGeneratedDir returns a read-only directory such as /proc. generate is called each time that a path leads into it,
// without any lock of this package, and returns its entries, with paths relative to it. It must be mounted.
func NewGeneratedDir(generate func() []Entry) *File {
	v := newVolume(fs.ModeDir | 0o555)
	v.generate = generate
	return v.root
}

// fill gives a generated directory its current entries, for the rest of one system call.
func (v View) fill(dir *dentry) {
	generate := dir.file.volume.generate
	if generate == nil || v.isAdmin {
		return
	}
	mu.Unlock()
	defer mu.Lock()
	dir.file = NewLayer(append(generate(), Entry{Mode: fs.ModeDir | 0o555})).root
}
