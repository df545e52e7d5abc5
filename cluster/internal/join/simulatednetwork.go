package join

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/orrery-k8s/orrery/cluster/internal/tunnel"
	"github.com/orrery-k8s/orrery/internal/local/simnet"
	"github.com/orrery-k8s/orrery/internal/local/simnet/nodeswitch"
)

// This file joins the switches of two machines whose nodes are simulated. Each connection between them gets a tunnel.
//
//	uplink    The joined machine sends everything that is not for its own node to the cluster's switch.
//	downlink  The gateway stands in for the remote node on the cluster's switch. The joined machine always keeps one
//	          request waiting, which gets the next connection to that node.

// attachRemoteNode gives a remote node its place on the cluster's switch.
func (g *Gateway) attachRemoteNode(n *remoteNode) error {
	socket, err := g.dir.RunState().Switch().AttachSocket(n.number.IP(), func(conn simnet.Stream) {
		select {
		case n.switchConns <- conn:
		case <-time.After(tunnelTimeout):
			_ = conn.Close()
		}
	})
	if err != nil {
		return err
	}
	context.AfterFunc(n.lifetime, func() { _ = socket.Close() })
	return nil
}

func (g *Gateway) serveUplink(n *remoteNode, w http.ResponseWriter, _ *http.Request) error {
	nodeSwitch := g.dir.RunState().Switch()
	if nodeSwitch == nil {
		return errors.New("the cluster is not simulated")
	}
	stream, err := tunnel.Accept(w)
	if err != nil {
		return err
	}
	defer context.AfterFunc(n.lifetime, func() { _ = stream.Close() })()
	nodeSwitch.Forward(stream.(simnet.HalfCloser))
	return nil
}

func (g *Gateway) serveDownlink(n *remoteNode, w http.ResponseWriter, r *http.Request) error {
	return n.passNextConn(w, r, n.switchConns, func(stream, conn net.Conn) { spliceTunnel(n.lifetime, stream, conn.(simnet.Stream)) })
}

// attachUplink makes the cluster's switch the default destination of this machine's switch.
func (c *Client) attachUplink() error {
	socket, err := c.dir.RunState().Switch().AttachSocket(nodeswitch.Uplink, func(conn simnet.Stream) {
		defer conn.Close()
		if stream, err := c.gateway.Open(c.lifetime, "/v1/uplink"); err == nil {
			spliceTunnel(c.lifetime, stream, conn)
		}
	})
	if err != nil {
		return err
	}
	context.AfterFunc(c.lifetime, func() { _ = socket.Close() })
	return nil
}

// openDownlink waits for a connection to this machine's node, and passes it on.
func (c *Client) openDownlink() error {
	stream, err := c.gateway.Open(c.lifetime, "/v1/downlink")
	if err != nil {
		return err
	}
	conn, err := c.dir.RunState().Switch().DialSocket(c.node.Number.IP())
	if err != nil {
		return errors.Join(err, stream.Close())
	}
	go spliceTunnel(c.lifetime, stream, conn)
	return nil
}

// spliceTunnel is tunnel.Splice for a pod's connection, in which one direction may end before the other.
func spliceTunnel(ctx context.Context, stream io.ReadWriteCloser, conn simnet.Stream) {
	defer context.AfterFunc(ctx, func() { _ = errors.Join(stream.Close(), conn.Close()) })()
	simnet.Splice(stream.(simnet.HalfCloser), conn) // both ends of a tunnel are TLS connections, which can do that
}
