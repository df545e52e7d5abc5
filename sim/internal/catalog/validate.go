package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
)

// validate checks what can be checked without the entry's bases.
func (e *Entry) validate() error {
	for _, check := range []func() error{e.validateNames, e.validateConfig, e.validateSize, e.validateFiles, e.validateServers} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (e *Entry) validateNames() error {
	if len(e.Names) == 0 && (e.ID == "" || len(e.Tags) > 0) {
		return e.errorAt(errors.New("is required, such as [example.com/shop]"), "names")
	}
	if len(e.Names) > 0 && len(e.Tags) == 0 {
		return e.errorAt(errors.New("is required, such as [latest, v1]"), "tags")
	}
	for i, name := range e.Names {
		named, err := reference.ParseNormalizedNamed(name)
		if err != nil {
			return e.errorAt(fmt.Errorf("%q: %w", name, err), "names", i)
		}
		if !reference.IsNameOnly(named) {
			return e.errorAt(fmt.Errorf("%q has a tag or a digest; list the tags under tags", name), "names", i)
		}
	}
	for i, pattern := range e.Tags {
		if _, err := compileTags(pattern); err != nil {
			return e.errorAt(err, "tags", i)
		}
	}
	return nil
}

func (e *Entry) validateConfig() error {
	for i, variable := range e.Env {
		if strings.Index(variable, "=") < 1 {
			return e.errorAt(fmt.Errorf("%q must have the form NAME=value", variable), "env", i)
		}
	}
	if _, isSignal := kernel.ParseSignal(e.StopSignal); e.StopSignal != "" && !isSignal {
		return e.errorAt(fmt.Errorf("%q is not a signal, such as SIGQUIT", e.StopSignal), "stopSignal")
	}
	if e.WorkingDir != "" && !isValidPath(e.WorkingDir) {
		return e.errorAt(errInvalidPath, "workingDir")
	}
	return nil
}

// validateUser checks that the image that was built from the entry has the user that the entry names.
func (e *Entry) validateUser(image *Image) error {
	name, _, _ := strings.Cut(e.User, ":")
	_, isNumber := accounts.ParseID(name)
	if name == "" || name == "root" || isNumber || strings.Contains("\n"+image.files["/etc/passwd"].Content, "\n"+name+":") {
		return nil
	}
	return e.errorAt(fmt.Errorf("%q is not a number, and not in the image's /etc/passwd", name), "user")
}

var errInvalidPath = errors.New("must be a path that begins with /, of at most 200 characters")

// These limit one entry. The size of its file does not, because YAML can repeat a value by an alias.
const (
	maxFiles    = 2000
	maxFileData = 1 << 20
	maxPath     = 200
	maxVersion  = 20
)

func (e *Entry) validateSize() error {
	count, size := len(e.Files)+len(e.Servers)+len(e.Remove), 0
	for _, names := range e.Programs {
		count += len(names)
	}
	for _, file := range e.Files {
		size += len(file.Content)
	}
	if count > maxFiles || size > maxFileData {
		return e.errorAt(fmt.Errorf("an entry may have %d files and programs, with %d MiB", maxFiles, maxFileData>>20), "files")
	}
	if len(e.Version) > maxVersion {
		return e.errorAt(fmt.Errorf("may have %d characters", maxVersion), "version")
	}
	return nil
}

func isValidPath(name string) bool { return path.IsAbs(name) && len(name) <= maxPath }

func (e *Entry) validateFiles() error {
	for i, name := range e.Remove {
		if !isValidPath(name) {
			return e.errorAt(errInvalidPath, "remove", i)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(e.Programs)) {
		if !isValidPath(dir) {
			return e.errorAt(errInvalidPath, "programs", dir)
		}
		for _, program := range e.Programs[dir] {
			if name, _, _ := strings.Cut(program, "="); strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/, ") {
				return e.errorAt(fmt.Errorf("%q is not the name of a program", program), "programs", dir)
			}
		}
	}
	for i, file := range e.Files {
		if field, err := file.validate(); err != nil {
			return e.errorAt(err, "files", i, field)
		}
	}
	return nil
}

// validate returns the first field that is wrong, and why.
func (f File) validate() (string, error) {
	if !isValidPath(f.Path) || path.Clean(f.Path) == "/" {
		return "path", errInvalidPath
	}
	if f.Content != "" && (f.isDir() || f.Link != "") {
		return "content", errors.New("must be empty for a directory or a symbolic link")
	}
	if f.isDir() && f.Link != "" {
		return "path", errors.New("must not end with / for a symbolic link")
	}
	if _, err := f.mode(); err != nil {
		return "mode", err
	}
	_, _, err := f.owner()
	return "owner", err
}

func (f File) isDir() bool { return strings.HasSuffix(f.Path, "/") }

// mode returns the file's type and permissions.
func (f File) mode() (fs.FileMode, error) {
	var mode fs.FileMode
	text := "644"
	switch {
	case f.Link != "":
		return fs.ModeSymlink | 0o777, nil
	case f.isDir():
		mode, text = fs.ModeDir, "755"
	case strings.HasPrefix(f.Content, "#!"):
		text = "755"
	}
	if f.Mode != "" {
		text = strings.TrimPrefix(f.Mode, "0o")
	}
	bits, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return 0, fmt.Errorf("%q is not an octal mode, such as 644", f.Mode)
	}
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if bits&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	return mode | fs.FileMode(bits).Perm(), nil
}

func (f File) owner() (uid, gid uint32, err error) {
	if f.Owner == "" {
		return 0, 0, nil
	}
	user, group, _ := strings.Cut(f.Owner, ":")
	parsedUID, uidErr := strconv.ParseUint(user, 10, 32)
	parsedGID, gidErr := strconv.ParseUint(group, 10, 32)
	if uidErr != nil || gidErr != nil {
		return 0, 0, fmt.Errorf("%q is not the numbers of a user and a group, such as 1000:1000", f.Owner)
	}
	return uint32(parsedUID), uint32(parsedGID), nil
}
