package sim

import (
	"context"
	"io"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/node/crilog"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// An outputStream is a container's standard output or standard error. As with a real runtime, what is written goes to
// a log file on the node, which "kubectl logs" reads, and to every client of "kubectl attach".
type outputStream struct {
	name     string // "stdout" or "stderr"
	log      *atomic.Pointer[memfs.File]
	attached sync.Map // a set of io.Writers
}

// Write appends to the log, and copies the data to the attached clients. It detaches a client whose connection fails.
func (o *outputStream) Write(data []byte) (int, error) {
	records := crilog.Encode(time.Now(), o.name, data)
	log := o.log.Load()
	err := log.Append(records, maxLogBytes)
	if reopened := o.log.Load(); err != nil && reopened != log { // the kubelet has just rotated the log
		err = reopened.Append(records, maxLogBytes)
	}
	if err != nil {
		return 0, err
	}
	for w := range o.attached.Range {
		if _, err := w.(io.Writer).Write(data); err != nil {
			o.attached.Delete(w)
		}
	}
	return len(data), nil
}

// attach sends all later output to a writer too. The writer may be nil.
func (o *outputStream) attach(w io.Writer) (detach func()) {
	if w != nil {
		o.attached.Store(w, true)
	}
	return func() { o.attached.Delete(w) }
}

// ReopenContainerLog starts a new log file. To rotate a log, the kubelet renames the file and then makes this call.
func (m *Machine) ReopenContainerLog(
	_ context.Context, request *runtimeapi.ReopenContainerLogRequest, _ ...grpc.CallOption,
) (*runtimeapi.ReopenContainerLogResponse, error) {
	c, err := m.runningContainer(request.ContainerId)
	if err != nil {
		return nil, err
	}
	if err := m.openLog(c); err != nil {
		return nil, err
	}
	return &runtimeapi.ReopenContainerLogResponse{}, nil
}

// openLog sends a container's output to the file at its log path, which it creates if necessary.
func (m *Machine) openLog(c *container) error {
	node := m.nodeFS.Admin()
	if err := node.MkdirAll(path.Dir(c.status.LogPath), 0o755); err != nil {
		return err
	}
	if err := touchNodeFile(node, c.status.LogPath, 0o640); err != nil {
		return err
	}
	file, err := node.Find(c.status.LogPath)
	if err != nil {
		return err
	}
	c.log.Store(file)
	return nil
}
