// Package relay forwards TCP and UDP traffic between two networks that have no route between them. It accepts a
// connection in one network, opens a new one in the other, and copies the data in both directions.
package relay

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
)

// A Flow is the source and the destination of a client's traffic.
type Flow struct{ From, To netip.AddrPort }

// A Dialer connects to the server that a flow should be forwarded to.
type Dialer func(Flow) (net.Conn, error)

// TCP forwards connections until the listener is closed. Connections that are open at that time continue.
func TCP(listener *net.TCPListener, dial Dialer) {
	for {
		client, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // probably the process has run out of file descriptors
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go forwardConnection(client, dial)
	}
}

func forwardConnection(client *net.TCPConn, dial Dialer) {
	defer client.Close()
	conn, err := dial(Flow{From: addressOf(client.RemoteAddr()), To: addressOf(client.LocalAddr())})
	if err != nil {
		_ = client.SetLinger(0) // Close then sends a reset: the connection is already accepted, and cannot be refused
		return
	}
	defer conn.Close()
	server := conn.(simnet.Stream) // a real TCP connection has the same methods
	var directions sync.WaitGroup
	directions.Go(func() { copyAndCloseWrite(server, client) })
	copyAndCloseWrite(client, server)
	directions.Wait()
}

// copyAndCloseWrite copies one direction, and then closes only that direction. A client may finish sending, and still
// wait for the response. After an error it resets the connection.
func copyAndCloseWrite(to, from simnet.Stream) {
	if _, err := io.Copy(to, from); err != nil {
		if tcp, isReal := to.(*net.TCPConn); isReal {
			_ = tcp.SetLinger(0)
		}
		_ = to.Close()
		return
	}
	_ = to.CloseWrite()
}

func addressOf(address net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(address.String())
	return parsed
}
