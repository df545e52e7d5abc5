package memfs

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// This file has the system calls that add and remove the entries of directories.

// changeEntry calls a function that may change a directory's entry. No other node can write to the volume meanwhile.
func (w *walk) changeEntry(dir *dentry, name string, change func(*dentry) error) error {
	return dir.volume().update(func() error {
		d, err := w.child(dir, name)
		if err != nil {
			return err
		}
		return change(d)
	})
}

// addEntry calls a function that gives a file a new name, unless that name is taken.
func (v View) addEntry(name string, isDir bool, add func(*dentry) error) error {
	w := &walk{View: v}
	dir, base, err := w.findParent(name)
	if err != nil {
		return err
	}
	return w.changeEntry(dir, base, func(d *dentry) error {
		if d.file != nil {
			return ErrExist
		}
		if !isDir && strings.HasSuffix(name, "/") {
			return ErrNotExist
		}
		return add(d)
	})
}

// checkCreate returns an error unless the user may add an entry to a directory.
func (v View) checkCreate(dir *dentry) error {
	if err := v.checkMountWritable(dir); err != nil {
		return err
	}
	if dir.file.isDeleted() {
		return ErrNotExist
	}
	if !v.User.may(MayWrite|MayExecute, dir.file) {
		return ErrPermission
	}
	return nil
}

// create makes the missing file of a dentry.
func (v View) create(d *dentry, mode fs.FileMode, content []byte) error {
	if err := v.checkCreate(d.parent); err != nil {
		return err
	}
	dir := d.parent.copyUp()
	if mode.IsDir() && dir.depth() >= maxDepth {
		return ErrNameTooLong
	}
	if !v.ignoresLimits && (!dir.volume.hasRoomForFile() || int64(len(content)) > dir.volume.available()) {
		return ErrNoSpace
	}
	attributes := v.User.newAttributes(dir, mode)
	c := CreateChange(dir.id, d.name(), dir.volume.newID(), mode.IsDir())
	c.Attributes, c.Data = &attributes, content
	if err := dir.commit(c); err != nil {
		return err
	}
	d.file = dir.lookup(d.name()).file
	return nil
}

// Mkdir creates a directory. Its parent must exist.
func (v View) Mkdir(name string, perm fs.FileMode) error {
	mu.Lock()
	defer mu.Unlock()
	mode := fs.ModeDir | perm&(fs.ModePerm|fs.ModeSticky)&^v.Umask
	return v.addEntry(name, true, func(d *dentry) error { return v.create(d, mode, nil) })
}

// MkdirAll creates a directory and those above it, as far as they are missing.
func (v View) MkdirAll(name string, perm fs.FileMode) error {
	err := v.Mkdir(name, perm)
	if parent, _ := path.Split(strings.TrimRight(name, "/")); errors.Is(err, ErrNotExist) && parent != "" {
		if err := v.MkdirAll(parent, perm); err != nil {
			return err
		}
		err = v.Mkdir(name, perm)
	}
	if errors.Is(err, ErrExist) {
		if info, statErr := v.Stat(name); statErr == nil && info.IsDir() {
			return nil
		}
	}
	return err
}

// makeMissingDir creates a directory in the middle of a walk.
func (w *walk) makeMissingDir(dir *dentry, name string) (made *dentry, err error) {
	err = w.changeEntry(dir, name, func(d *dentry) error {
		made = d
		if d.file != nil {
			return nil
		}
		return w.create(d, fs.ModeDir|0o755, nil)
	})
	return made, err
}

// Symlink creates a symbolic link. Its target is only text, and need not exist.
func (v View) Symlink(target, name string) error {
	if target == "" {
		return ErrNotExist
	}
	if len(target) > maxPathLength {
		return ErrNameTooLong
	}
	mu.Lock()
	defer mu.Unlock()
	return v.addEntry(name, false, func(d *dentry) error { return v.create(d, fs.ModeSymlink|fs.ModePerm, []byte(target)) })
}

// Link creates a hard link: another name for an existing file.
func (v View) Link(existing, name string) error {
	mu.Lock()
	defer mu.Unlock()
	old, err := v.find(existing, false)
	if err != nil {
		return err
	}
	return v.addEntry(name, false, func(d *dentry) error {
		if err := v.checkLink(old, d.parent); err != nil {
			return err
		}
		return d.parent.copyUp().commit(Change{Op: opLink, Name: []byte(d.name()), ID: old.copyUp().id})
	})
}

func (v View) checkLink(old, dir *dentry) error {
	if err := v.checkMountWritable(dir); err != nil {
		return err
	}
	if old.mount != dir.mount {
		return ErrCrossDevice
	}
	// This is the rule of the setting fs.protected_hardlinks, which distributions turn on.
	if !v.User.actsAsOwner(old.file) && (!old.file.attrs.Mode.IsRegular() || !v.User.may(MayRead|MayWrite, old.file)) {
		return ErrNotPermitted
	}
	if err := v.checkCreate(dir); err != nil {
		return err
	}
	switch {
	case old.file.isDir():
		return ErrNotPermitted
	case old.file.isDeleted():
		return ErrNotExist
	case !dir.volume().hasRoomForFile():
		return ErrNoSpace
	}
	return nil
}

// Unlink removes a name of a file that is not a directory. The file remains for as long as it is open.
func (v View) Unlink(name string) error {
	mu.Lock()
	defer mu.Unlock()
	w := &walk{View: v}
	dir, base, err := w.findParent(name)
	if err != nil {
		return err
	}
	if isSpecialName(base) {
		return ErrIsDir
	}
	return w.removeEntry(dir, base, func(d *dentry) error {
		if !strings.HasSuffix(name, "/") {
			return v.checkRemove(d, false)
		}
		if d.file.isDir() {
			return ErrIsDir
		}
		return ErrNotDir
	})
}

// Rmdir removes an empty directory.
func (v View) Rmdir(name string) error {
	mu.Lock()
	defer mu.Unlock()
	w := &walk{View: v}
	dir, base, err := w.findParent(name)
	if err != nil {
		return err
	}
	switch base {
	case "":
		return ErrBusy
	case ".":
		return ErrInvalid
	case "..":
		return ErrNotEmpty
	}
	return w.removeEntry(dir, base, func(d *dentry) error {
		if err := v.checkRemove(d, true); err != nil {
			return err
		}
		if !d.file.isEmptyDir() {
			return ErrNotEmpty
		}
		return nil
	})
}

// removeEntry removes an existing entry with everything under it, if check returns no error.
func (w *walk) removeEntry(dir *dentry, name string, check func(*dentry) error) error {
	if err := w.checkMountWritable(dir); err != nil {
		return err
	}
	return w.changeEntry(dir, name, func(d *dentry) error {
		if d.file == nil {
			return ErrNotExist
		}
		if err := check(d); err != nil {
			return err
		}
		return dir.copyUp().commit(Change{Op: opRemove, Name: []byte(name)})
	})
}

// checkRemove returns an error unless the user may remove or replace an entry, which must be a directory or must not.
func (v View) checkRemove(d *dentry, wantsDir bool) error {
	if err := v.User.checkDelete(d.parent.file, d.file); err != nil {
		return err
	}
	switch {
	case wantsDir && !d.file.isDir():
		return ErrNotDir
	case !wantsDir && d.file.isDir():
		return ErrIsDir
	case d.isMountPoint():
		return ErrBusy
	}
	return nil
}
