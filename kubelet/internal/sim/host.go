package sim

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/kubelet/internal/host"
	"github.com/orrery-k8s/orrery/kubelet/internal/memfs"
)

// This file is host.Host for a node whose disk is in memory.

func (r *Runtime) Machine() host.Machine {
	return host.Machine{CPUs: 4, Memory: 8 << 30, PodMemory: 8 << 30, Disk: 100 << 30, OS: "Orrery (simulated)", Kernel: "simulated"}
}

func (r *Runtime) MakeVolume(v host.Volume) error {
	_, err := r.disk.Make(v.Dir, memfs.NewDir())
	return err
}

func (r *Runtime) Project(v host.Volume, files map[string]host.File) error {
	fresh := memfs.NewDir()
	for name, file := range files {
		if _, err := memfs.NewTree(fresh).Make(name, memfs.NewFile(file.Content)); err != nil {
			return err
		}
	}
	return r.replace(v.Dir, fresh)
}

func (r *Runtime) WriteFile(name string, file host.File) error {
	return r.replace(name, memfs.NewFile(file.Content))
}

// replace changes a file for all who have it mounted.
func (r *Runtime) replace(name string, content *memfs.File) error {
	file, err := r.disk.Make(name, content)
	if err == nil {
		file.Become(content)
	}
	return err
}

func (r *Runtime) CheckHostPath(name string, kind corev1.HostPathType) error {
	switch kind {
	case corev1.HostPathDirectoryOrCreate, corev1.HostPathUnset:
		_, _ = r.disk.Make(name, memfs.NewDir())
	case corev1.HostPathFileOrCreate:
		_, _ = r.disk.Make(name, memfs.NewFile(""))
	}
	file, mode := r.disk.Find(name), fs.FileMode(0)
	if file != nil && file.IsDir() {
		mode = fs.ModeDir
	}
	return host.CheckType(name, kind, file != nil, mode)
}

func (r *Runtime) MakeSubPath(volume, subPath string) error {
	_, err := r.disk.Make(path.Join(volume, subPath), memfs.NewDir())
	return err
}

func (r *Runtime) PinSubPath(volume, subPath, at string) error {
	return r.link(path.Join(volume, subPath), at)
}

func (r *Runtime) Rename(from, to string) error {
	if err := r.link(from, to); err != nil {
		return err
	}
	return r.RemoveAll(from)
}

// link gives a file a second name.
func (r *Runtime) link(from, to string) error {
	file := r.disk.Find(from)
	if file == nil {
		return memfs.ErrNotExist
	}
	_ = r.RemoveAll(to)
	_, err := r.disk.Make(to, file)
	return err
}

func (r *Runtime) Open(name string) (io.ReadSeekCloser, error) {
	if file := r.disk.Find(name); file != nil {
		return file.Open(), nil
	}
	return nil, memfs.ErrNotExist
}

func (r *Runtime) List(dir string) []string { return cmp.Or(r.disk.Find(dir), memfs.NewDir()).Names() }

func (r *Runtime) RemoveAll(name string) error {
	if err := r.disk.Remove(name); !errors.Is(err, memfs.ErrNotExist) {
		return err
	}
	return nil
}

// A simulated container uses no CPU, so there is none to share out.

func (r *Runtime) Daemons() (time.Duration, int64)   { return 0, 0 }
func (r *Runtime) WeighCgroup(string, int64) error   { return nil }
func (r *Runtime) CgroupHasFile(string, string) bool { return false }
func (r *Runtime) RemoveCgroup(string)               {}
