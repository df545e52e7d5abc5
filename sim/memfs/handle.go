package memfs

import (
	"io"
	"io/fs"
	"strings"
)

// The flags of OpenFile. They have the meaning of those in package os, which simulated programs must not import.
const (
	ReadOnly  = 0
	WriteOnly = 1 << (iota - 1)
	ReadWrite
	Create
	Exclusive
	Truncate
	Append
)

// A Handle is an open file, with a position. It is safe for concurrent use, and holds a reference until it is closed.
// Permissions are checked only when it is opened.
type Handle struct {
	file          *File
	volume        *volume
	user          User
	flags         int
	position      int64
	isOpen        bool
	ignoresLimits bool
}

// OpenFile opens a regular file or a directory. If it creates the file, that gets the mode perm without the umask.
func (v View) OpenFile(name string, flags int, perm fs.FileMode) (*Handle, error) {
	mu.Lock()
	defer mu.Unlock()
	var d *dentry
	var isNew bool
	var err error
	if flags&Create != 0 {
		d, isNew, err = v.findOrCreate(name, flags&Exclusive != 0, perm)
	} else {
		d, err = v.find(name, true)
	}
	if err != nil {
		return nil, err
	}
	if !isNew {
		if err := v.prepareExisting(d, flags); err != nil {
			return nil, err
		}
	}
	handle := d.copyUp().open(flags) // a reader needs the copy too, or it would not see later writes
	handle.volume, handle.user, handle.ignoresLimits = d.volume(), v.User, v.ignoresLimits
	return handle, nil
}

// findOrCreate returns the file at a path, or else creates a regular file. If the path is a symbolic link to a missing
// file, it creates that file.
func (v View) findOrCreate(name string, exclusive bool, perm fs.FileMode) (d *dentry, isNew bool, err error) {
	w := &walk{View: v}
	dir, base, err := w.findParent(name)
	for err == nil {
		if strings.HasSuffix(name, "/") && !isSpecialName(base) {
			return nil, false, ErrIsDir
		}
		err = w.changeEntry(dir, base, func(found *dentry) error {
			d, isNew = found, found.file == nil
			if isNew {
				return v.create(d, perm&modeBits&^v.Umask, nil)
			}
			if exclusive {
				return ErrExist
			}
			return nil
		})
		if err != nil || !d.file.isSymlink() {
			return d, isNew, err
		}
		if err := w.countSymlink(); err != nil {
			return nil, false, err
		}
		name = string(d.file.content)
		dir, base, err = w.resolveParent(dir, name)
	}
	return nil, false, err
}

// prepareExisting checks that an existing file may be opened, and empties it if the flags say so.
func (v View) prepareExisting(d *dentry, flags int) error {
	var wanted fs.FileMode
	if flags&WriteOnly == 0 {
		wanted |= MayRead
	}
	if flags&(WriteOnly|ReadWrite|Truncate) != 0 {
		wanted |= MayWrite
	}
	if d.file.isDir() && (wanted&MayWrite != 0 || flags&Create != 0) {
		return ErrIsDir
	}
	if !d.file.isDir() && !d.file.attrs.Mode.IsRegular() {
		return ErrNoDevice
	}
	if flags&Truncate == 0 {
		return v.checkAccess(d, wanted)
	}
	if err := v.checkMountWritable(d); err != nil {
		return err
	}
	if err := v.checkAccess(d, wanted); err != nil {
		return err
	}
	return d.volume().update(func() error { return v.User.changeContent(d.copyUp(), Change{Op: opTruncate}) })
}

func (f *File) open(flags int) *Handle {
	h := &Handle{file: f, volume: f.volume, flags: flags, isOpen: f.refs > 0}
	if h.isOpen {
		f.refs++
	}
	return h
}

// Read reads from the position. At the end of the file it returns io.EOF, until someone writes more.
func (h *Handle) Read(p []byte) (int, error) {
	mu.Lock()
	defer mu.Unlock()
	if !h.isOpen || h.flags&WriteOnly != 0 {
		return 0, ErrBadFile
	}
	if h.file.isDir() {
		return 0, ErrIsDir
	}
	h.volume.refresh()
	if h.position >= int64(len(h.file.content)) {
		return 0, io.EOF
	}
	n := copy(p, h.file.content[h.position:])
	h.position += int64(n)
	return n, nil
}

func (h *Handle) isWritable() bool { return h.isOpen && h.flags&(WriteOnly|ReadWrite) != 0 }

func (h *Handle) maxSize() int64 {
	if h.ignoresLimits {
		return maxFileSize
	}
	return h.file.maxSize()
}

// Write writes at the position, or at the end if the file was opened with Append. If the data does not fit, it writes
// the part that fits and returns ErrNoSpace, as Linux does.
func (h *Handle) Write(p []byte) (int, error) {
	mu.Lock()
	defer mu.Unlock()
	if !h.isWritable() {
		return 0, ErrBadFile
	}
	if len(p) == 0 {
		return 0, nil
	}
	written := 0
	err := h.volume.update(func() error {
		size := int64(len(h.file.content))
		if h.flags&Append != 0 {
			h.position = size
		}
		fits := min(int64(len(p)), h.maxSize()-h.position)
		if fits <= 0 || size > h.maxSize() { // the second happens if there is no room for a copy of an image's file
			return ErrNoSpace
		}
		c := Change{Op: opAppend, Data: p[:fits]}
		if h.position != size {
			c.Op, c.Offset = opWrite, h.position
		}
		if err := h.user.changeContent(h.file, c); err != nil {
			return err
		}
		h.position += fits
		written = int(fits)
		return nil
	})
	if err == nil && written < len(p) {
		err = ErrNoSpace
	}
	return written, err
}

// Seek moves the position. It may be beyond the end of the file, and a write there fills the gap with zeros.
func (h *Handle) Seek(offset int64, whence int) (int64, error) {
	mu.Lock()
	defer mu.Unlock()
	if !h.isOpen {
		return 0, ErrBadFile
	}
	switch whence {
	case io.SeekCurrent:
		offset += h.position
	case io.SeekEnd:
		h.volume.refresh()
		offset += int64(len(h.file.content))
	}
	if offset < 0 {
		return 0, ErrInvalid
	}
	h.position = offset
	return offset, nil
}

// Truncate cuts the file, or extends it with zeros. The position stays where it is.
func (h *Handle) Truncate(size int64) error {
	mu.Lock()
	defer mu.Unlock()
	if !h.isWritable() || size < 0 {
		return ErrInvalid
	}
	return h.volume.update(func() error {
		if size > h.maxSize() {
			return ErrNoSpace
		}
		return h.user.changeContent(h.file, Change{Op: opTruncate, Offset: size})
	})
}

// IsPersistent reports whether the file is in a volume that has a [Store].
func (h *Handle) IsPersistent() bool { return h.volume.store != nil }

// Stat describes the open file, even if it has been deleted.
func (h *Handle) Stat() Info {
	mu.Lock()
	defer mu.Unlock()
	h.volume.refresh()
	return h.file.info(h.volume)
}

// Close drops the handle's reference. It never fails, and may be called more than once.
func (h *Handle) Close() error {
	mu.Lock()
	defer mu.Unlock()
	if h.isOpen {
		h.isOpen = false
		h.file.release()
	}
	return nil
}
