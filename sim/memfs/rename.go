package memfs

import "strings"

// Rename moves a file or a directory within its mount. In the same step it replaces whatever has the new name.
func (v View) Rename(from, to string) error {
	mu.Lock()
	defer mu.Unlock()
	oldWalk, newWalk := &walk{View: v}, &walk{View: v}
	oldDir, oldName, err := oldWalk.findParent(from)
	if err != nil {
		return err
	}
	newDir, newName, err := newWalk.findParent(to)
	if err != nil {
		return err
	}
	if oldDir.mount != newDir.mount {
		return ErrCrossDevice
	}
	if isSpecialName(oldName) || isSpecialName(newName) {
		return ErrBusy
	}
	if err := v.checkMountWritable(oldDir); err != nil {
		return err
	}
	return oldWalk.changeEntry(oldDir, oldName, func(source *dentry) error {
		if source.file == nil {
			return ErrNotExist
		}
		target, err := newWalk.child(newDir, newName)
		if err != nil {
			return err
		}
		if !source.file.isDir() && (strings.HasSuffix(from, "/") || strings.HasSuffix(to, "/")) {
			return ErrNotDir
		}
		return v.move(source, target)
	})
}

func (v View) move(source, target *dentry) error {
	switch {
	case isUnder(target.path, source.path):
		return ErrInvalid
	case isUnder(source.path, target.path):
		return ErrNotEmpty
	case source.file == target.file:
		return nil
	}
	if err := v.checkMove(source, target); err != nil {
		return err
	}
	file, newDir := source.copyUp(), target.parent.copyUp()
	if newDir.depth()+file.height() > maxDepth {
		return ErrNameTooLong
	}
	err := newDir.commit(Change{
		Op: opRename, Name: []byte(target.name()), ID: file.id, OldDir: source.parent.copyUp().id, OldName: []byte(source.name()),
	})
	if err != nil {
		return err
	}
	v.Tree.moveMounts(source.path, target.path)
	return nil
}

func (v View) checkMove(source, target *dentry) error {
	isDir := source.file.isDir()
	if err := v.checkRemove(source, isDir); err != nil {
		return err
	}
	if err := v.checkCreate(target.parent); err != nil {
		return err
	}
	if target.file != nil {
		if err := v.checkRemove(target, isDir); err != nil {
			return err
		}
	}
	// A directory that gets another parent needs its ".." changed.
	if isDir && source.parent.path != target.parent.path && !v.User.may(MayWrite, source.file) {
		return ErrPermission
	}
	if target.file != nil && !target.file.isEmptyDir() {
		return ErrNotEmpty
	}
	return nil
}

// isUnder reports whether a clean path is within a directory.
func isUnder(name, dir string) bool { return strings.HasPrefix(name, dir+"/") }
