package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/network"
	"github.com/orrery-k8s/orrery/internal/pods"
)

const (
	auto     = "auto"
	maxSpeed = 1000
)

func (o Options) validate() error {
	switch {
	case !slices.Contains([]string{"", auto, folder.Containerd, folder.Sim}, o.Runtime):
		return fmt.Errorf("there is no runtime %q: choose auto, containerd or sim", o.Runtime)
	case o.Nodes != nil && (*o.Nodes < 0 || *o.Nodes > folder.MaxNodes):
		return fmt.Errorf("a cluster cannot have %d nodes: choose 0 to %d", *o.Nodes, folder.MaxNodes)
	case o.Speed != nil && (*o.Speed < 1 || *o.Speed > maxSpeed || math.IsNaN(*o.Speed)):
		return fmt.Errorf("a cluster cannot run at speed %v: choose 1 to %d", *o.Speed, maxSpeed)
	case o.Publish != nil && *o.Publish != "" && !network.IPv4(*o.Publish).IsValid():
		return fmt.Errorf("cannot publish at %q: choose one of this machine's IPv4 addresses, or 0.0.0.0 for all", *o.Publish)
	case o.MaxNodes != nil && (*o.MaxNodes < 0 || *o.MaxNodes > folder.MaxNodes):
		return fmt.Errorf("a cluster cannot grow to %d nodes: choose 1 to %d, or 0 for no autoscaler", *o.MaxNodes, folder.MaxNodes)
	case o.NodeCapacity != nil:
		_, err := pods.ParseCapacity(*o.NodeCapacity)
		return err
	}
	return nil
}

func (o Options) changes(s folder.Settings) bool {
	return differs(o.Nodes, leastNodes(s)) || differs(o.MaxNodes, s.MaxNodes) || differs(o.NodeCapacity, s.NodeCapacity) ||
		differs(o.Speed, s.Speed) || differs(o.Offline, s.Offline) || o.Publish != nil && network.IPv4(*o.Publish) != s.Publish ||
		o.otherRuntime(s)
}

func differs[T comparable](asked *T, stored T) bool { return asked != nil && *asked != stored }

// leastNodes is what --nodes stands for. An autoscaler may have added to them.
func leastNodes(s folder.Settings) int {
	if s.MaxNodes > 0 {
		return s.MinNodes
	}
	return len(s.Nodes)
}

// bound sets what the autoscaler keeps the number of nodes between.
func (o Options) bound(s *folder.Settings) error {
	least, most := *cmp.Or(o.Nodes, new(leastNodes(*s))), *cmp.Or(o.MaxNodes, &s.MaxNodes)
	if s.MinNodes, s.MaxNodes = min(least, most), most; most > 0 && most < least {
		return fmt.Errorf("a cluster cannot have at least %d nodes and at most %d: raise --max-nodes, or lower --nodes", least, most)
	}
	return nil
}

func (o Options) otherRuntime(s folder.Settings) bool {
	return o.Runtime != "" && o.Runtime != auto && o.Runtime != s.Runtime
}

// settle works out the cluster's settings from what was stored and what was asked for, and saves them.
func (s *supervisor) settle(options Options) error {
	f := s.folder
	err := f.Load()
	switch s.isNew = errors.Is(err, folder.ErrNoCluster); {
	case s.isNew:
		f.Settings = folder.Settings{Runtime: cmp.Or(options.Runtime, auto), Speed: 1}
		options.Nodes = cmp.Or(options.Nodes, new(2))
	case err != nil:
		return err
	case options.otherRuntime(f.Settings):
		return fmt.Errorf(
			`the cluster in %s runs on %s: remove it with "orrery down --purge", or choose another folder with --dir`,
			f.Dir, f.Runtime)
	case options.Nodes != nil && *options.Nodes < len(f.Nodes) && *cmp.Or(options.MaxNodes, &f.MaxNodes) == 0:
		return fmt.Errorf(
			`the cluster in %s has %d nodes, and "up" takes none away: leave --nodes out, and use "orrery node remove"`,
			f.Dir, len(f.Nodes))
	}
	if err := options.bound(&f.Settings); err != nil {
		return err
	}
	for n := folder.Node(1); options.Nodes != nil && len(f.Nodes) < *options.Nodes; n++ {
		if !slices.Contains(f.Nodes, n) {
			f.Nodes = append(f.Nodes, n)
		}
	}
	slices.Sort(f.Nodes)
	f.Speed, f.Offline = *cmp.Or(options.Speed, &f.Speed), *cmp.Or(options.Offline, &f.Offline)
	f.NodeCapacity = *cmp.Or(options.NodeCapacity, &f.NodeCapacity)
	if options.Publish != nil {
		f.Publish = network.IPv4(*options.Publish)
	}
	if err := s.chooseRuntime(); err != nil {
		return err
	}
	if s.isNew {
		return f.Create()
	}
	return f.Save()
}

func (s *supervisor) chooseRuntime() error {
	f := s.folder
	var advice []string
	if f.Runtime != folder.Sim {
		s.host = machine.Inspect()
		for _, problem := range s.host.Problems() {
			advice = append(advice, "\n    "+problem.Found+": "+problem.Cure)
		}
	}
	switch {
	case f.Runtime == folder.Containerd && advice != nil:
		return fmt.Errorf("real containers cannot run here, though \"--runtime sim\" can:%s", strings.Join(advice, ""))
	case advice != nil:
		f.Runtime = folder.Sim
		s.say("  Containers are simulated, because real ones cannot run here:%s", strings.Join(advice, ""))
	case f.Runtime == folder.Sim:
		s.say("  Containers are simulated: no process is started for a pod, and no packets flow.")
	default:
		f.Runtime = folder.Containerd
	}
	return nil
}
