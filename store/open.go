package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
)

const (
	formatKey = "/orrery/format"
	format    = 1 // the layout of keys and values that docs/storage.md describes

	maxSocketPath = 103 // what macOS allows; Linux has four bytes more
)

// Options says where a Store lives.
type Options struct {
	// Dir holds etcd's files. It is created if need be, and kept private: etcd asks for no credentials, so the
	// folder's permissions are all that guards the socket etcd.sock in it, where etcdctl can connect.
	Dir string
}

// Open starts an embedded etcd. It refuses data that a newer release wrote, and a folder that is in use.
func Open(ctx context.Context, options Options) (*Store, error) {
	socket := filepath.Join(options.Dir, "etcd.sock")
	if len(socket) > maxSocketPath {
		return nil, fmt.Errorf("%s is too long for a Unix socket: name the folder by a shorter or a relative path", socket)
	}
	lock, err := lockFolder(options.Dir)
	if err != nil {
		return nil, err
	}
	etcd, err := embed.StartEtcd(etcdConfig(options.Dir, socket))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting etcd in %s: %w", options.Dir, err), lock.Close())
	}
	client := v3client.New(etcd.Server)
	s := &Store{client: client, close: func() {
		_ = client.Close() // only ever reports that its own context is over
		etcd.Close()
		_ = lock.Close()
	}}
	select {
	case <-etcd.Server.ReadyNotify():
		err = s.checkFormat(ctx)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// lockFolder keeps a second etcd out, which would otherwise wait for the first one's files for ever.
func lockFolder(dir string) (*fileutil.LockedFile, error) {
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return nil, err
	}
	lock, err := fileutil.TryLockFile(filepath.Join(dir, "lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, fmt.Errorf("another API server is using %s: stop it, or choose another folder", dir)
	}
	return lock, err
}

func etcdConfig(dir, socket string) *embed.Config {
	config := embed.NewConfig()
	config.Dir = dir
	config.LogLevel = "fatal"
	config.EnableGRPCGateway = false
	config.ListenPeerUrls = nil
	config.ListenClientUrls = []url.URL{{Scheme: "unix", Path: socket}}
	// Even a lone member waits out an election timeout before it leads, so that wait is most of its start-up.
	config.TickMs, config.ElectionMs = 10, 50
	return config
}

// checkFormat marks new data with today's format, and reads the mark of old data.
func (s *Store) checkFormat(ctx context.Context) error {
	reply, err := s.client.Txn(ctx).
		If(clientv3.Compare(clientv3.ModRevision(formatKey), "=", 0)).
		Then(clientv3.OpPut(formatKey, strconv.Itoa(format))).
		Else(clientv3.OpGet(formatKey)).
		Commit()
	if err != nil || reply.Succeeded {
		return err
	}
	if found := string(reply.Responses[0].GetResponseRange().Kvs[0].Value); found != strconv.Itoa(format) {
		return fmt.Errorf("the store has format %q and this Orrery reads format %d: open it with the newer Orrery that wrote it",
			found, format)
	}
	return nil
}
