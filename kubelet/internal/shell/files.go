package shell

import (
	"cmp"
	"errors"
	"io"
	"path"
	"strconv"

	"github.com/orrery-k8s/orrery/kubelet/internal/memfs"
)

func (s *shell) path(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(s.dir, name)
}

func (s *shell) find(name string) *memfs.File { return s.Files.Find(s.path(name)) }

// The three functions below complain in a program's name when they fail.

func (s *shell) readFile(program, name string) ([]byte, bool) {
	switch file := s.find(name); {
	case s.path(name) == "/dev/null":
		return nil, true
	case file == nil:
		s.fail(1, "%s: can't open '%s': %v", program, name, memfs.ErrNotExist)
	case file.IsDir():
		s.fail(1, "%s: %s: %v", program, name, memfs.ErrIsDir)
	default:
		return file.Bytes(), true
	}
	return nil, false
}

func (s *shell) make(program, name string, fresh *memfs.File) *memfs.File {
	if len(s.path(name)) > 255 {
		s.fail(1, "%s: %s: File name too long", program, name)
		return nil
	}
	file, err := s.Files.Make(s.path(name), fresh)
	if err != nil {
		s.fail(1, "%s: %s: %v", program, name, err)
	} else if file == fresh && s.files.Add(1) > maxNames {
		s.kill()
	}
	return file
}

func (s *shell) create(program, name string, keep bool) io.Writer {
	if device := map[string]io.Writer{"/dev/null": io.Discard, "/dev/stdout": s.out, "/dev/stderr": s.err}[s.path(name)]; device != nil {
		return device
	}
	switch file := s.make(program, name, memfs.NewFile("")); {
	case file == nil:
	case file.IsDir():
		s.fail(1, "%s: %s: %v", program, name, memfs.ErrIsDir)
	default:
		if !keep {
			file.Become(memfs.NewFile(""))
		}
		return File{file}
	}
	return nil
}

// A File is one that is open for writing. It keeps its last 64 KiB, so a loop may write to it for ever.
type File struct{ *memfs.File }

// NewFile returns one without a name, to collect output in.
func NewFile() File { return File{memfs.NewFile("")} }

func (f File) Write(data []byte) (int, error) {
	f.Append(data, maxText)
	return len(data), nil
}

// onEach does something to each operand, and fails if any of that does.
func onEach(operands []string, do func(name string) bool) (status int) {
	for _, name := range operands {
		status = max(status, statusOf(do(name)))
	}
	return status
}

func (s *shell) touch(c call) int {
	return onEach(c.operands, func(name string) bool { return s.make("touch", name, memfs.NewFile("")) != nil })
}

func (s *shell) mkdir(c call) int {
	return onEach(c.operands, func(name string) bool { return s.make("mkdir", name, memfs.NewDir()) != nil })
}

func (s *shell) rm(c call) int {
	return onEach(c.operands, func(name string) bool {
		err := s.Files.Remove(s.path(name))
		switch {
		case err == nil:
			s.files.Add(-1)
		case c.has('f') && errors.Is(err, memfs.ErrNotExist):
		default:
			return s.fail(1, "%s: can't remove '%s': %v", c.name, name, err) == 0
		}
		return true
	})
}

func (s *shell) ls(c call) int {
	if len(c.operands) == 0 {
		c.operands = []string{"."}
	}
	return onEach(c.operands, func(name string) bool {
		file, names := s.find(name), []string{name}
		if file == nil {
			return s.fail(1, "ls: %s: %v", name, memfs.ErrNotExist) == 0
		} else if file.IsDir() {
			names = file.Names()
		}
		return onEach(names, func(name string) bool { return s.print(name+"\n") == 0 }) == 0
	})
}

// cp is also mv. Both know only files.
func (s *shell) cp(c call) int {
	if len(c.operands) < 2 {
		return s.fail(1, "%s: needs a source and a destination", c.name)
	}
	last := len(c.operands) - 1
	return onEach(c.operands[:last], func(name string) bool {
		to := c.operands[last]
		if dir := s.find(to); dir != nil && dir.IsDir() {
			to = path.Join(to, path.Base(name))
		}
		if s.path(to) == s.path(name) {
			return s.fail(1, "%s: '%s' and '%s' are the same file", c.name, name, to) == 0
		}
		content, ok := s.readFile(c.name, name)
		if !ok {
			return false
		}
		file := s.create(c.name, to, false)
		return file != nil && s.write(file, string(content)) == 0 &&
			(c.name == "cp" || s.rm(call{name: "mv", operands: []string{name}}) == 0)
	})
}

func (s *shell) test(operands []string) bool {
	switch {
	case len(operands) > 1 && operands[0] == "!":
		return !s.test(operands[1:])
	case len(operands) == 1:
		return operands[0] != ""
	case len(operands) == 2:
		file := s.find(operands[1])
		return map[string]bool{
			"-e": file != nil, "-r": file != nil, "-f": file != nil && !file.IsDir(), "-d": file != nil && file.IsDir(),
			"-s": file != nil && len(file.Bytes()) > 0, "-n": operands[1] != "", "-z": operands[1] == "",
		}[operands[0]]
	case len(operands) == 3:
		a, _ := strconv.Atoi(operands[0])
		b, _ := strconv.Atoi(operands[2])
		same, order := operands[0] == operands[2], cmp.Compare(a, b)
		return map[string]bool{
			"=": same, "==": same, "!=": !same,
			"-eq": order == 0, "-ne": order != 0, "-lt": order < 0, "-le": order <= 0, "-gt": order > 0, "-ge": order >= 0,
		}[operands[1]]
	}
	return false
}
