package memfs

import (
	"fmt"
	"io/fs"
	"time"
)

// A Change is one change of a volume, and one entry of its log. Its JSON is part of the cluster directory's format.
type Change struct {
	Op   string `json:"op"`
	File uint64 `json:"file"`           // the file that changes, or the directory whose entry changes
	Name []byte `json:"name,omitempty"` // the entry's name; not a string, because JSON alters invalid UTF-8
	ID   uint64 `json:"id,omitempty"`   // the file that gets the name
	Data []byte `json:"data,omitempty"`

	Offset     int64       `json:"offset,omitempty"`  // where a write begins, or where a truncated file ends
	OldDir     uint64      `json:"oldDir,omitempty"`  // the directory that a renamed file leaves
	OldName    []byte      `json:"oldName,omitempty"` // the name that it had there
	Attributes *Attributes `json:"attributes,omitempty"`
	Time       int64       `json:"time,omitempty"` // the new modification time, in nanoseconds since 1970
}

// The values of Change.Op.
const (
	// These change an entry of a directory.
	opCreate = "create" // with a symbolic link's target in Data
	opMkdir  = "mkdir"
	opLink   = "link"
	opRename = "rename"
	opRemove = "remove"

	// These change a regular file.
	opAppend   = "append"
	opWrite    = "write"
	opTruncate = "truncate"

	// These change any file.
	opSetAttributes = "setattr"
	opSetModTime    = "settime"
)

// CreateChange returns the change that creates an empty file or directory in the directory with the ID parent.
func CreateChange(parent uint64, name string, id uint64, isDir bool) Change {
	c := Change{Op: opCreate, File: parent, Name: []byte(name), ID: id}
	if isDir {
		c.Op = opMkdir
	}
	return c
}

// AppendChange returns the change that appends to a file.
func AppendChange(file uint64, data []byte) Change {
	return Change{Op: opAppend, File: file, Data: data}
}

// commit appends a change of this file to the log, and then applies it. Changes of a deleted file are not logged.
func (f *File) commit(c Change) error {
	if f.refs == 0 {
		return ErrNotExist
	}
	c.File = f.id
	if c.Op != opSetAttributes && c.Op != opSetModTime {
		c.Time = time.Now().UnixNano()
	}
	if !f.volume.canApply(c) { // such a change would make the whole log unreadable
		return ErrInvalid
	}
	if f.volume.store != nil && !f.isDeleted() {
		if err := f.volume.store.Append(c); err != nil {
			return err
		}
	}
	f.apply(c)
	return nil
}

// replay applies a change that has been read from the log.
func (v *volume) replay(c Change) error {
	if !v.canApply(c) {
		return fmt.Errorf("cannot apply %q to file %d", c.Op, c.File)
	}
	v.byID[c.File].apply(c)
	return nil
}

// canApply reports whether a change fits the files that it refers to.
func (v *volume) canApply(c Change) bool {
	f, named := v.byID[c.File], v.byID[c.ID]
	if f == nil {
		return false
	}
	namesEntry := f.isDir() && len(c.Name) > 0
	switch c.Op {
	case opCreate, opMkdir:
		return namesEntry && (named == nil || named.links == 0)
	case opLink:
		return namesEntry && named != nil && !named.isDir()
	case opRename:
		oldDir, oldName := v.renamedEntry(c)
		return namesEntry && named != nil && oldDir != nil && oldDir.entries[oldName].file == named && !named.contains(f)
	case opRemove:
		return namesEntry
	case opAppend, opWrite, opTruncate:
		return f.attrs.Mode.IsRegular() && c.Offset >= 0 && c.Offset <= maxFileSize
	case opSetAttributes:
		return c.Attributes != nil && c.Attributes.Mode.Type() == f.attrs.Mode.Type()
	}
	return c.Op == opSetModTime
}

// apply makes a change in memory. Both new changes and replayed ones come here.
func (f *File) apply(c Change) {
	name := string(c.Name)
	switch c.Op {
	case opCreate, opMkdir:
		f.create(c)
	case opLink:
		f.setEntry(name, entry{file: f.volume.byID[c.ID]})
	case opRename:
		oldDir, oldName := f.volume.renamedEntry(c)
		f.moveHere(oldDir, oldName, name)
		oldDir.touch(c.Time)
	case opRemove:
		f.removeEntry(name)
	case opAppend:
		f.writeAt(c.Data, len(f.content))
	case opWrite:
		f.writeAt(c.Data, int(c.Offset))
	case opTruncate:
		f.resize(int(c.Offset))
	case opSetAttributes:
		f.attrs = *c.Attributes
	case opSetModTime:
		f.modTime = c.Time
	}
	f.touch(c.Time)
}

// touch sets the modification time, if a change has one.
func (f *File) touch(modTime int64) {
	if modTime != 0 {
		f.modTime = modTime
	}
}

func (f *File) writeAt(data []byte, offset int) {
	f.resize(max(len(f.content), offset+len(data)))
	copy(f.content[offset:], data)
}

// create adds a new file to the directory f.
func (f *File) create(c Change) {
	child := f.volume.byID[c.ID] // exists only while a rewritten log is replayed
	if child == nil {
		child = &File{volume: f.volume, id: c.ID, modTime: time.Now().UnixNano()}
		f.volume.byID[c.ID] = child
		f.volume.addUsage(0, 1)
	}
	// A log may lack attributes. Then the user who has written the file is unknown, so everyone may use it.
	child.attrs = Attributes{Mode: fs.ModePerm}
	if c.Attributes != nil {
		child.attrs = *c.Attributes
	}
	if c.Op == opMkdir {
		child.attrs.Mode |= fs.ModeDir
	}
	child.parent = f
	child.touch(c.Time)
	child.setContent(c.Data)
	f.setEntry(string(c.Name), entry{file: child})
}

// renamedEntry returns the entry that a rename removes. A log may leave it out for a file that has only one name.
func (v *volume) renamedEntry(c Change) (dir *File, name string) {
	if len(c.OldName) > 0 {
		return v.byID[c.OldDir], string(c.OldName)
	}
	if file := v.byID[c.ID]; file != nil && file.parent != nil {
		for name, e := range file.parent.entries {
			if e.file == file {
				return file.parent, name
			}
		}
	}
	return nil, ""
}

// moveHere moves a file into the directory f, and replaces any file that has the new name.
func (f *File) moveHere(oldDir *File, oldName, name string) {
	if oldDir == f && oldName == name {
		return
	}
	moved := oldDir.entries[oldName]
	f.setEntry(name, moved)
	oldDir.removeEntry(oldName)
	moved.file.parent = f
}

// contains reports whether f is the directory dir, or one of those above it.
func (f *File) contains(dir *File) bool {
	for ; dir != nil; dir = dir.parent {
		if dir == f {
			return true
		}
	}
	return false
}
