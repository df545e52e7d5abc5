package kernel

import (
	"context"
	"io/fs"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// FileOf returns a descriptor for a connection, which a shell can pass to its commands. Closing it closes the connection.
func (p *Process) FileOf(conn Conn) (*File, error) {
	return p.newDescriptor(&openFile{stream: socketFile{conn: conn, received: pipeFrom(conn)}})
}

type socketFile struct {
	conn     Conn
	received stream
}

func (f socketFile) read(ctx context.Context, buffer []byte) (int, error) {
	return f.received.read(ctx, buffer)
}
func (f socketFile) stat() memfs.Info { return memfs.Info{Mode: fs.ModeSocket | 0o777, Links: 1} }

func (f socketFile) write(ctx context.Context, data []byte) (int, error) {
	stop := context.AfterFunc(ctx, func() { _ = f.conn.SetWriteDeadline(time.Now()) })
	defer stop()
	n, err := f.conn.Write(data)
	if err != nil {
		return n, ErrBrokenPipe
	}
	return n, nil
}

func (f socketFile) close() {
	f.received.close()
	_ = f.conn.Close()
}
