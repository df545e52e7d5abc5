package supervisor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	serving "k8s.io/cri-streaming/pkg/streaming/remotecommand"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

// execInNode serves "orrery node exec", which takes the place of ssh. It uses the protocol of "kubectl exec". But the
// server is the supervisor, so it also works on a node that is partitioned or has no kubelet.
func (h *handlers) execInNode(w http.ResponseWriter, r *http.Request) error {
	streams, err := serving.NewOptions(r)
	if err != nil {
		return err
	}
	n, err := h.localNode(r.FormValue("node"))
	if err != nil {
		return err
	}
	if h.dir.Runtime == statedir.Sim {
		return fmt.Errorf(
			`%s is simulated, so there is no machine to run a command in: that needs "sudo orrery up --runtime containerd"`,
			n.Name())
	}
	command := r.Form["command"]
	if len(command) == 0 {
		return errors.New("name a command to run")
	}
	var session *machine.CommandExecutor
	err = h.changes.withLock(r.Context(), func() (err error) { // the lock ensures that the node is not half booted
		session, err = n.NewCommandExecutor(command)
		return err
	})
	if err != nil {
		return err
	}
	h.log.Infof(statedir.Supervisor, "runs %q in %s", command[0], n.Name()) // the arguments may contain secrets
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	watcher := disconnectWatcher{ResponseWriter: w, session: ctx, onDisconnect: cancel}
	serving.ServeExec(watcher, r.WithContext(ctx), session, "", "", "", command, streams,
		0, 30*time.Second, serving.SupportedStreamingProtocols)
	return nil
}

// A disconnectWatcher notices when the client disconnects, so that its command can be killed. Nothing else would:
// net/http stops watching a connection once it is hijacked, and the SPDY library stops reading when the client closes
// the session, without reporting it. So the watcher reads from the connection, and passes the data on to the library.
type disconnectWatcher struct {
	http.ResponseWriter
	session      context.Context
	onDisconnect func()
}

// Hijack implements http.Hijacker.
func (w disconnectWatcher) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	received, relay := io.Pipe()
	context.AfterFunc(w.session, func() { _ = relay.Close() })
	go func() {
		defer w.onDisconnect()
		_, _ = io.Copy(relay, buffered.Reader) // however this ends, the client is gone
	}()
	return conn, bufio.NewReadWriter(bufio.NewReader(received), buffered.Writer), nil
}
