package memfs

import "errors"

// These errors have Linux's wording, because the simulated programs print them.
var (
	ErrNotExist     = errors.New("No such file or directory")
	ErrExist        = errors.New("File exists")
	ErrReadOnly     = errors.New("Read-only file system")
	ErrIsDir        = errors.New("Is a directory")
	ErrNotDir       = errors.New("Not a directory")
	ErrBusy         = errors.New("Device or resource busy")
	ErrNoSpace      = errors.New("No space left on device")
	ErrCrossDevice  = errors.New("Invalid cross-device link")
	ErrPermission   = errors.New("Permission denied")
	ErrNotPermitted = errors.New("Operation not permitted")
	ErrNotEmpty     = errors.New("Directory not empty")
	ErrLoop         = errors.New("Too many levels of symbolic links")
	ErrInvalid      = errors.New("Invalid argument")
	ErrNameTooLong  = errors.New("File name too long")
	ErrBadFile      = errors.New("Bad file descriptor")
	ErrNoDevice     = errors.New("No such device or address")
)
