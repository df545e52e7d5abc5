package store

import (
	"context"
	"io"
)

// Snapshot returns a copy of all keys, with their history, as "etcdctl snapshot save" would write it. It holds every
// write acknowledged so far, and writes go on while it is read.
func (s *Store) Snapshot(ctx context.Context) (io.ReadCloser, error) {
	if _, err := s.Revision(ctx); err != nil { // a member copies what it has, however far behind that is
		return nil, err
	}
	return s.client.Snapshot(ctx)
}
