package join

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/cluster/internal/node"
	"github.com/orrery-k8s/orrery/cluster/internal/process"
	"github.com/orrery-k8s/orrery/cluster/internal/readiness"
	"github.com/orrery-k8s/orrery/cluster/internal/tunnel"
	"github.com/orrery-k8s/orrery/internal/api/identity"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
	"github.com/orrery-k8s/orrery/internal/logging"
	"github.com/orrery-k8s/orrery/internal/timing"
)

// A Client connects a machine that has joined to its cluster's gateway.
type Client struct {
	lifetime context.Context // ends when the supervisor stops
	dir      *statedir.Directory
	log      logging.Logger
	printf   func(format string, args ...any)
	network  *machine.Bridge
	withLock func(context.Context, func() error) error
	startup  *process.Startup
	node     *node.Node

	kubeletConfig *rest.Config
	gateway       tunnel.Client
	closeAPIPort  context.CancelFunc
	lastError     atomic.Pointer[string] // why the latest request for the node's disks failed, if it did
}

// NewClient returns the client for this machine's node. It works until the context ends.
func NewClient(ctx context.Context, config Config, startup *process.Startup, n *node.Node) *Client {
	return &Client{
		lifetime: ctx,
		dir:      config.Dir,
		log:      config.Log,
		printf:   config.Printf,
		network:  config.Network,
		withLock: config.WithLock,
		startup:  startup,
		node:     n,
	}
}

// Connect starts everything that talks to the gateway. It succeeds even if the gateway cannot be reached at the moment.
func (c *Client) Connect() error {
	config, err := c.dir.PKI().ComponentConfig(identity.Node(c.node.Name()))
	if err != nil {
		return err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return err
	}
	tlsConfig.ServerName = tunnel.ServerName
	c.gateway = tunnel.NewClient(c.dir.Joined, tlsConfig)
	if err := c.syncSettingsAtStart(); err != nil {
		return err
	}
	if c.closeAPIPort == nil { // the port is open already if the cluster's port has just changed
		if err := c.listenForAPI(); err != nil {
			return err
		}
	}
	config.Host = c.dir.Server()
	config.QPS = -1 // no client-side rate limit
	c.kubeletConfig = config

	go c.repeat("sync the cluster's settings", settingsSyncInterval, c.syncSettings)
	go c.repeat("sync its disks", diskSyncInterval, c.syncDisks)
	if c.dir.Runtime != statedir.Sim {
		go c.repeat("open its network tunnel", time.Second, c.runNetworkTunnel)
		return nil
	}
	go c.repeat("open a tunnel for the kubelet", 0, c.openKubeletTunnel)
	go c.repeat("open a tunnel for its pods", 0, c.openDownlink)
	return c.attachUplink()
}

// ConnectionError says why the gateway cannot be reached. It returns "" if it can.
func (c *Client) ConnectionError() string { return ptr.Deref(c.lastError.Load(), "") }

// WaitForNode waits until the cluster has a heartbeat that the node's kubelet sent after some time. If none arrives, it
// only prints a warning: the cluster may be stopped for a while, and the node should run when it is back.
func (c *Client) WaitForNode(ctx context.Context, since time.Time) {
	ctx, cancel := context.WithTimeout(ctx, readiness.ResumeTimeout)
	defer cancel()
	err := readiness.Wait(ctx, c.kubeletConfig, func(ctx context.Context, client kubernetes.Interface) error {
		return readiness.Kubelet(ctx, client, c.node.Number, since)
	})
	if err != nil {
		c.printf("  Continuing, although %s is not ready: %s", c.node.Name(), cmp.Or(c.ConnectionError(), err.Error()))
	}
}

// repeat runs a task again and again, with a pause between the runs. It logs when the task begins to fail, and when it
// works again.
func (c *Client) repeat(description string, interval time.Duration, task func() error) {
	var pause time.Duration
	lastFailure := ""
	for timing.Sleep(c.lifetime, pause) {
		err := task()
		if err == nil {
			if lastFailure != "" {
				c.log.Infof(statedir.Supervisor, "can %s again", description)
			}
			lastFailure = ""
			pause = interval
			continue
		}
		if c.lifetime.Err() != nil {
			return
		}
		if err.Error() != lastFailure {
			c.log.Infof(statedir.Supervisor, "cannot %s: %v", description, err)
		}
		lastFailure = err.Error()
		pause = time.Second
	}
}

// listenForAPI makes the API server available on this machine's loopback, so that the cluster's kubeconfigs work here
// unchanged. It closes the port that it opened before, if any.
func (c *Client) listenForAPI() error {
	listener, err := c.dir.Listen()
	if err != nil {
		return err
	}
	if c.closeAPIPort != nil {
		c.closeAPIPort()
	}
	ctx, cancel := context.WithCancel(c.lifetime)
	c.closeAPIPort = cancel
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go c.forwardAPI(ctx, listener)
	return nil
}

func (c *Client) forwardAPI(ctx context.Context, listener net.Listener) {
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			timing.Sleep(ctx, time.Second)
			continue
		}
		go func() {
			defer conn.Close()
			if stream, err := c.gateway.Open(c.lifetime, "/v1/api"); err == nil {
				tunnel.Splice(c.lifetime, conn, stream)
			}
		}()
	}
}

// runNetworkTunnel connects this machine's virtual switch to the cluster's, and returns when the tunnel breaks.
func (c *Client) runNetworkTunnel() error {
	port, err := c.network.AddTAPPort(c.node.Number)
	if err != nil {
		return err
	}
	stream, err := c.gateway.Open(c.lifetime, "/v1/cable")
	if err != nil {
		return errors.Join(err, port.Close())
	}
	tunnel.ForwardFrames(c.lifetime, port, stream)
	return nil
}

// openKubeletTunnel waits until the API server wants to reach the simulated kubelet, and connects the two.
func (c *Client) openKubeletTunnel() error {
	stream, err := c.gateway.Open(c.lifetime, "/v1/call")
	if err != nil {
		return err
	}
	kubelet, err := net.Dial("tcp", c.dir.RunState().KubeletAddress(c.node.Number))
	if err != nil {
		return errors.Join(err, stream.Close())
	}
	go tunnel.Splice(c.lifetime, stream, kubelet)
	return nil
}
