package memfs

import (
	"errors"
	"io/fs"
	"time"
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
	CapFOwner         Capabilities = 1 << 3 // act as the owner of any file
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

// What Access can ask about.
const (
	MayExecute fs.FileMode = 1
	MayWrite   fs.FileMode = 2
	MayRead    fs.FileMode = 4
)

// More errors with Linux's wording.
var (
	ErrPermission   = errors.New("Permission denied")
	ErrNotPermitted = errors.New("Operation not permitted")
	ErrNotEmpty     = errors.New("Directory not empty")
	ErrLoop         = errors.New("Too many levels of symbolic links")
	ErrInvalid      = errors.New("Invalid argument")
	ErrNameTooLong  = errors.New("File name too long")
	ErrBadFile      = errors.New("Bad file descriptor")
)

// Info describes a file, as the system call stat does.
type Info struct {
	Mode          fs.FileMode // with the type, and the setuid, setgid and sticky bits
	UID, GID      uint32
	Size          int64
	Links         int
	ModTime       time.Time
	Device, Inode uint64 // together they identify the file
}

// IsDir reports whether the file is a directory.
func (i Info) IsDir() bool { return i.Mode.IsDir() }

// MountInfo describes one mount of a tree, for df and /proc/mounts.
type MountInfo struct {
	Path           string
	ReadOnly       bool
	InMemory       bool // whether Linux would call it a tmpfs
	Capacity, Used int64
}

// A View is a Tree as one process sees it. Its methods are Linux's system calls on paths. They resolve a relative path
// from Dir, follow symbolic links, and check the permissions of User. Their errors are the bare ones of this package.
type View struct {
	Tree  Tree
	User  User
	Dir   string // the working directory, without symbolic links
	Umask fs.FileMode
}

var errTODO = errors.New("TODO")

func (v View) OpenFile(name string, flags int, perm fs.FileMode) (*Handle, error) {
	return nil, errTODO
}
func (v View) Stat(name string) (Info, error)               { return Info{}, errTODO }
func (v View) Lstat(name string) (Info, error)              { return Info{}, errTODO }
func (v View) Access(name string, wanted fs.FileMode) error { return errTODO }
func (v View) ReadDir(name string) ([]string, error)        { return nil, errTODO }
func (v View) Mkdir(name string, perm fs.FileMode) error    { return errTODO }
func (v View) MkdirAll(name string, perm fs.FileMode) error { return errTODO }
func (v View) Unlink(name string) error                     { return errTODO }
func (v View) Rmdir(name string) error                      { return errTODO }
func (v View) Rename(from, to string) error                 { return errTODO }
func (v View) Symlink(target, name string) error            { return errTODO }
func (v View) Link(existing, name string) error             { return errTODO }
func (v View) Readlink(name string) (string, error)         { return "", errTODO }
func (v View) RealPath(name string) (string, error)         { return "", errTODO }
func (v View) Chmod(name string, mode fs.FileMode) error    { return errTODO }

// Chown leaves an ID of -1 as it is.
func (v View) Chown(name string, uid, gid int64) error   { return errTODO }
func (v View) Lchown(name string, uid, gid int64) error  { return errTODO }
func (v View) SetModTime(name string, t time.Time) error { return errTODO }
func (v View) MountOf(name string) (MountInfo, error)    { return MountInfo{}, errTODO }
func (v View) Mounts() []MountInfo                       { return nil }

// A Handle is an open file, with a position. It is safe for concurrent use, and holds a reference until it is closed.
type Handle struct{}

func (h *Handle) Read(p []byte) (int, error)                   { return 0, errTODO }
func (h *Handle) Write(p []byte) (int, error)                  { return 0, errTODO }
func (h *Handle) Seek(offset int64, whence int) (int64, error) { return 0, errTODO }
func (h *Handle) Truncate(size int64) error                    { return errTODO }
func (h *Handle) Stat() Info                                   { return Info{} }
func (h *Handle) Close() error                                 { return nil }

// An Entry is one file, directory or symbolic link of an image.
type Entry struct {
	Path     string
	Mode     fs.FileMode // with the type
	UID, GID uint32
	Content  string // of a symbolic link, its target
}

// A Layer is the files of an image. It never changes, and all containers of the image share it.
type Layer struct{}

// NewLayer returns a layer. Missing parent directories get the mode 755. A later entry replaces an earlier one.
func NewLayer(entries []Entry) *Layer { return &Layer{} }

// NewRoot returns a container's writable root directory, which starts with the layer's files. They take none of its
// space until they are changed. The caller holds a reference to it.
func (l *Layer) NewRoot() *File { return NewDir() }

// NewGeneratedDir returns a read-only directory such as /proc. generate is called each time that a path leads into it,
// without any lock of this package, and returns its entries, with paths relative to it.
func NewGeneratedDir(generate func() []Entry) *File { return NewDir() }
