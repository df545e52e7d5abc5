package join

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/orrery-k8s/orrery/cluster/internal/node"
	"github.com/orrery-k8s/orrery/cluster/internal/supervisorapi"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

// tunnelTimeout is how long a connection to a simulated node waits for its machine to open a tunnel.
const tunnelTimeout = 5 * time.Second

// A remoteNode is a node on a machine that has joined. That machine's own supervisor runs the node's processes.
type remoteNode struct {
	number      statedir.Node
	credentials statedir.Credentials

	lifetime   context.Context // the node's tunnels are closed when it ends
	disconnect context.CancelFunc
	lastSeen   atomic.Pointer[time.Time]

	closeNetworkTunnel atomic.Pointer[context.CancelFunc] // only for a real node
	kubeletConns       chan net.Conn                      // from the API server; only for a simulated node
	switchConns        chan net.Conn                      // from pods and load balancers; only for a simulated node
}

func (g *Gateway) newRemoteNode(number statedir.Node) (*remoteNode, error) {
	credentials, err := g.dir.CredentialsOf(number)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(g.dir.NodeDir(number), 0o755); err != nil {
		return nil, err
	}
	n := &remoteNode{number: number, credentials: credentials, kubeletConns: make(chan net.Conn), switchConns: make(chan net.Conn)}
	n.lifetime, n.disconnect = context.WithCancel(g.lifetime)
	if g.dir.Runtime != statedir.Sim {
		return n, nil
	}
	if err := g.attachRemoteNode(n); err != nil {
		return nil, err
	}
	address, err := n.listenForKubeletConns()
	if err != nil {
		return nil, err
	}
	return n, g.dir.RunState().SetKubeletAddress(number, address)
}

// listenForKubeletConns opens the loopback port at which the API server reaches the node's simulated kubelet, and returns
// its address.
func (n *remoteNode) listenForKubeletConns() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(n.lifetime, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			select {
			case n.kubeletConns <- conn:
			case <-time.After(tunnelTimeout):
				_ = conn.Close()
			}
		}
	}()
	return listener.Addr().String(), nil
}

// isClientOf reports whether a request was sent with the node's kubelet certificate.
func (n *remoteNode) isClientOf(r *http.Request) bool {
	issued, _ := pem.Decode(n.credentials.Kubelet.Cert)
	return issued != nil && len(r.TLS.PeerCertificates) > 0 && bytes.Equal(issued.Bytes, r.TLS.PeerCertificates[0].Raw)
}

// Statuses returns the status of each remote node. A node's regular requests for its disks serve as its heartbeat.
func (g *Gateway) Statuses() []supervisorapi.Node {
	var statuses []supervisorapi.Node
	for _, n := range g.allNodes() {
		lastSeen := n.lastSeen.Load()
		isSilent := lastSeen == nil || time.Since(*lastSeen) > 5*diskSyncInterval
		statuses = append(statuses, supervisorapi.Node{Name: n.number.Name(), Partitioned: isSilent})
	}
	return statuses
}

// HasNode reports whether a name is that of a remote node.
func (g *Gateway) HasNode(name string) bool { return g.nodeNamed(name) != nil }

// RemoveNode removes a remote node, which must exist. The gateway cannot stop the node's containers. It revokes the
// node's credentials and closes its tunnels. It also revokes all tokens, or the machine could simply join again.
func (g *Gateway) RemoveNode(ctx context.Context, name string) error {
	n := g.nodeNamed(name)
	if err := g.processes.CheckAPIServer("delete the Node"); err != nil {
		return err
	}
	g.tokens.revokeAll()
	if err := g.dir.PKI().RevokeNode(n.number); err != nil {
		return err
	}
	if err := g.saveNodes(slices.DeleteFunc(g.allNodes(), func(other *remoteNode) bool { return other == n })); err != nil {
		return err
	}
	n.disconnect() // this comes first, or the kubelet could register the Node again
	// The files are removed in any case: the node is not in the settings any more, so the user cannot try again.
	if err := errors.Join(node.DeleteObject(ctx, g.dir, n.number), g.dir.RemoveNode(n.number)); err != nil {
		return fmt.Errorf(`%s is disconnected, but its Node may still exist (%w): "kubectl delete node %[1]s" deletes it`, name, err)
	}
	return nil
}

func (g *Gateway) allNodes() []*remoteNode {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.nodes)
}

func (g *Gateway) nodeNamed(name string) *remoteNode {
	for _, n := range g.allNodes() {
		if n.number.Name() == name {
			return n
		}
	}
	return nil
}

// saveNodes replaces the list of remote nodes, here and in the settings.
func (g *Gateway) saveNodes(nodes []*remoteNode) error {
	g.mu.Lock()
	g.nodes = nodes
	g.mu.Unlock()

	defer g.dir.LockSettings()()
	g.dir.RemoteNodes = nil
	for _, n := range nodes {
		g.dir.RemoteNodes = append(g.dir.RemoteNodes, n.number)
		g.dir.LastRemoteNode = max(g.dir.LastRemoteNode, n.number)
	}
	return g.dir.Save()
}
