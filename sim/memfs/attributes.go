package memfs

import (
	"io/fs"
	"math"
	"time"
)

// changeFile calls a function that may change the attributes or the time of the file at a path.
func (v View) changeFile(name string, follow bool, change func(*File) error) error {
	mu.Lock()
	defer mu.Unlock()
	d, err := v.find(name, follow)
	if err != nil {
		return err
	}
	if err := v.checkMountWritable(d); err != nil {
		return err
	}
	return d.volume().update(func() error { return change(d.copyUp()) })
}

func (f *File) setAttributes(attributes Attributes) error {
	if attributes == f.attrs {
		return nil
	}
	return f.commit(Change{Op: opSetAttributes, Attributes: &attributes})
}

// ChangeAll gives a file, and everything under it, the attributes that a function returns. It follows no symbolic
// link. The file itself comes last, so that it is unchanged if the work has not been completed.
func (f *File) ChangeAll(change func(Attributes) Attributes) error {
	mu.Lock()
	defer mu.Unlock()
	return f.volume.update(func() error {
		for file := range f.descendants() {
			if file == f {
				continue
			}
			if err := file.setAttributes(change(file.attrs)); err != nil {
				return err
			}
		}
		return f.setAttributes(change(f.attrs))
	})
}

// Chmod sets a file's permissions, and its setuid, setgid and sticky bits. Only its owner may do that.
func (v View) Chmod(name string, mode fs.FileMode) error {
	return v.changeFile(name, true, func(f *File) error {
		if !v.User.actsAsOwner(f) {
			return ErrNotPermitted
		}
		if !v.User.isInGroup(f.attrs.GID) && !v.User.Capabilities.Has(CapFSetID) {
			mode &^= fs.ModeSetgid
		}
		return f.setAttributes(Attributes{Mode: f.attrs.Mode.Type() | mode&modeBits, UID: f.attrs.UID, GID: f.attrs.GID})
	})
}

// Chown sets a file's owner and group. It leaves an ID of -1 as it is. Without CapChown, all that is allowed is for the
// owner to choose one of their own groups.
func (v View) Chown(name string, uid, gid int64) error { return v.chown(name, true, uid, gid) }

// Lchown is Chown, but changes a symbolic link itself.
func (v View) Lchown(name string, uid, gid int64) error { return v.chown(name, false, uid, gid) }

func (v View) chown(name string, follow bool, uid, gid int64) error {
	return v.changeFile(name, follow, func(f *File) error {
		changed := f.attrs
		if uid >= 0 {
			changed.UID = uint32(uid)
		}
		if gid >= 0 {
			changed.GID = uint32(gid)
		}
		ownerMay := changed.UID == f.attrs.UID && (changed.GID == f.attrs.GID || v.User.isInGroup(changed.GID))
		isAllowed := v.User.Capabilities.Has(CapChown) || (v.User.UID == f.attrs.UID && ownerMay)
		if !isAllowed && (uid >= 0 || gid >= 0) {
			return ErrNotPermitted
		}
		changed.Mode = withoutSetID(f.attrs.Mode)
		if changed.Mode != f.attrs.Mode && !v.User.actsAsOwner(f) {
			return ErrNotPermitted
		}
		return f.setAttributes(changed)
	})
}

// withoutSetID clears the bits with which a program runs as its owner or its group.
func withoutSetID(mode fs.FileMode) fs.FileMode {
	if mode.IsDir() {
		return mode
	}
	if mode&0o010 != 0 {
		mode &^= fs.ModeSetgid
	}
	return mode &^ fs.ModeSetuid
}

// changeContent commits a user's change of a file's content. That clears the setuid and setgid bits, so that nobody can
// turn another user's program into their own.
func (u User) changeContent(f *File, c Change) error {
	if !u.Capabilities.Has(CapFSetID) {
		if err := f.setAttributes(Attributes{Mode: withoutSetID(f.attrs.Mode), UID: f.attrs.UID, GID: f.attrs.GID}); err != nil {
			return err
		}
	}
	return f.commit(c)
}

// SetModTime sets a file's modification time. Its owner may choose any time. Other users who may write to the file can
// only set the current time, as "touch" does.
func (v View) SetModTime(name string, t time.Time) error {
	isNow := time.Since(t).Abs() < time.Second
	return v.changeFile(name, true, func(f *File) error {
		if !v.User.actsAsOwner(f) {
			if !isNow {
				return ErrNotPermitted
			}
			if !v.User.may(MayWrite, f) {
				return ErrPermission
			}
		}
		nanoseconds := t.Sub(time.Unix(0, 0)).Nanoseconds() // Sub stops at the limits of int64, where UnixNano overflows
		return f.commit(Change{Op: opSetModTime, Time: max(nanoseconds, math.MinInt32*int64(time.Second))})
	})
}
