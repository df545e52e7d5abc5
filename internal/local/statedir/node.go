package statedir

import (
	"fmt"
	"net/netip"
	"path/filepath"

	"github.com/orrery-k8s/orrery/internal/api/nodeutil"
	"github.com/orrery-k8s/orrery/internal/local/volumedir"
)

// MaxNodes is the highest number that a node can have.
const MaxNodes = 200

// KubeletPort is where a real node's kubelet listens, as in Kubernetes.
const KubeletPort = 10250

// Paths inside a node, the same as with kubeadm. A simulated node has only ManifestDir.
const (
	ManifestDir = "/etc/kubernetes/manifests"
	KubeletDir  = "/var/lib/kubelet"
	PodLogDir   = "/var/log/pods"
)

// NodeDir returns the directory that is a node's root file system. Pods can create symbolic links in it, so code that
// writes there from outside the node must use os.Root.
func (d *Directory) NodeDir(n Node) string { return filepath.Join(d.NodesDir(), n.Name()) }

// NodesDir returns the parent of all nodes' directories.
func (d *Directory) NodesDir() string { return d.Path(Private, "nodes") }

// DiskDir returns the volume provisioner's directory.
func (d *Directory) DiskDir() string { return d.Path(Private, "disks") }

// NetworkDiskDir returns the parent of the network disks, which are the volumes that any node can mount.
func (d *Directory) NetworkDiskDir() string {
	return filepath.Join(d.DiskDir(), volumedir.NetworkDisks)
}

// A Node is a node's number, from which its name and its addresses are derived.
type Node int

// ParseNode returns the number in a name such as "node-2".
func ParseNode(name string) (Node, error) {
	var n Node
	if _, err := fmt.Sscanf(name, "node-%d", &n); err != nil || n < 1 || n > MaxNodes || n.Name() != name {
		return 0, fmt.Errorf("%q is not a valid node name: use node-1 to node-%d", name, MaxNodes)
	}
	return n, nil
}

// Name returns the name of the Node object, such as "node-2".
func (n Node) Name() string { return nodeutil.NumberedName(int(n)) }

func (n Node) servingCertName() string { return n.Name() + "-server" }

// IP returns the node's InternalIP.
func (n Node) IP() netip.Addr { return netip.AddrFrom4([4]byte{172, 28, 0, byte(n)}) }

// NodeWithIP is the opposite of IP. The address must be an IPv4 address.
func NodeWithIP(ip netip.Addr) Node { return Node(ip.As4()[3]) }

// PodRange returns the node's pod CIDR: the range from which its pods get their IP addresses.
func (n Node) PodRange() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 244, byte(n), 0}), 24)
}
