package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/orrery-k8s/orrery/kubelet/internal/memfs"
)

// maxCopy is the size from which a disk counts as full. All of it is written out at each change.
const maxCopy = 1 << 20

// A hostCopy is a memfs.Copy in one file of the host's.
type hostCopy struct {
	dir     string
	lock    *os.File
	last    []byte // that was read or written
	trouble error
}

// keep gives a folder its copy in a folder of the host's.
func keep(folder *memfs.File, dir string) error {
	probe := &hostCopy{dir: dir}
	probe.Begin()
	probe.End(nil)
	if probe.trouble == nil {
		folder.Keep(&hostCopy{dir: dir})
	}
	return probe.trouble
}

func (c *hostCopy) file() string { return filepath.Join(c.dir, "files.json") }

func (c *hostCopy) Begin() *memfs.Snapshot {
	if c.lock, c.trouble = os.Open(c.dir); c.trouble != nil {
		return nil
	}
	c.trouble = syscall.Flock(int(c.lock.Fd()), syscall.LOCK_EX)
	data, err := os.ReadFile(c.file())
	if errors.Is(err, fs.ErrNotExist) || err == nil && bytes.Equal(data, c.last) {
		return nil
	}
	var news memfs.Snapshot
	if err = cmp.Or(err, json.Unmarshal(data, &news)); err != nil {
		c.trouble = fmt.Errorf("reading %s: %w", c.file(), err)
		return nil
	}
	c.last = data
	return &news
}

func (c *hostCopy) End(now *memfs.Snapshot) {
	defer c.lock.Close()
	if now == nil || c.trouble != nil {
		return
	}
	data, _ := json.Marshal(now) // bytes and strings always encode
	if bytes.Equal(data, c.last) {
		return
	}
	if os.WriteFile(c.file()+".new", data, 0o600) == nil && os.Rename(c.file()+".new", c.file()) == nil {
		c.last = data
	} else {
		c.last = nil // the change is undone at the next look, so it does not seem to have been stored
	}
}

func (c *hostCopy) Refusal() error {
	if len(c.last) > maxCopy {
		return errors.New("No space left on device")
	}
	return c.trouble
}
