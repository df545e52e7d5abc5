package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// remotePatience is how long an etcd elsewhere gets to answer. It is longer than etcd's own limit, whose error says more.
const remotePatience = 10 * time.Second

var errSilent = fmt.Errorf("%w: it has not answered for %s", ErrUnavailable, remotePatience)

// Remote says how to reach an etcd that somebody else runs.
type Remote struct {
	Servers           []string // URLs of its members
	CAFile            string   // the authority of their certificates, if not one of the system's
	CertFile, KeyFile string   // what to show them, if they ask
}

// Connect uses an etcd that somebody else runs, and whose disk and quota are theirs to look after. It refuses data that
// a newer release wrote, and a real Kubernetes'.
func Connect(ctx context.Context, remote Remote) (*Store, error) {
	secure, err := transport.TLSInfo{TrustedCAFile: remote.CAFile, CertFile: remote.CertFile, KeyFile: remote.KeyFile}.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("loading the certificates for etcd: %w", err)
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: remote.Servers, TLS: secure, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 10 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	s := &Store{client: client, close: func() { _ = client.Close() }}
	if err := s.checkRemote(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot use the etcd at %s: %w", strings.Join(remote.Servers, ", "), err)
	}
	return s, nil
}

func (s *Store) checkRemote(ctx context.Context) error {
	ctx, done := s.bounded(ctx)
	defer done()
	// The client's own calls wait for a connection, and never say why there is none.
	registry := &etcdserverpb.RangeRequest{Key: []byte("/registry/"), RangeEnd: []byte("/registry0"), CountOnly: true}
	objects, err := etcdserverpb.NewKVClient(s.client.ActiveConnection()).Range(ctx, registry)
	if err != nil {
		return err
	}
	mark, err := s.Get(ctx, formatKey, 0)
	if err != nil {
		return err
	}
	if mark.Value == nil && objects.Count > 0 {
		return errors.New("it holds the objects of another Kubernetes, which are left as they are: give Orrery an etcd of its own")
	}
	return s.checkFormat(ctx)
}
