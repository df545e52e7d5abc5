package memfs

import "iter"

// An entry is a name in a directory.
type entry struct {
	file    *File // nil for an entry of the image that the container has deleted, which overlayfs calls a whiteout
	isBound bool  // see Tree.Bind
}

// lookup returns a directory's entry. Its file is nil if there is none.
func (f *File) lookup(name string) entry {
	if e, found := f.entries[name]; found || f.original == nil {
		return e
	}
	return f.original.entries[name]
}

// allEntries yields a directory's own entries, and those of the image that it has not replaced or deleted.
func (f *File) allEntries() iter.Seq2[string, entry] {
	return func(yield func(string, entry) bool) {
		for name, e := range f.entries {
			if e.file != nil && !yield(name, e) {
				return
			}
		}
		if f.original == nil {
			return
		}
		for name, e := range f.original.entries {
			if _, isHidden := f.entries[name]; !isHidden && !yield(name, e) {
				return
			}
		}
	}
}

func (f *File) isEmptyDir() bool {
	for range f.allEntries() {
		return false
	}
	return true
}

// setEntry adds an entry to a directory, in place of any that has the name.
func (f *File) setEntry(name string, e entry) {
	e.file.refs++ // first, because the old entry may hold the last reference to the same file
	if !e.isBound {
		e.file.links++
		if e.file.links > 1 { // a hard link takes memory too, so it counts as a file
			f.volume.addUsage(0, 1)
		}
	}
	f.removeEntry(name)
	f.putEntry(name, e)
}

func (f *File) putEntry(name string, e entry) {
	if f.entries == nil {
		f.entries = map[string]entry{}
	}
	f.entries[name] = e
}

// removeEntry deletes an entry and everything under it. A file that is only bound there keeps its content.
func (f *File) removeEntry(name string) {
	e := f.entries[name]
	delete(f.entries, name)
	if f.original != nil && f.original.entries[name].file != nil {
		f.putEntry(name, entry{})
	}
	if e.file == nil {
		return
	}
	if !e.isBound {
		e.file.links--
		if e.file.links == 0 {
			e.file.removeEntries()
		} else {
			f.volume.addUsage(0, -1)
		}
	}
	e.file.release()
}

func (f *File) removeEntries() {
	for name, e := range f.entries {
		if e.file != nil {
			f.removeEntry(name)
		}
	}
}
