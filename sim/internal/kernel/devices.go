package kernel

import (
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"sync"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

const deviceMode = fs.ModeDevice | fs.ModeCharDevice | 0o666

// devLayer has the files that a runtime creates in each container's /dev.
var devLayer = sync.OnceValue(func() *memfs.Layer {
	entries := []memfs.Entry{
		{Path: "shm", Mode: fs.ModeDir | fs.ModeSticky | 0o777},
		{Path: "fd", Mode: fs.ModeSymlink, Content: "/proc/self/fd"},
		{Path: "stdin", Mode: fs.ModeSymlink, Content: "/proc/self/fd/0"},
		{Path: "stdout", Mode: fs.ModeSymlink, Content: "/proc/self/fd/1"},
		{Path: "stderr", Mode: fs.ModeSymlink, Content: "/proc/self/fd/2"},
	}
	for _, name := range []string{"full", "null", "random", "tty", "urandom", "zero"} {
		entries = append(entries, memfs.Entry{Path: name, Mode: deviceMode})
	}
	return memfs.NewLayer(entries)
})

// openDevice opens a device in /dev.
func (p *Process) openDevice(name string) (*openFile, error) {
	switch name {
	case "/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero":
		return newOpenFile(device(name)), nil
	case "/dev/tty":
		if terminal, hasTerminal := p.notices.(*Terminal); hasTerminal {
			return newOpenFile(terminal), nil
		}
	}
	return nil, memfs.ErrNoDevice
}

// A device is named by its path. It discards what is written to it.
type device string

func (d device) read(_ context.Context, buffer []byte) (int, error) {
	switch d {
	case "/dev/null":
		return 0, io.EOF
	case "/dev/zero", "/dev/full":
		clear(buffer)
		return len(buffer), nil
	}
	return rand.Read(buffer)
}

func (d device) write(_ context.Context, data []byte) (int, error) {
	if d == "/dev/full" {
		return 0, memfs.ErrNoSpace
	}
	return len(data), nil
}

func (d device) stat() memfs.Info { return memfs.Info{Mode: deviceMode, Links: 1} }
func (d device) close()           {}
