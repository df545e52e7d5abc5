package kernel

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Scripts name the descriptors 0 to 9, and children inherit those. What a program opens gets a higher number.
const (
	firstPrivateDescriptor = 10
	maxDescriptors         = 256
)

// These errors have Linux's wording, because the programs print them.
var (
	ErrBrokenPipe   = errors.New("Broken pipe")
	ErrTooManyFiles = errors.New("Too many open files")
	ErrCannotSeek   = errors.New("Illegal seek")
)

// A stream is what a file descriptor reads and writes: a file, a pipe, a terminal or a device. A call that has to wait
// returns when its context ends.
type stream interface {
	read(ctx context.Context, buffer []byte) (int, error)
	write(ctx context.Context, data []byte) (int, error)
	stat() memfs.Info
	close()
}

// An openFile is a stream with the number of descriptors that refer to it. It is closed with the last of them. That is
// how the reader of a pipe learns that all writers have exited.
type openFile struct {
	stream
	references atomic.Int32
}

// newOpenFile returns an open file to which the caller holds a reference.
func newOpenFile(s stream) *openFile {
	file := &openFile{stream: s}
	file.references.Add(1)
	return file
}

func (f *openFile) release() {
	if f != nil && f.references.Add(-1) == 0 {
		f.close()
	}
}

// A File is a file descriptor of a process. It is closed when the process exits, if not before.
type File struct {
	process *Process
	number  int
}

// File returns the descriptor with a number, whether or not it is open.
func (p *Process) File(number int) *File { return &File{p, number} }

// Open opens a file for reading.
func (p *Process) Open(name string) (*File, error) { return p.OpenFile(name, memfs.ReadOnly, 0) }

// Create creates or empties a file, and opens it for writing.
func (p *Process) Create(name string) (*File, error) {
	return p.OpenFile(name, memfs.WriteOnly|memfs.Create|memfs.Truncate, 0o666)
}

// OpenFile opens a file or a device, with the flags of package memfs.
func (p *Process) OpenFile(name string, flags int, perm fs.FileMode) (*File, error) {
	p.Work(openCost)
	file, err := p.open(name, flags, perm)
	if err != nil {
		return nil, err
	}
	defer file.release()
	return p.newDescriptor(file)
}

// ReadFile returns the content of a file. See [File.ReadAll].
func (p *Process) ReadFile(name string) ([]byte, error) {
	file, err := p.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.ReadAll()
}

