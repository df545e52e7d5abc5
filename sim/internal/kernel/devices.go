package kernel

import (
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"path"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// findDevice returns the open file for a path such as /dev/null or /dev/stderr, or nil for any other path.
func (p *Process) findDevice(name string) *openFile {
	if !path.IsAbs(name) {
		name = path.Join(p.Dir, name)
	}
	switch name = path.Clean(name); name {
	case "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom":
		return &openFile{stream: device(name)}
	case "/dev/stdin":
		return p.Stdin.lookup()
	case "/dev/stdout":
		return p.Stdout.lookup()
	case "/dev/stderr":
		return p.Stderr.lookup()
	}
	return nil
}

// A device is named by its path. It discards what is written to it.
type device string

func (d device) read(_ context.Context, buffer []byte) (int, error) {
	switch d {
	case "/dev/null":
		return 0, io.EOF
	case "/dev/zero":
		clear(buffer)
		return len(buffer), nil
	}
	return rand.Read(buffer)
}

func (d device) write(_ context.Context, data []byte) (int, error) { return len(data), nil }
func (d device) close()                                            {}
func (d device) stat() memfs.Info {
	return memfs.Info{Mode: fs.ModeDevice | fs.ModeCharDevice | 0o666, Links: 1}
}
