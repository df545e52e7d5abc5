package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/cluster/internal/cleanup"
	"github.com/orrery-k8s/orrery/cluster/internal/hostcheck"
	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/cluster/internal/node"
	"github.com/orrery-k8s/orrery/internal/display"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

const defaultNodes = 2

// A printFunc prints a line of the output of "orrery up".
type printFunc = func(format string, args ...any)

// A configuration is what configure finds out besides the settings.
type configuration struct {
	isNew     bool            // whether the directory had no settings
	survivors []statedir.Node // the nodes that have outlived the previous supervisor, and will be adopted
	host      machine.Host    // the programs for real nodes
}

// configure combines the stored settings with the options, and saves the result.
func configure(ctx context.Context, dir *statedir.Directory, options Options, printf printFunc) (configuration, error) {
	var c configuration
	err := dir.Load()
	c.isNew = errors.Is(err, statedir.ErrNoCluster)
	if c.isNew {
		setDefaults(dir, &options, printf)
	} else if err != nil {
		return c, err
	}
	if err := checkAllowed(dir, options); err != nil {
		return c, err
	}
	if !c.isNew {
		if !options.DifferFrom(&dir.Settings) { // otherwise the nodes must restart to get the new settings
			c.survivors = node.Survivors(dir)
		}
		if err := claimDirectory(dir, c.survivors, printf); err != nil {
			return c, err
		}
	}
	if err := options.applyNodes(&dir.Settings); err != nil {
		return c, err
	}
	options.applyValues(&dir.Settings)
	if c.host, err = chooseRuntime(ctx, dir, printf); err != nil {
		return c, err
	}
	if c.isNew {
		if err := dir.Initialize(); err != nil {
			return c, err
		}
	}
	if options.APIAddress != nil { // this comes after Initialize, which would choose another port if this one is in use
		address := netip.MustParseAddrPort(*options.APIAddress)
		dir.Port = int(address.Port())
		dir.APIOnAllAddresses = address.Addr().IsUnspecified()
	}
	return c, dir.Save()
}

// setDefaults gives a new cluster its settings. A directory that has only lost cluster.json keeps its control planes.
func setDefaults(dir *statedir.Directory, options *Options, printf printFunc) {
	dir.Settings = statedir.Settings{Runtime: statedir.Auto, Speed: 1, ControlPlanes: dir.ControlPlanesOnDisk()}
	if dir.HoldsData() {
		printf("  The directory has data but no cluster.json. It keeps the data, and gets new settings and a new port.")
	} else if wanted := ptr.Deref(options.ControlPlanes, 1); wanted > 1 {
		dir.ControlPlanes = wanted
	}
	if options.Nodes == nil {
		options.Nodes = new(defaultNodes)
	}
}

// checkAllowed rejects options that ask for a change that "orrery up" cannot make.
func checkAllowed(dir *statedir.Directory, options Options) error {
	hasAutoscaler := ptr.Deref(options.MaxNodes, dir.MaxNodes) != 0
	switch {
	case dir.Joined != "" && options.needControlPlane():
		return dir.CheckNotJoined()
	case options.changeRuntime(&dir.Settings):
		return fmt.Errorf(
			`the cluster in %s runs on %s: remove it with "orrery down --purge", or choose another directory with --dir`,
			dir.Dir, dir.Runtime)
	case options.Nodes != nil && *options.Nodes < len(dir.Nodes) && !hasAutoscaler:
		return fmt.Errorf(
			`the cluster in %s has %d nodes, and "up" does not remove nodes: leave --nodes out, and use "orrery node remove"`,
			dir.Dir, len(dir.Nodes))
	case options.changeControlPlanes(&dir.Settings):
		return fmt.Errorf(`the cluster in %s has %s, and that cannot change: start one in another directory with --dir, `+
			`and copy the objects there with "orrery snapshot"`, dir.Dir, display.Count(max(dir.ControlPlanes, 1), "control plane"))
	}
	return nil
}

// claimDirectory handles a state directory that was copied or moved. Another directory may then have the same cluster ID.
// So it cleans up under the old ID, and takes a new one. A copy also gets its own port.
func claimDirectory(dir *statedir.Directory, survivors []statedir.Node, printf printFunc) error {
	isCopy := dir.IsCopy()
	if isCopy && dir.Joined != "" {
		return fmt.Errorf(`%s is a copy of a joined machine's directory, and two machines cannot be %s: `+
			`run "orrery down --purge" on it, and join with a new token`, dir.Dir, dir.Nodes[0].Name())
	}
	if !dir.IsRecordedDir() && len(survivors) == 0 { // adopted nodes stay in the cgroups of the old ID
		if err := cleanup.RemoveLeftovers(dir); err != nil {
			return err
		}
		dir.RenewID()
	}
	if isCopy {
		hadExternalAddress := dir.Gateway.IsValid() || dir.Publish.IsValid()
		if err := dir.SeparateFromOriginal(); err != nil {
			return err
		}
		printf("  This directory is a copy of another cluster's. It becomes a separate cluster, with its own port.")
		if hadExternalAddress {
			printf("  It does not take over the original's --listen and --publish.")
		}
	}
	dir.RecordLocation()
	return dir.Save()
}

// chooseRuntime decides between real and simulated containers, and sets dir.Runtime. It chooses real containers only if a
// test pod has run on this host. It returns what was found on the host.
func chooseRuntime(ctx context.Context, dir *statedir.Directory, printf printFunc) (machine.Host, error) {
	if dir.Runtime == statedir.Sim {
		printf("  Containers are simulated: no process is started for a pod, and no pod reaches the internet.")
		return machine.Host{}, nil
	}
	host := hostcheck.Check(ctx, dir, hostcheck.UseCache)
	if err := ctx.Err(); err != nil { // a check that was interrupted says nothing about the host
		return host, err
	}
	if advice := hostcheck.Advice(host); advice != "" {
		if dir.Runtime == statedir.Containerd {
			return host, fmt.Errorf("real containers cannot run here, but \"--runtime sim\" can:%s", advice)
		}
		dir.Runtime = statedir.Sim
		printf("  Containers are simulated, because real ones cannot run here:%s", advice)
		return host, nil
	}
	dir.Runtime = statedir.Containerd
	for _, check := range host.Checks {
		if check.Warning != "" {
			printf("  Warning: %s: %s", check.Found, check.Warning)
		}
	}
	return host, nil
}
