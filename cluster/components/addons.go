package components

import (
	"context"
	"errors"
	"os"

	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/addons/cloud"
	"github.com/orrery-k8s/orrery/addons/dns"
	"github.com/orrery-k8s/orrery/cluster"
	"github.com/orrery-k8s/orrery/internal/api/identity"
	"github.com/orrery-k8s/orrery/internal/api/nodeutil"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
	"github.com/orrery-k8s/orrery/scheduler/autoscaler"
)

// AddonOptions are for the components that run on the host and have sockets in the nodes' network.
type AddonOptions struct {
	Dir     string // the state directory
	Offline *bool  // whether to forward nothing beyond the cluster; nil for the cluster's setting
}

// RunDNS runs the cluster's DNS server until the context ends.
func RunDNS(ctx context.Context, options AddonOptions) error {
	self := instance{name: "dns", user: identity.UserInfo{User: identity.DNS}}
	return withClient(ctx, ClientOptions{Dir: options.Dir}, self, func(c client) error {
		network, err := c.dir.RunState().OpenNetwork()
		if err != nil {
			return err
		}
		return dns.Run(ctx, dns.Options{
			Config:  c.config,
			Network: network,
			Switch:  c.dir.RunState().Switch(),
			Offline: ptr.Deref(options.Offline, c.dir.Offline),
			Log:     os.Stdout,
		})
	})
}

// RunCloudController runs the cloud controller until the context ends.
func RunCloudController(ctx context.Context, options AddonOptions) error {
	self := instance{name: "cloud-controller", user: identity.UserInfo{User: identity.CloudController}}
	return withClient(ctx, ClientOptions{Dir: options.Dir}, self, func(c client) error {
		network, err := c.dir.RunState().OpenNetwork()
		if err != nil {
			return err
		}
		return cloud.Run(ctx, cloud.Options{
			Config:    c.config,
			Network:   network,
			Switch:    c.dir.RunState().Switch(),
			Addresses: c.dir.HostAddresses(),
			Publish:   c.dir.Publish,
			DiskDir:   c.dir.DiskDir(),
			NodesDir:  c.dir.NodesDir(),
			Offline:   ptr.Deref(options.Offline, c.dir.Offline),
			Log:       os.Stdout,
		})
	})
}

// RunAutoscaler runs the cluster autoscaler of the cluster in a state directory until the context ends.
func RunAutoscaler(ctx context.Context, path string) error {
	self := instance{name: statedir.Autoscaler, user: identity.UserInfo{User: identity.ClusterAutoscaler}}
	return withClient(ctx, ClientOptions{Dir: path}, self, func(c client) error {
		capacity, err := nodeutil.ParseCapacity(c.dir.NodeCapacity)
		if err != nil {
			return err
		}
		if c.dir.MaxNodes == 0 {
			return errors.New(`the cluster has no autoscaler: start it with "orrery up --max-nodes N"`)
		}
		return autoscaler.Run(ctx, autoscaler.Options{
			Config:   c.config,
			Machines: nodeGroup{cluster.Caller{Dir: c.dir.Dir, User: c.config}},
			MinNodes: c.dir.MinNodes,
			MaxNodes: c.dir.MaxNodes,
			Capacity: capacity,
			Speed:    c.speed,
			Log:      os.Stdout,
		})
	})
}

// A nodeGroup is the autoscaler's cloud provider. It asks the supervisor to add and remove nodes, as "orrery node" does.
type nodeGroup struct{ caller cluster.Caller }

// List returns the names of the nodes on this machine.
func (g nodeGroup) List() ([]string, error) {
	dir, err := statedir.Open(g.caller.Dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, node := range dir.Nodes {
		names = append(names, node.Name())
	}
	return names, nil
}

// Add creates a node, and waits until it is Ready.
func (g nodeGroup) Add(ctx context.Context, name string) error {
	_, err := g.caller.ChangeNode(ctx, "add", name)
	return err
}

// Remove stops a node and deletes it.
func (g nodeGroup) Remove(ctx context.Context, name string) error {
	_, err := g.caller.ChangeNode(ctx, "remove", name)
	return err
}
