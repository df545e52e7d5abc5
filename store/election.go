package store

import (
	"context"
	"encoding/json"
	"expvar"
	"sync"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/raft/v3/raftpb"
)

// starting has etcds start one at a time, since only the latest in a process tells how its raft is doing.
var starting sync.Mutex

// start spares a lone member the second that it would wait for a leader. It calls the election with the message by
// which a leader hands over.
func start(ctx context.Context, config *embed.Config, lone bool) (*embed.Etcd, error) {
	starting.Lock()
	defer starting.Unlock()
	config.InitialElectionTickAdvance = !lone
	etcd, err := embed.StartEtcd(config)
	if err != nil || !lone {
		return etcd, err
	}
	self := uint64(etcd.Server.MemberID())
	for ; etcd.Server.Lead() != self && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if logIsApplied() {
			_ = etcd.Server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self}) // or the next does
		}
	}
	return etcd, nil
}

// logIsApplied reports whether raft knows that etcd has read its log again. An election before that can panic: raft
// looks through the entries that it takes for unread, and etcd may have dropped them already.
func logIsApplied() bool {
	var status struct{ Commit, Applied uint64 }
	return json.Unmarshal([]byte(expvar.Get("raft.status").String()), &status) == nil && status.Applied == status.Commit
}
