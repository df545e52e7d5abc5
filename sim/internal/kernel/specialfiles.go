package kernel

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// The files in /dev, /proc and /sys are stored nowhere. Package memfs has only their names, so that they can be listed,
// and symbolic links can lead to them. The kernel makes their content when they are opened.
//
// /proc/self is a different directory for each process, but memfs does not know who is asking. So it has a directory with
// every name that a process may have, and the methods in this file replace "self" by the caller's PID.

// ErrNotSimulated is the error for a file that Linux may have in /proc or /sys, but that the simulator lacks.
var ErrNotSimulated = errors.New("Function not implemented")

// maxDevBytes limits what all containers of a node together may write to /dev.
const maxDevBytes = 16 << 20

// mountSpecialFiles mounts /dev, /proc and /sys.
func (c *Container) mountSpecialFiles() {
	dev := devLayer().NewRoot()
	dev.SetLimit(maxDevBytes, c.Node.devPool)
	dev.MarkInMemory()
	c.Files.Mount("/dev", dev, false)
	c.Files.Mount("/proc", memfs.NewGeneratedDir(c.procEntries), false)
	c.Files.Mount("/sys", memfs.NewGeneratedDir(c.sysEntries), true)
}

// open opens any kind of file. The caller must release it.
func (p *Process) open(name string, flags int, perm fs.FileMode) (*openFile, error) {
	handle, err := p.View.OpenFile(name, flags, perm)
	if errors.Is(err, memfs.ErrNoDevice) { // it is neither a regular file nor a directory
		realPath, _ := p.RealPath(name)
		if strings.HasPrefix(realPath, "/proc/") {
			return p.reopenDescriptor(realPath, flags)
		}
		return p.openDevice(realPath)
	}
	if errors.Is(err, memfs.ErrReadOnly) && strings.HasPrefix(p.absolute(name), "/proc/") {
		return nil, p.explainProcWrite(name)
	}
	if err != nil {
		return nil, p.explainMissing(name, err)
	}
	if info := handle.Stat(); info.Size == 0 && flags == memfs.ReadOnly {
		if realPath, _ := p.RealPath(name); isSpecial(realPath) {
			_ = handle.Close()
			content, err := p.generate(realPath)
			return newOpenFile(&generatedFile{info: info, content: content}), err
		}
	}
	return newOpenFile(regularFile{handle, p.absolute(name)}), nil
}

// generate returns the content of a file in /proc or /sys.
func (p *Process) generate(realPath string) (io.Reader, error) {
	p.Work(generateCost)
	if owner, rest, isOfProcess := p.splitProcPath(realPath); isOfProcess {
		return p.readProcessFile(owner, rest)
	}
	return strings.NewReader(p.Container.readKernelFile(realPath)), nil
}

func isSpecial(name string) bool {
	return strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/")
}

func (p *Process) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p.Dir, name)
}

// splitProcPath splits a path in the directory of a process, such as /proc/1/fd/2. The process is nil if it has exited.
func (p *Process) splitProcPath(name string) (owner *Process, rest string, isOfProcess bool) {
	name, isInProc := strings.CutPrefix(name, "/proc/")
	if !isInProc {
		return nil, "", false
	}
	dir, rest, _ := strings.Cut(name, "/")
	if dir == "self" {
		return p, rest, true
	}
	pid, err := strconv.Atoi(dir)
	return p.Container.PIDNamespace.find(pid), rest, err == nil
}

// explainMissing replaces ErrNotExist for a file that only the simulator may be lacking. Of /proc and /sys, it has the
// few files that people use, out of thousands.
func (p *Process) explainMissing(name string, err error) error {
	if !errors.Is(err, memfs.ErrNotExist) || !isSpecial(p.absolute(name)) {
		return err
	}
	name = p.absolute(name)
	owner, rest, isOfProcess := p.splitProcPath(name)
	if isOfProcess && !p.Container.HostPID && (owner == nil || strings.HasPrefix(rest, "fd/")) {
		return err
	}
	// Scripts look for the directories of cgroup v1, such as /sys/fs/cgroup/memory. Each file of v2 has a dot in its name.
	rest, isInCgroup := strings.CutPrefix(name, cgroupDir)
	if first, _, _ := strings.Cut(rest, "/"); isInCgroup && !strings.Contains(first, ".") {
		return err
	}
	p.NotSimulated("the file %s", name)
	return ErrNotSimulated
}

// explainProcWrite returns the error for writing to a file in /proc. Only a privileged container can change /proc/sys.
func (p *Process) explainProcWrite(name string) error {
	name = p.absolute(name)
	if strings.HasPrefix(name, "/proc/sys/") && !p.Container.Privileged {
		return memfs.ErrReadOnly
	}
	if _, err := p.View.Stat(name); err != nil && strings.Contains(name, "/fd/") {
		return err
	}
	p.NotSimulated("writing to %s", name)
	return ErrNotSimulated
}

