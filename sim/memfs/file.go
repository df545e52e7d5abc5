package memfs

import (
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"
)

// mu guards all files and mounts. One lock for each tree would not be enough, because mounts share files between trees.
// Exported functions take it, and the others expect their caller to hold it.
var mu sync.Mutex

// A File is a regular file, a directory, a symbolic link or a device. Like an inode, it exists and takes up space for
// as long as it has a reference: a name, a mount, or a process that has it open.
type File struct {
	attrs   Attributes
	volume  *volume
	id      uint64 // unique within the volume; 0 for its root
	modTime int64  // in nanoseconds since 1970
	refs    int
	links   int              // how many of the references are names; a volume's root counts as having one
	parent  *File            // the directory in which it was created, or to which it was last moved
	content []byte           // of a symbolic link, its target
	entries map[string]entry // of a directory; if it is from an image, only those that differ from the image

	original      *File // the image's file of which this is a container's copy, or nil
	sharesContent bool  // whether content is still the image's
}

// Attributes are a file's type, permissions and owner. Their JSON is part of the cluster directory's format.
type Attributes struct {
	Mode fs.FileMode `json:"mode"`
	UID  uint32      `json:"uid,omitempty"`
	GID  uint32      `json:"gid,omitempty"`
}

// NewFile returns a volume that consists of one file, with the mode 644. The caller holds a reference to it.
func NewFile(content string) *File {
	f := newVolume(0o644).root
	f.setContent([]byte(content))
	return f
}

// NewDir returns the root directory of an empty volume, with the mode 755. The caller holds a reference to it.
func NewDir() *File { return newVolume(fs.ModeDir | 0o755).root }

// Retain adds a reference. It returns false if the file no longer exists.
func (f *File) Retain() bool {
	mu.Lock()
	defer mu.Unlock()
	if f.refs == 0 {
		return false
	}
	f.refs++
	return true
}

// Release drops a reference. Dropping the last one frees the file's space.
func (f *File) Release() {
	mu.Lock()
	defer mu.Unlock()
	f.release()
}

func (f *File) release() {
	f.refs--
	if f.refs > 0 {
		return
	}
	f.removeEntries()
	f.setContent(nil)
	if f.original == nil {
		f.volume.addUsage(0, -1)
	}
	delete(f.volume.byID, f.id)
}

// Bytes returns a copy of the file's content.
func (f *File) Bytes() []byte {
	mu.Lock()
	defer mu.Unlock()
	f.volume.refresh()
	return slices.Clone(f.content)
}

// Append appends all of the data or none of it. The file may grow to maxSize bytes.
func (f *File) Append(data []byte, maxSize int) error {
	mu.Lock()
	defer mu.Unlock()
	return f.volume.update(func() error {
		size := int64(len(f.content) + len(data))
		if size > int64(maxSize) || size > f.maxSize() {
			return ErrNoSpace
		}
		return f.commit(Change{Op: opAppend, Data: data})
	})
}

// Stat describes the file.
func (f *File) Stat() Info {
	mu.Lock()
	defer mu.Unlock()
	f.volume.refresh()
	return f.info(f.volume)
}

// Open opens the file for reading, without a check of permissions.
func (f *File) Open() io.ReadSeekCloser {
	mu.Lock()
	defer mu.Unlock()
	return f.open(ReadOnly)
}

func (f *File) isDir() bool     { return f.attrs.Mode.IsDir() }
func (f *File) isSymlink() bool { return f.attrs.Mode&fs.ModeSymlink != 0 }

// isDeleted reports whether the file has lost its last name. It may still be open or mounted.
func (f *File) isDeleted() bool { return f.refs == 0 || f.links == 0 }

// setContent replaces the content, and counts the difference toward the volume's limit.
func (f *File) setContent(content []byte) {
	f.volume.addUsage(int64(len(content))-f.ownBytes(), 0)
	f.content = content
	f.sharesContent = false
}

// ownBytes returns how much of its volume's space the content takes.
func (f *File) ownBytes() int64 {
	if f.sharesContent {
		return 0
	}
	return int64(len(f.content))
}

// resize cuts the content, or extends it with zeros. Afterwards the content may be changed in place.
func (f *File) resize(size int) {
	content := f.content[:min(size, len(f.content))]
	if f.sharesContent || size < cap(content)/2 { // a shorter slice alone would not free any memory
		content = append(make([]byte, 0, size), content...)
	}
	f.setContent(append(content, make([]byte, size-len(content))...))
}

// Info describes a file, as the system call stat does.
type Info struct {
	Mode          fs.FileMode // with the type, and the setuid, setgid and sticky bits
	UID, GID      uint32
	Size          int64
	Links         int
	ModTime       time.Time
	Device, Inode uint64 // together they identify the file
}

// IsDir reports whether the file is a directory.
func (i Info) IsDir() bool { return i.Mode.IsDir() }

// dirSize is the size of a small directory on ext4.
const dirSize = 4096

// info describes the file as a part of a volume. That is not its own volume if the file belongs to an image.
func (f *File) info(v *volume) Info {
	info := Info{
		Mode: f.attrs.Mode, UID: f.attrs.UID, GID: f.attrs.GID, Size: int64(len(f.content)), Links: f.links,
		ModTime: time.Unix(0, f.modTime).UTC(), Device: v.device, Inode: f.id + 2, // a root is inode 2, as on ext4
	}
	if f.isDir() && f.links > 0 {
		info.Size = dirSize
		info.Links = 2 // its name and its ".", to which each subdirectory adds its ".."
		for _, e := range f.allEntries() {
			if e.file.isDir() {
				info.Links++
			}
		}
	}
	return info
}
