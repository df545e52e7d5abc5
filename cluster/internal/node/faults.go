package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

// A node can lose two things, its power and its network, independently of each other. Neither fault is reported to the
// API server. The control plane has to notice the missing heartbeats, and cannot tell which of the two has happened.

// Stop turns the node's power off: its processes and containers are killed.
func (n *Node) Stop() error {
	if n.stopped.Load() {
		return fmt.Errorf(`%s is already stopped: "orrery node start %[1]s" starts it`, n.Name())
	}
	return n.powerOff()
}

// powerOff kills the processes in reverse order. So the kubelet dies before containerd, and cannot report its failure.
func (n *Node) powerOff() error {
	n.stopped.Store(true)
	for _, p := range slices.Backward(n.config.Processes.OnNode(n.Name())) {
		p.Kill()
	}
	n.closePullProxy() // its socket would keep the node's network namespace alive
	if nodeSwitch := n.config.Dir.RunState().Switch(); nodeSwitch != nil {
		return nodeSwitch.Reset(n.Number.IP())
	}
	return machine.RemoveCgroups(machine.CgroupParent(n.config.Dir, n.Number))
}

// Start boots a node that was stopped.
func (n *Node) Start(ctx context.Context) error {
	if !n.stopped.Load() {
		return fmt.Errorf("%s is already running", n.Name())
	}
	if err := n.config.Processes.CheckNotRunByHand("kubelet", n.Name()); err != nil {
		return err
	}
	if err := n.start(ctx); err != nil {
		return errors.Join(err, n.powerOff())
	}
	n.stopped.Store(false)
	return nil
}

// Partition disconnects the node from the network. Its containers keep running.
func (n *Node) Partition() error {
	if n.isPartitioned() {
		return fmt.Errorf(`%s is already partitioned: "orrery node heal %[1]s" reconnects it`, n.Name())
	}
	return n.setPartitioned(true)
}

// Heal ends a partition.
func (n *Node) Heal() error {
	if !n.isPartitioned() {
		return fmt.Errorf(`%s is not partitioned: "orrery status" shows which nodes are`, n.Name())
	}
	return n.setPartitioned(false)
}

func (n *Node) isPartitioned() bool { return n.config.Dir.RunState().IsPartitioned(n.Number) }

func (n *Node) setPartitioned(partitioned bool) error {
	if err := n.config.Dir.RunState().SetPartitioned(n.Number, partitioned); err != nil {
		return err
	}
	// The record is enough for a simulated node, whose processes check it, and for a stopped one, which reads it at boot.
	if n.config.Dir.Runtime == statedir.Sim || n.stopped.Load() {
		return nil
	}
	return n.config.Network.SetLinkUp(n.Number, !partitioned)
}
