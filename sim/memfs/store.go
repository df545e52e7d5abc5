package memfs

import (
	"io/fs"
	"iter"
	"maps"
	"slices"
)

// A persistent volume is in memory like any other, and also has a write-ahead log: each change is stored before it is
// applied, so a change that cannot be stored fails. Replaying the log rebuilds the volume. The kubelets that share a
// network disk share its log, and each replays what the others have added before it reads or writes.

// A Store holds the log of one volume.
type Store interface {
	// Lock excludes other processes until Unlock, and calls apply with each change that this process has not seen.
	// If the log has been rewritten, it calls reset first, and starts from the beginning. On an error it holds no lock.
	Lock(reset func(), apply func(Change) error) error
	// Unlock lets other processes use the log again.
	Unlock()
	// Append stores a change completely, or returns an error.
	Append(Change) error
	// Compact may replace the log with the given changes, which have the same result. They hold about size bytes.
	Compact(size int64, changes iter.Seq[Change])
}

// NewPersistentDir returns the root directory of the volume that is in a store. Its mode is 777, unless the log says
// otherwise. The caller holds a reference to it.
func NewPersistentDir(store Store) *File {
	v := newVolume(fs.ModeDir | fs.ModePerm)
	v.store = store
	return v.root
}

// Load reads the log of the file's volume. If it returns an error, writes to the volume would fail too.
func (f *File) Load() error {
	mu.Lock()
	defer mu.Unlock()
	return f.volume.update(func() error { return nil })
}

// refresh brings a volume up to date before a read. If the log cannot be read, the volume keeps its last known state.
func (v *volume) refresh() {
	if v.store != nil && !v.isLocked && v.lockStore() == nil {
		v.unlockStore()
	}
}

// update brings a volume up to date, and then calls a function that may commit changes. No other process can write to
// the volume in between.
func (v *volume) update(change func() error) error {
	if v.store == nil {
		return change()
	}
	if err := v.lockStore(); err != nil {
		return err
	}
	defer v.unlockStore()
	if err := change(); err != nil {
		return err
	}
	v.store.Compact(v.size(), func(yield func(Change) bool) { v.root.yieldChanges(map[*File]bool{}, yield) })
	return nil
}

// lockStore locks the volume's log, and applies the changes that other processes have added.
func (v *volume) lockStore() error {
	if v.root.refs == 0 { // the volume is unmounted, and its files have been freed
		return ErrNotExist
	}
	// A reset takes away all names, and the replay gives them back. The files are kept in between, because a system
	// call may have looked one up already.
	var kept []*File
	reset := func() {
		for file := range maps.Values(v.byID) {
			file.refs++
			kept = append(kept, file)
		}
		v.root.removeEntries()
	}
	err := v.store.Lock(reset, v.replay)
	for _, file := range kept {
		file.release()
	}
	v.isLocked = err == nil
	return err
}

func (v *volume) unlockStore() {
	v.isLocked = false
	v.store.Unlock()
}

// yieldChanges yields the changes that would rebuild this file, once it has been created. created has the files that
// already have a name. It returns false if yield has asked to stop.
func (f *File) yieldChanges(created map[*File]bool, yield func(Change) bool) bool {
	created[f] = true
	if f == f.volume.root && !yield(Change{Op: opSetAttributes, Attributes: &f.attrs}) {
		return false
	}
	if f.attrs.Mode.IsRegular() {
		for data := range slices.Chunk(f.content, 64<<10) {
			if !yield(AppendChange(f.id, data)) {
				return false
			}
		}
	}
	for name, e := range f.entries {
		if !f.yieldEntry(name, e.file, created, yield) {
			return false
		}
	}
	return yield(Change{Op: opSetModTime, File: f.id, Time: f.modTime})
}

func (f *File) yieldEntry(name string, child *File, created map[*File]bool, yield func(Change) bool) bool {
	if created[child] {
		return yield(Change{Op: opLink, File: f.id, Name: []byte(name), ID: child.id})
	}
	create := CreateChange(f.id, name, child.id, child.isDir())
	create.Attributes = &child.attrs
	if child.isSymlink() {
		create.Data = child.content
	}
	return yield(create) && child.yieldChanges(created, yield)
}
