package simnet

import (
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
)

// A Stream is one end of a connection.
type Stream interface {
	net.Conn
	// CloseWrite tells the other end that nothing more will be sent. This end can still receive.
	CloseWrite() error
}

// Pair returns the two ends of a new connection. Unlike those of net.Pipe, they have a buffer, as TCP does.
func Pair() (client, server Stream, err error) {
	descriptors, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	var ends []Stream
	for _, descriptor := range descriptors {
		file := os.NewFile(uintptr(descriptor), "socket")
		defer file.Close() // FileConn makes a copy
		if conn, connErr := net.FileConn(file); connErr == nil {
			ends = append(ends, conn.(*net.UnixConn))
		} else {
			err = connErr
		}
	}
	if err != nil {
		for _, end := range ends {
			_ = end.Close()
		}
		return nil, nil, err
	}
	return ends[0], ends[1], nil
}

// An addressedStream reports the simulated addresses of its connection.
type addressedStream struct {
	Stream
	local, remote net.Addr
}

func withAddresses(stream Stream, protocol string, local, remote netip.AddrPort) Stream {
	return addressedStream{stream, netAddr(protocol, local), netAddr(protocol, remote)}
}

func (s addressedStream) LocalAddr() net.Addr  { return s.local }
func (s addressedStream) RemoteAddr() net.Addr { return s.remote }

func netAddr(protocol string, address netip.AddrPort) net.Addr {
	if protocol == UDP {
		return net.UDPAddrFromAddrPort(address)
	}
	return net.TCPAddrFromAddrPort(address)
}

// A HalfCloser is a connection whose two directions can end one after the other.
type HalfCloser interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Splice copies data between two connections until both directions have ended, and then closes them.
func Splice(a, b HalfCloser) {
	defer a.Close()
	defer b.Close()
	copyAndCloseWrite := func(to, from HalfCloser) {
		_, _ = io.Copy(to, from)
		_ = to.CloseWrite()
	}
	var directions sync.WaitGroup
	directions.Go(func() { copyAndCloseWrite(a, b) })
	copyAndCloseWrite(b, a)
	directions.Wait()
}
