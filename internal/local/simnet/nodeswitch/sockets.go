package nodeswitch

import (
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
)

// maxSocketPath is the longest path that a Unix socket may have on macOS. Linux allows four bytes more.
const maxSocketPath = 103

// AttachSocket opens the socket of an address, and serves each connection to it in a goroutine of its own.
func (s *Switch) AttachSocket(address netip.Addr, serve func(simnet.Stream)) (io.Closer, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	var listener *net.UnixListener
	err := s.withSocketPath(address, func(path string) error {
		if err := os.RemoveAll(path); err != nil { // the socket of an earlier process
			return err
		}
		var err error
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // a later process may have put its own socket there by then
	go func() {
		for {
			conn, err := listener.AcceptUnix()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil { // probably the process has run out of file descriptors
				time.Sleep(100 * time.Millisecond)
				continue
			}
			go serve(conn)
		}
	}()
	return listener, nil
}

// DialSocket connects to the socket of an address.
func (s *Switch) DialSocket(address netip.Addr) (simnet.Stream, error) {
	var conn *net.UnixConn
	err := s.withSocketPath(address, func(path string) error {
		var err error
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
		return err
	})
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// withSocketPath calls a function with the path of an address's socket. If the directory's path is too long for that,
// the path leads through a symbolic link, which exists only during the call.
func (s *Switch) withSocketPath(address netip.Addr, use func(path string) error) error {
	name := address.String()
	if path := filepath.Join(s.Dir, name); len(path) <= maxSocketPath {
		return use(path)
	}
	short := "/tmp/orrery-" + rand.Text()
	if err := os.Symlink(s.Dir, short); err != nil {
		return err
	}
	defer os.Remove(short)
	return use(filepath.Join(short, name))
}
