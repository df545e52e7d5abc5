package memfs

import (
	"io/fs"
	"slices"
)

// A User is the identity that the permissions of a file are checked against.
type User struct {
	UID, GID     uint32
	Groups       []uint32 // the supplementary groups
	Capabilities Capabilities
}

// Capabilities is a set of Linux capabilities. Each lets a process do one of the things that only root may do. The
// bits have Linux's numbers.
type Capabilities uint64

// The capabilities that the simulator checks.
const (
	CapChown          Capabilities = 1 << 0
	CapDACOverride    Capabilities = 1 << 1 // ignore the modes of files
	CapDACReadSearch  Capabilities = 1 << 2 // ignore them only for reading
	CapFOwner         Capabilities = 1 << 3 // act as the owner of any file
	CapFSetID         Capabilities = 1 << 4 // keep the setuid and setgid bits where they would be cleared
	CapKill           Capabilities = 1 << 5
	CapSetGID         Capabilities = 1 << 6
	CapSetUID         Capabilities = 1 << 7
	CapNetBindService Capabilities = 1 << 10
	CapNetRaw         Capabilities = 1 << 13

	// DefaultCapabilities are those that containerd gives to a container's root user.
	DefaultCapabilities Capabilities = 0xa80425fb
)

// Has reports whether the set contains a capability.
func (c Capabilities) Has(capability Capabilities) bool { return c&capability != 0 }

// Root is the user of a container that sets none.
var Root = User{Capabilities: DefaultCapabilities}

// What Access can ask about.
const (
	MayExecute fs.FileMode = 1
	MayWrite   fs.FileMode = 2
	MayRead    fs.FileMode = 4
)

// modeBits are the bits of a mode that chmod can change.
const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func (u User) isInGroup(gid uint32) bool { return u.GID == gid || slices.Contains(u.Groups, gid) }

func (u User) actsAsOwner(f *File) bool { return u.UID == f.attrs.UID || u.Capabilities.Has(CapFOwner) }

// may reports whether the user may read, write or execute a file. To execute a directory is to look up a name in it.
//
// Only one of the mode's three digits applies: the owner's, else the group's, else the last. The UID 0 is not special.
// Root's power comes from its capabilities, so a container that drops them all obeys the modes like any other user.
func (u User) may(wanted fs.FileMode, f *File) bool {
	granted := f.attrs.Mode
	if u.UID == f.attrs.UID {
		granted >>= 6
	} else if u.isInGroup(f.attrs.GID) {
		granted >>= 3
	}
	if wanted&^granted == 0 {
		return true
	}
	if u.Capabilities.Has(CapDACReadSearch) && (wanted == MayRead || (f.isDir() && wanted&MayWrite == 0)) {
		return true
	}
	// Even root cannot execute a file that nobody may execute.
	isProgram := f.attrs.Mode&0o111 != 0
	return u.Capabilities.Has(CapDACOverride) && (wanted&MayExecute == 0 || f.isDir() || isProgram)
}

// checkDelete returns an error unless the user may remove a file's name from a directory. The file's own mode does not
// matter. In a sticky directory, such as /tmp, users can remove only their own files.
func (u User) checkDelete(dir, f *File) error {
	if !u.may(MayWrite|MayExecute, dir) {
		return ErrPermission
	}
	if dir.attrs.Mode&fs.ModeSticky != 0 && u.UID != dir.attrs.UID && !u.actsAsOwner(f) {
		return ErrNotPermitted
	}
	return nil
}

// newAttributes returns the attributes of a file that the user creates in a directory. A setgid directory passes its
// group on, which is how the new files of a volume get the pod's fsGroup.
func (u User) newAttributes(dir *File, mode fs.FileMode) Attributes {
	attributes := Attributes{Mode: mode, UID: u.UID, GID: u.GID}
	if dir.attrs.Mode&fs.ModeSetgid != 0 {
		attributes.GID = dir.attrs.GID
		if mode.IsDir() {
			attributes.Mode |= fs.ModeSetgid
		}
	}
	return attributes
}
