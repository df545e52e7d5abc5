// Package node runs the nodes that are on this machine.
//
// A simulated node is two processes on the host: a kubelet and a proxy. A real node is a set of Linux namespaces (see
// package machine) in which containerd, a kubelet and a proxy run.
//
// A [Set] adds and removes nodes. real.go boots a real node. faults.go turns a node's power and network off and on.
// images.go puts images on the nodes. adopt.go takes over nodes whose supervisor was killed.
package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/cluster/internal/process"
	"github.com/orrery-k8s/orrery/cluster/internal/supervisorapi"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
	"github.com/orrery-k8s/orrery/internal/logging"
)

// Config is what nodes need in order to run.
type Config struct {
	Dir       *statedir.Directory
	Log       logging.Logger
	Printf    func(format string, args ...any) // prints a line of the output of "orrery up"
	Processes *process.Table
	Startup   *process.Startup
	Host      machine.Host    // the programs that real nodes use
	Network   *machine.Bridge // nil if the nodes are simulated
	Survivors []statedir.Node // the nodes to adopt
}

// A Node is a node on this machine.
type Node struct {
	Number statedir.Node

	config    *Config
	stopped   atomic.Bool
	machine   atomic.Pointer[machine.Machine] // nil for a simulated node
	pullProxy net.Listener                    // nil for a simulated node
}

// Name returns the name of the Node object.
func (n *Node) Name() string { return n.Number.Name() }

// Status returns what "orrery status" shows of the node.
func (n *Node) Status() supervisorapi.Node {
	return supervisorapi.Node{Name: n.Name(), Stopped: n.stopped.Load(), Partitioned: n.isPartitioned()}
}

// CheckRunning fails if the node is stopped.
func (n *Node) CheckRunning() error {
	if n.stopped.Load() {
		return fmt.Errorf(`%s is stopped: "orrery node start %[1]s" starts it`, n.Name())
	}
	return nil
}

// start starts those of the node's processes that are not running.
func (n *Node) start(ctx context.Context) error {
	if n.config.Dir.Runtime == statedir.Sim {
		return n.startSimulated()
	}
	return n.startReal(ctx)
}

func (n *Node) startSimulated() error {
	processes := n.config.Processes
	kubelet := processes.OnHost("kubelet", "--node", n.Name(), "--capacity", n.config.Dir.NodeCapacity)
	return errors.Join( // neither needs the other, so both are tried
		processes.Start("kubelet", n.Name(), n.adoptOr(kubelet)),
		processes.Start("proxy", n.Name(), processes.OnHost("proxy", "--node", n.Name())),
	)
}

// Reconfigure restarts some of the node's components, so that they use the current settings. Real containers keep
// running. A node that is stopped gets the settings when it is started.
func (n *Node) Reconfigure(ctx context.Context, components ...string) error {
	if n.stopped.Load() {
		return nil
	}
	if m := n.machine.Load(); m != nil {
		if err := n.connect(m); err != nil { // this restarts the proxy for image pulls, which may now be offline
			return err
		}
	}
	for _, component := range components {
		n.config.Processes.Get(component, n.Name()).Stop()
	}
	return n.start(ctx)
}
