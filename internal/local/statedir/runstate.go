package statedir

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"github.com/orrery-k8s/orrery/internal/local/simnet/nodeswitch"
)

// RunState is what the processes of a running cluster tell each other: the state of the nodes' network, and where they
// serve metrics. Each fact is a small file in the directory "run".
type RunState struct{ dir *Directory }

// RunState returns the state that the cluster's running processes share.
func (d *Directory) RunState() RunState { return RunState{d} }

const (
	networkLink          = "network"
	switchDir            = "switch"
	partitionSuffix      = ".partitioned"
	kubeletAddressSuffix = ".door"
)

// ShareNetwork lets the cluster's other processes find the namespace of the nodes' network. The supervisor calls it, and
// keeps the namespace open.
func (r RunState) ShareNetwork(namespace *os.File) error {
	link := r.dir.Path(Run, networkLink)
	if err := os.RemoveAll(link); err != nil {
		return err
	}
	return os.Symlink(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), namespace.Fd()), link)
}

// OpenNetwork returns the namespace of the nodes' network, or nil if the nodes are simulated.
func (r RunState) OpenNetwork() (*os.File, error) {
	if r.dir.Runtime != Containerd {
		return nil, nil
	}
	target, _ := os.Readlink(r.dir.Path(Run, networkLink))
	// The link may be left from an earlier supervisor, whose process ID an unrelated process may have by now.
	if !strings.HasPrefix(target, fmt.Sprintf("/proc/%d/", r.dir.Holder(Supervisor))) {
		return nil, errors.New(`the nodes' network exists only while the cluster is up: start it with "orrery up"`)
	}
	return os.Open(target)
}

// Switch returns the switch that connects simulated nodes, or nil if the nodes are real.
func (r RunState) Switch() *nodeswitch.Switch {
	if r.dir.Runtime != Sim {
		return nil
	}
	isDown := func(address netip.Addr) bool { return address.Is4() && r.IsPartitioned(NodeWithIP(address)) }
	return &nodeswitch.Switch{Dir: r.dir.Path(Run, switchDir), IsDown: isDown}
}

// IsPartitioned reports whether a node is disconnected from the network.
func (r RunState) IsPartitioned(n Node) bool { return r.dir.contains(Run, n.Name()+partitionSuffix) }

// SetPartitioned records whether a node is disconnected from the network.
func (r RunState) SetPartitioned(n Node, partitioned bool) error {
	path := r.dir.Path(Run, n.Name()+partitionSuffix)
	if partitioned {
		return os.WriteFile(path, nil, 0o600)
	}
	return os.RemoveAll(path)
}

func (r RunState) kubeletAddressFile(n Node) string {
	return r.dir.Path(Run, n.Name()+kubeletAddressSuffix)
}

// SetKubeletAddress records the loopback address that leads to the simulated kubelet of a remote node. On the node's own
// machine, this is where the kubelet listens. On the cluster's machine, it is a port that the gateway forwards there.
func (r RunState) SetKubeletAddress(n Node, address string) error {
	return atomicwriter.WriteFile(r.kubeletAddressFile(n), []byte(address), 0o600)
}

// KubeletAddress returns what SetKubeletAddress has recorded, or "" for a node that needs no such address.
func (r RunState) KubeletAddress(n Node) string {
	address, _ := os.ReadFile(r.kubeletAddressFile(n))
	return string(address)
}
