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
	}
	return nil
}

func (o Options) changes(s folder.Settings) bool {
	return o.Nodes != nil && *o.Nodes != len(s.Nodes) || o.Speed != nil && *o.Speed != s.Speed ||
		o.Offline != nil && *o.Offline != s.Offline || o.Publish != nil && network.IPv4(*o.Publish) != s.Publish || o.otherRuntime(s)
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
	case options.Nodes != nil && *options.Nodes < len(f.Nodes):
		return fmt.Errorf(
			`the cluster in %s has %d nodes, and "up" takes none away: leave --nodes out, and use "orrery node remove"`,
			f.Dir, len(f.Nodes))
	}
	for n := folder.Node(1); options.Nodes != nil && len(f.Nodes) < *options.Nodes; n++ {
		if !slices.Contains(f.Nodes, n) {
			f.Nodes = append(f.Nodes, n)
		}
	}
	slices.Sort(f.Nodes)
	f.Speed, f.Offline = *cmp.Or(options.Speed, &f.Speed), *cmp.Or(options.Offline, &f.Offline)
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