// descriptorAt returns what a path such as /proc/1/fd/2 refers to. The caller must release it.
func (p *Process) descriptorAt(realPath string) (*Process, *openFile, error) {
	owner, rest, _ := p.splitProcPath(realPath)
	number, err := strconv.Atoi(strings.TrimPrefix(rest, "fd/"))
	if owner == nil || err != nil {
		return nil, nil, memfs.ErrNotExist
	}
	if !p.mayInspect(owner) {
		return nil, nil, memfs.ErrPermission
	}
	owner.Container.mu.Lock()
	defer owner.Container.mu.Unlock()
	file := owner.descriptors[number]
	if file == nil {
		return nil, nil, memfs.ErrNotExist
	}
	file.references.Add(1)
	return owner, file, nil
}

// mayInspect reports whether a process may see another's environment and open files.
func (p *Process) mayInspect(other *Process) bool {
	return other == p || other.Info().UID == p.User.UID || p.User.Capabilities.Has(CapSysPtrace)
}

// reopenDescriptor opens a path such as /proc/1/fd/1. That is how a command of "kubectl exec" can write to the log.
func (p *Process) reopenDescriptor(realPath string, flags int) (*openFile, error) {
	owner, file, err := p.descriptorAt(realPath)
	if err != nil {
		return nil, err
	}
	regular, isRegular := file.stream.(regularFile)
	if !isRegular {
		return file, nil
	}
	defer file.release()
	view := memfs.View{Tree: owner.Container.Files, User: p.User}
	handle, err := view.OpenFile(regular.path, flags&^memfs.Create, 0)
	return newOpenFile(regularFile{handle, regular.path}), err
}

// Stat describes the file at a path.
func (p *Process) Stat(name string) (memfs.Info, error) {
	info, err := p.View.Stat(name)
	if err != nil || info.Mode.Type() != descriptorType {
		return info, p.explainMissing(name, err)
	}
	file, err := p.followDescriptor(name)
	if err != nil {
		return memfs.Info{}, err
	}
	return file.stat(), nil
}

// Lstat is Stat, but describes a symbolic link itself.
func (p *Process) Lstat(name string) (memfs.Info, error) {
	info, err := p.View.Lstat(name)
	if err != nil || info.Mode.Type() != descriptorType {
		return info, p.explainMissing(name, err)
	}
	info.Mode, info.Size = fs.ModeSymlink|0o700, 64
	_, err = p.followDescriptor(name)
	return info, err
}

// Readlink returns the target of a symbolic link.
func (p *Process) Readlink(name string) (string, error) {
	if p.absolute(name) == "/proc/self" {
		return strconv.Itoa(p.PID), nil
	}
	if info, err := p.View.Lstat(name); err != nil || info.Mode.Type() != descriptorType {
		target, err := p.View.Readlink(name)
		return target, p.explainMissing(name, err)
	}
	file, err := p.followDescriptor(name)
	switch file := file.(type) {
	case regularFile:
		return file.path, nil
	case device:
		return string(file), nil
	case *Terminal:
		return TerminalName, nil
	}
	return "pipe:[0]", err
}

// TerminalName is the path of a container's first terminal.
const TerminalName = "/dev/pts/0"

// followDescriptor returns the stream for a path that leads to a descriptor in /proc.
func (p *Process) followDescriptor(name string) (stream, error) {
	realPath, _ := p.RealPath(name)
	_, file, err := p.descriptorAt(realPath)
	if err != nil {
		return nil, err
	}
	defer file.release()
	return file.stream, nil
}

// ReadDir returns the names in a directory, sorted, without "." and "..".
func (p *Process) ReadDir(name string) ([]string, error) {
	if absolute := p.absolute(name); absolute == "/proc/self/fd" || absolute == "/dev/fd" {
		name = "/proc/" + strconv.Itoa(p.PID) + "/fd"
	}
	names, err := p.View.ReadDir(name)
	return names, p.explainMissing(name, err)
}

// A generatedFile is an open file of /proc or /sys.
type generatedFile struct {
	info memfs.Info

	mu      sync.Mutex // several processes may share the file
	content io.Reader
}

func (f *generatedFile) read(_ context.Context, buffer []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.content.Read(buffer)
}

func (f *generatedFile) write(context.Context, []byte) (int, error) { return 0, memfs.ErrBadFile }
func (f *generatedFile) stat() memfs.Info                           { return f.info }
func (f *generatedFile) close()                                     {}