// WriteFile creates or overwrites a file.
func (p *Process) WriteFile(name string, content []byte) error {
	file, err := p.Create(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(content)
	return err
}

// newDescriptor gives an open file the lowest free private number.
func (p *Process) newDescriptor(file *openFile) (*File, error) {
	file.references.Add(1)
	p.Container.mu.Lock()
	for number := firstPrivateDescriptor; number < maxDescriptors && !p.exited; number++ {
		if p.descriptors[number] == nil {
			p.descriptors[number] = file
			p.Container.mu.Unlock()
			return p.File(number), nil
		}
	}
	p.Container.mu.Unlock()
	file.release()
	p.checkAlive()
	return nil, ErrTooManyFiles
}

// setDescriptor makes a number refer to an open file, or to none if file is nil.
func (p *Process) setDescriptor(number int, file *openFile) {
	if file != nil {
		file.references.Add(1)
	}
	p.Container.mu.Lock()
	replaced := p.descriptors[number]
	switch {
	case p.exited:
		replaced = file
	case file == nil:
		delete(p.descriptors, number)
	default:
		p.descriptors[number] = file
	}
	p.Container.mu.Unlock()
	replaced.release()
}

// inheritableDescriptors returns a copy of the descriptors 0 to 9, with a new reference to each. The caller holds the
// container's mu.
func (p *Process) inheritableDescriptors() map[int]*openFile {
	copies := map[int]*openFile{}
	for number, file := range p.descriptors {
		if number < firstPrivateDescriptor {
			file.references.Add(1)
			copies[number] = file
		}
	}
	return copies
}

// replaceDescriptors closes all descriptors, and takes over the given ones.
func (p *Process) replaceDescriptors(descriptors map[int]*openFile) {
	p.Container.mu.Lock()
	if !p.exited {
		p.descriptors, descriptors = descriptors, p.descriptors
	}
	p.Container.mu.Unlock()
	for _, file := range descriptors {
		file.release()
	}
}

// lookup returns what the descriptor refers to, or nil if it is not open.
func (f *File) lookup() *openFile {
	f.process.Container.mu.Lock()
	file, exited := f.process.descriptors[f.number], f.process.exited
	f.process.Container.mu.Unlock()
	if exited {
		runtime.Goexit()
	}
	return file
}

// Dup returns a second, private descriptor for the same open file. The two share their position.
func (f *File) Dup() (*File, error) {
	file := f.lookup()
	if file == nil {
		return nil, memfs.ErrBadFile
	}
	return f.process.newDescriptor(file)
}

// DupTo makes another number refer to the same open file, as a shell's redirection does.
func (f *File) DupTo(number int) error {
	file := f.lookup()
	if file == nil {
		return memfs.ErrBadFile
	}
	f.process.setDescriptor(number, file)
	return nil
}

// Close closes the descriptor. It never fails.
func (f *File) Close() error {
	f.process.setDescriptor(f.number, nil)
	return nil
}

func (f *File) Read(buffer []byte) (int, error) { return f.ReadContext(f.process.ctx, buffer) }

// ReadContext is Read, but stops waiting when a context ends. That must derive from the process's context.
func (f *File) ReadContext(ctx context.Context, buffer []byte) (int, error) {
	file := f.lookup()
	if file == nil {
		return 0, memfs.ErrBadFile
	}
	n, err := file.read(ctx, buffer)
	f.process.Work(readCost(file.stream, n))
	return n, err
}

// ReadAll reads to the end. What it returns counts as memory that the process holds, until it exits or calls
// Hold with a negative size.
func (f *File) ReadAll() ([]byte, error) {
	var content []byte
	buffer := make([]byte, 8<<10)
	for {
		n, err := f.Read(buffer)
		f.process.Hold(int64(n))
		content = append(content, buffer[:n]...)
		if errors.Is(err, io.EOF) {
			return content, nil
		}
		if err != nil {
			return content, err
		}
	}
}

// Write writes all of data, or returns an error. Writing to a pipe that nobody reads raises SIGPIPE.
func (f *File) Write(data []byte) (int, error) {
	file := f.lookup()
	if file == nil {
		return 0, memfs.ErrBadFile
	}
	n, err := file.write(f.process.ctx, data)
	if errors.Is(err, ErrBrokenPipe) {
		f.process.deliver(SIGPIPE)
	}
	f.process.Work(writeCost(file.stream, data[:n]))
	return n, err
}

// Seek moves the position of a regular file.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	file, isRegular := f.stream().(regularFile)
	if !isRegular {
		return 0, ErrCannotSeek
	}
	return file.handle.Seek(offset, whence)
}

// Truncate changes the size of a regular file. That costs as much as writing it, because a simulated file has no holes.
func (f *File) Truncate(size int64) error {
	file, isRegular := f.stream().(regularFile)
	if !isRegular {
		return memfs.ErrInvalid
	}
	if err := file.handle.Truncate(size); err != nil {
		return err
	}
	f.process.Work(time.Duration(size) * byteCost)
	return nil
}

// Stat describes the open file. A pipe has the mode fs.ModeNamedPipe, and a terminal fs.ModeCharDevice.
func (f *File) Stat() (memfs.Info, error) {
	file := f.lookup()
	if file == nil {
		return memfs.Info{}, memfs.ErrBadFile
	}
	return file.stat(), nil
}

// Terminal returns the terminal that the descriptor refers to, or nil.
func (f *File) Terminal() *Terminal {
	terminal, _ := f.stream().(*Terminal)
	return terminal
}

// IsLog reports whether what is written goes to the container's log.
func (f *File) IsLog() bool { return isLog(f.stream()) }

func (f *File) stream() stream {
	if file := f.lookup(); file != nil {
		return file.stream
	}
	return nil
}
