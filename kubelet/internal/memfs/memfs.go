// Package memfs is the files of a simulated node. It has files, folders and mounts, and no links, owners or modes.
package memfs

import (
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
)

// The errors, in the words of the programs that print them.
var (
	ErrNotExist = errors.New("No such file or directory")
	ErrReadOnly = errors.New("Read-only file system")
	ErrIsDir    = errors.New("Is a directory")
	ErrNotDir   = errors.New("Not a directory")
	ErrBusy     = errors.New("Device or resource busy")
)

// One lock guards all files, since mounts share them between trees.
var mu sync.Mutex

// A File is a file or a folder. Like an inode, it lives on when its name is taken away.
type File struct {
	content  []byte
	dropped  int              // bytes from before the content
	children map[string]*File // nil unless it is a folder
	keeper   *keeper          // nil unless it is in a folder that is kept
}

// NewFile returns a file that has no name yet.
func NewFile(content string) *File { return &File{content: []byte(content)} }

// NewDir returns a folder that has no name yet.
func NewDir() *File { return &File{children: map[string]*File{}} }

// IsDir reports whether it is a folder.
func (f *File) IsDir() bool {
	defer f.lock(false)()
	return f.children != nil
}

// Names returns what is in a folder.
func (f *File) Names() []string {
	defer f.lock(false)()
	return slices.Sorted(maps.Keys(f.children))
}

// Become gives a file or a folder the content of another.
func (f *File) Become(other *File) {
	defer f.lock(true)()
	f.content, f.dropped, f.children = other.content, other.dropped, other.children
}

// Append adds to a file, of which only the last bytes are kept if it grows past a limit.
func (f *File) Append(data []byte, limit int) {
	defer f.lock(true)()
	f.content = append(f.content, data...)
	excess := max(len(f.content)-limit, 0)
	f.content, f.dropped = f.content[excess:], f.dropped+excess
}

// Since returns what has been appended after an offset, and the offset of the end.
func (f *File) Since(offset int) (data []byte, end int) {
	defer f.lock(false)()
	return f.content[min(max(offset-f.dropped, 0), len(f.content)):], f.dropped + len(f.content)
}

// Bytes returns the content, which must not be changed.
func (f *File) Bytes() []byte {
	defer f.lock(false)()
	return f.content
}

// Open returns a reader that also sees what is appended later.
func (f *File) Open() io.ReadSeekCloser { return &reader{file: f} }

type reader struct {
	file   *File
	offset int64
}

func (r *reader) Read(p []byte) (int, error) {
	content := r.file.Bytes()
	if r.offset >= int64(len(content)) {
		return 0, io.EOF
	}
	n := copy(p, content[r.offset:])
	r.offset += int64(n)
	return n, nil
}

func (r *reader) Seek(offset int64, whence int) (int64, error) {
	r.offset = max(offset+map[int]int64{io.SeekCurrent: r.offset, io.SeekEnd: int64(len(r.file.Bytes()))}[whence], 0)
	return r.offset, nil
}

func (r *reader) Close() error { return nil }
