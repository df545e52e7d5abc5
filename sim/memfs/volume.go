package memfs

import (
	"io/fs"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	// MaxFiles is how many names of files and directories a volume with a limit may have.
	MaxFiles = 10_000
	// fileOverhead is about the memory that an empty file takes, with its name.
	fileOverhead = 512
	// maxFileSize limits a file even in a volume without a limit.
	maxFileSize = 1 << 30
)

// A Pool is a limit on the memory that several volumes use together.
type Pool struct{ limit, used int64 }

// NewPool returns a pool with a limit in bytes.
func NewPool(limit int64) *Pool { return &Pool{limit: limit} }

// Used returns the bytes in use. Files that a volume had before it joined the pool count even if they exceed the limit.
func (p *Pool) Used() int64 {
	mu.Lock()
	defer mu.Unlock()
	return p.used
}

// A volume is one file system: a root, the files under it, and the deleted ones that are still open.
type volume struct {
	root         *File
	device       uint64
	byID         map[uint64]*File
	lastID       uint64
	bytes, files int64 // in use

	maxBytes, maxFiles int64
	pool               *Pool
	isTmpfs            bool

	store    Store // nil unless it is persistent
	isLocked bool  // whether this process holds the store's lock

	isShared bool           // whether it holds the files of a Layer
	generate func() []Entry // see NewGeneratedDir
}

var lastDevice atomic.Uint64

// newVolume returns a volume without limits, whose root is empty.
func newVolume(rootMode fs.FileMode) *volume {
	v := &volume{device: lastDevice.Add(1), maxBytes: math.MaxInt64, maxFiles: math.MaxInt64, pool: NewPool(math.MaxInt64)}
	v.root = &File{attrs: Attributes{Mode: rootMode}, volume: v, refs: 1, links: 1, modTime: time.Now().UnixNano()}
	v.byID = map[uint64]*File{0: v.root}
	v.addUsage(0, 1)
	return v
}

// newID returns an ID for a new file.
func (v *volume) newID() uint64 {
	if v.store != nil {
		return 1 + rand.Uint64N(math.MaxInt64-2) // random, so that nodes that share a disk do not choose the same one
	}
	v.lastID++
	return v.lastID
}

// SetLimit limits the file's volume to maxBytes of content and MaxFiles files, and to what is left in a pool.
func (f *File) SetLimit(maxBytes int64, pool *Pool) {
	mu.Lock()
	defer mu.Unlock()
	v := f.volume
	v.pool.used -= v.size()
	v.maxBytes = maxBytes
	v.maxFiles = MaxFiles
	v.pool = pool
	v.pool.used += v.size()
}

// MarkInMemory makes the file's volume count as a tmpfs, and not as a part of the node's disk.
func (f *File) MarkInMemory() {
	mu.Lock()
	defer mu.Unlock()
	f.volume.isTmpfs = true
}

// size returns how much of its pool the volume uses.
func (v *volume) size() int64 { return v.bytes + v.files*fileOverhead }

// addUsage counts bytes and files toward the limits. Negative numbers free space.
func (v *volume) addUsage(bytes, files int64) {
	v.bytes += bytes
	v.files += files
	v.pool.used += bytes + files*fileOverhead
}

// available returns how many more bytes may be written.
func (v *volume) available() int64 {
	return max(min(v.maxBytes-v.bytes, v.pool.limit-v.pool.used, maxFileSize), 0)
}

func (v *volume) hasRoomForFile() bool {
	return v.files < v.maxFiles && v.pool.limit-v.pool.used >= fileOverhead
}

// maxSize returns the size to which the file could grow.
func (f *File) maxSize() int64 { return min(f.ownBytes()+f.volume.available(), maxFileSize) }

// Usage returns the bytes in a file, or in all the files under a directory. Unchanged files of an image do not count.
func (f *File) Usage() int64 {
	mu.Lock()
	defer mu.Unlock()
	f.volume.refresh()
	total := int64(0)
	for file := range f.descendants() {
		total += file.ownBytes()
	}
	return total
}

// descendants returns the set of the file and of all files under it, without those that are only bound there.
func (f *File) descendants() map[*File]bool {
	found := map[*File]bool{}
	var visit func(*File)
	visit = func(file *File) {
		found[file] = true
		for _, e := range file.entries {
			if e.file != nil && !e.isBound {
				visit(e.file)
			}
		}
	}
	visit(f)
	return found
}
