package datadir

import (
	"errors"
	"fmt"
	"syscall"
)

// reserve is what has to be free on the disk. It covers a new file of the log, and the writes that are under way.
const reserve = 32 << 20

// CheckDisk fails if a folder's disk is as good as full. etcd must not find that out itself: a write to its files that
// fails ends its process. A disk that cannot be measured passes.
func CheckDisk(dir string) error {
	var disk syscall.Statfs_t
	measured := syscall.Statfs(dir, &disk) == nil && disk.Blocks > 0
	if free := disk.Bavail * uint64(disk.Bsize); measured && free < reserve {
		return fmt.Errorf("the disk of %s is full, with %d MiB free where etcd needs %d: delete other files from it",
			dir, free>>20, reserve>>20)
	}
	return nil
}

// Quota is how much a database may hold, which is etcd's default. Tests lower it.
var Quota int64 = 2 << 30

// ErrQuota begins with etcd's own words.
var ErrQuota = errors.New("etcdserver: mvcc: database space exceeded: the objects fill etcd's quota of 2 GiB: " +
	"delete some large ones, and try again in a few seconds")
