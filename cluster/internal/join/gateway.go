package join

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/cluster/internal/process"
	"github.com/orrery-k8s/orrery/cluster/internal/tunnel"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
	"github.com/orrery-k8s/orrery/internal/logging"
)

// DefaultPort is the gateway's port, unless an address names another.
const DefaultPort = 9345

// Config is what both sides need from their supervisor.
type Config struct {
	Dir       *statedir.Directory
	Log       logging.Logger
	Printf    func(format string, args ...any) // prints a line of the output of "orrery up"
	Processes *process.Table
	Network   *machine.Bridge // nil if the nodes are simulated

	// WithLock runs a change while no other change to the cluster's nodes or processes is running.
	WithLock func(ctx context.Context, change func() error) error
}

// A Gateway serves the remote nodes of a cluster. Its port is the only one that they connect to, and is open only after
// "orrery up --listen".
type Gateway struct {
	lifetime  context.Context // ends when the supervisor stops
	dir       *statedir.Directory
	log       logging.Logger
	processes *process.Table
	network   *machine.Bridge
	withLock  func(context.Context, func() error) error

	tokens tokenStore

	mu    sync.Mutex
	nodes []*remoteNode
}

// NewGateway returns a gateway that works until the context ends.
func NewGateway(ctx context.Context, config Config) *Gateway {
	return &Gateway{
		lifetime:  ctx,
		dir:       config.Dir,
		log:       config.Log,
		processes: config.Processes,
		network:   config.Network,
		withLock:  config.WithLock,
	}
}

// Start prepares for the machines that have joined earlier. It opens the port if the settings name one.
func (g *Gateway) Start() error {
	for _, number := range g.dir.RemoteNodes {
		n, err := g.newRemoteNode(number)
		if err != nil {
			return err
		}
		g.nodes = append(g.nodes, n)
	}
	if !g.dir.Gateway.IsValid() {
		return nil
	}
	tlsConfig, err := g.tlsConfig()
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", g.dir.Gateway.String(), tlsConfig)
	if err != nil {
		return fmt.Errorf(`%w: choose another address or port with --listen, or none with --listen ""`, err)
	}
	server := &http.Server{
		Handler:           g.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    4 << 10,
		ErrorLog:          log.New(g.log.Writer(statedir.Supervisor), "", 0),
	}
	context.AfterFunc(g.lifetime, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return nil
}

func (g *Gateway) tlsConfig() (*tls.Config, error) {
	pair, err := g.dir.PKI().ServingCert(statedir.Supervisor)
	if err != nil {
		return nil, err
	}
	ca, err := os.ReadFile(g.dir.PKI().ClusterCAFile())
	if err != nil {
		return nil, err
	}
	// The chain includes the CA's certificate, because a machine that joins has only its hash.
	chain, err := tls.X509KeyPair(slices.Concat(pair.Cert, ca), pair.Key)
	if err != nil {
		return nil, err
	}
	clientCAs, err := cert.NewPoolFromBytes(ca)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{chain},
		ClientCAs:    clientCAs,
		ClientAuth:   tls.VerifyClientCertIfGiven, // a machine that joins has no certificate yet
	}, nil
}

func (g *Gateway) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/join", g.serveJoin)
	routes.Handle("GET /v1/api", g.authenticated(g.serveAPITunnel))
	routes.Handle("GET /v1/cable", g.authenticated(g.serveNetworkTunnel))
	routes.Handle("GET /v1/call", g.authenticated(g.serveKubeletTunnel))
	routes.Handle("GET /v1/uplink", g.authenticated(g.serveUplink))
	routes.Handle("GET /v1/downlink", g.authenticated(g.serveDownlink))
	routes.Handle("GET /v1/disks", g.authenticated(g.serveDisks))
	routes.Handle("GET /v1/deleted-disks", g.authenticated(g.serveDeletedDisks))
	routes.Handle("DELETE /v1/deleted-disks/{name}", g.authenticated(g.confirmDiskDeleted))
	routes.Handle("GET /v1/settings", g.authenticated(g.serveSettings))
	return routes
}

// authenticated finds the remote node that has sent a request. The client must show exactly the certificate that the
// node was given, and not just one that the CA has signed. So a node that was removed cannot connect again.
func (g *Gateway) authenticated(serve func(*remoteNode, http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		nodes := g.allNodes()
		i := slices.IndexFunc(nodes, func(n *remoteNode) bool { return n.isClientOf(r) })
		if i < 0 {
			http.Error(w, `this node is not a member of the cluster: run "orrery down --purge", and join again`, http.StatusForbidden)
			return
		}
		if err := serve(nodes[i], w, r); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

// serveAPITunnel connects the node to the API server. TLS passes through the tunnel untouched, so whoever uses it still
// needs credentials of their own.
func (g *Gateway) serveAPITunnel(n *remoteNode, w http.ResponseWriter, _ *http.Request) error {
	server, err := net.Dial("tcp", g.dir.Address())
	if err != nil {
		return err
	}
	stream, err := tunnel.Accept(w)
	if err != nil {
		return errors.Join(err, server.Close())
	}
	tunnel.Splice(n.lifetime, stream, server)
	return nil
}

// serveNetworkTunnel connects a real node to the cluster's virtual switch. A new tunnel replaces the node's previous one,
// which may be broken without the gateway having noticed.
func (g *Gateway) serveNetworkTunnel(n *remoteNode, w http.ResponseWriter, _ *http.Request) error {
	if g.network == nil {
		return errors.New("the cluster is simulated")
	}
	ctx, cancel := context.WithCancel(n.lifetime)
	defer cancel()
	if closePrevious := n.closeNetworkTunnel.Swap(&cancel); closePrevious != nil {
		(*closePrevious)()
	}
	port, err := g.network.AddTAPPort(n.number)
	if err != nil {
		return err
	}
	stream, err := tunnel.Accept(w)
	if err != nil {
		return errors.Join(err, port.Close())
	}
	tunnel.ForwardFrames(ctx, port, stream)
	return nil
}

// serveKubeletTunnel responds only when the API server connects to the node's simulated kubelet. The node always keeps one
// such request waiting. That is how the API server reaches a machine that accepts no connections.
func (g *Gateway) serveKubeletTunnel(n *remoteNode, w http.ResponseWriter, r *http.Request) error {
	return n.passNextConn(w, r, n.kubeletConns, func(stream, conn net.Conn) { tunnel.Splice(n.lifetime, stream, conn) })
}

// passNextConn waits for a connection to a remote node, turns the node's request into a tunnel, and splices the two.
func (n *remoteNode) passNextConn(w http.ResponseWriter, r *http.Request, conns <-chan net.Conn, splice func(stream, conn net.Conn)) error {
	select {
	case <-r.Context().Done():
		return nil
	case <-n.lifetime.Done():
		return errors.New("the node has been removed")
	case conn := <-conns:
		stream, err := tunnel.Accept(w)
		if err != nil {
			return errors.Join(err, conn.Close())
		}
		splice(stream, conn)
		return nil
	}
}
