package components

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/orrery-k8s/orrery/internal/api/identity"
	"github.com/orrery-k8s/orrery/internal/api/nodeutil"
	"github.com/orrery-k8s/orrery/internal/local/nodenet"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
	"github.com/orrery-k8s/orrery/kubelet"
	"github.com/orrery-k8s/orrery/proxy"
	"github.com/orrery-k8s/orrery/sim"
)

// KubeletOptions say how to run a kubelet.
type KubeletOptions struct {
	Client   ClientOptions
	Kubelet  kubelet.Options // what is not set gets a default
	Capacity string          // what the node offers to pods, such as "cpu=500m"; "" for all that it has
	Address  string          // where to serve the kubelet's API
	Port     uint16          // 0 for any free port
}

// RunKubelet runs a kubelet until the context ends. Without a runtime endpoint, its containers are simulated.
func RunKubelet(ctx context.Context, options KubeletOptions) error {
	config := options.Kubelet
	node, err := statedir.ParseNode(config.NodeName)
	if err != nil {
		return err
	}
	if config.Capacity, err = nodeutil.ParseCapacity(options.Capacity); err != nil {
		return err
	}
	self := instance{name: statedir.ProcessName("kubelet", node.Name()), user: identity.Node(node.Name())}
	return withClient(ctx, options.Client, self, func(c client) error {
		config.Config = c.config
		config.Speed = c.speed
		config.NodeIP = node.IP()
		config.PodCIDR = node.PodRange()
		config.Log = os.Stdout
		if err := setKubeletPaths(&config, c.dir, node); err != nil {
			return err
		}
		if config.RuntimeEndpoint == "" {
			machine := sim.NewMachine(simulatorOptions(c.dir, node))
			if err := machine.Connect(); err != nil {
				return err
			}
			config.Simulated = machine
		}
		if config.CertFile != "" {
			address := net.JoinHostPort(options.Address, strconv.Itoa(int(options.Port)))
			if config.Listener, err = net.Listen("tcp", address); err != nil {
				return err
			}
		}
		if c.dir != nil {
			if err := connectKubeletOnHost(&config, c.dir, node); err != nil {
				return err
			}
		}
		return kubelet.Run(ctx, config)
	})
}

// setKubeletPaths fills in the paths that the flags have left out. A kubelet on the host has its node's files in the
// state directory. A kubelet with a kubeconfig has no state directory, and its node is the machine that it runs on.
func setKubeletPaths(config *kubelet.Options, dir *statedir.Directory, node statedir.Node) error {
	root := "/"
	if dir != nil {
		root = dir.NodeDir(node)
	}
	if config.RuntimeEndpoint != "" {
		config.RootDir = cmp.Or(config.RootDir, filepath.Join(root, statedir.KubeletDir))
		config.PodLogDir = cmp.Or(config.PodLogDir, filepath.Join(root, statedir.PodLogDir))
	}
	if dir == nil {
		return nil
	}
	if _, err := dir.PKI().KubeletServingCert(node); err != nil {
		return err
	}
	if config.CertFile == "" {
		config.CertFile, config.KeyFile = dir.PKI().KubeletServingFiles(node)
		config.ClientCAFile = dir.PKI().ClusterCAFile()
	}
	manifests := filepath.Join(root, statedir.ManifestDir)
	config.ManifestDir = cmp.Or(config.ManifestDir, manifests)
	return os.MkdirAll(manifests, 0o700)
}

func simulatorOptions(dir *statedir.Directory, node statedir.Node) sim.Options {
	options := sim.Options{NodeName: node.Name(), NodeIP: node.IP(), PodCIDR: node.PodRange()}
	if dir != nil {
		options.ImageDir = dir.ImageDir()
		options.IsOnline = dir.IsOnline
		options.Switch = dir.RunState().Switch()
		options.APIServer = dir.Address()
		options.NodeDir = dir.NodeDir(node)
		options.NetworkDir = dir.NetworkDiskDir()
	}
	return options
}

// connectKubeletOnHost sends the kubelet's connections over a simulated link. On a joined machine, it also records where
// the kubelet listens, for the tunnel from the API server.
func connectKubeletOnHost(config *kubelet.Options, dir *statedir.Directory, node statedir.Node) error {
	link := simulatedLink(dir, node)
	config.Config.Dial = link.Dial
	config.Listener = link.WrapListener(config.Listener)
	if dir.Joined == "" {
		return nil
	}
	return dir.RunState().SetKubeletAddress(node, config.Listener.Addr().String())
}

// simulatedLink returns the link for a node's component that runs on the host. Such a component has no network interface
// of its own that "orrery node partition" could take down.
func simulatedLink(dir *statedir.Directory, node statedir.Node) nodenet.SimulatedLink {
	return func() bool { return dir.RunState().IsPartitioned(node) }
}

// RunProxy runs a node's proxy until the context ends. Only NodeName and Nftables have to be set in config.
func RunProxy(ctx context.Context, options ClientOptions, config proxy.Options) error {
	node, err := statedir.ParseNode(config.NodeName)
	if err != nil {
		return err
	}
	if config.Nftables && !isInsideNode(node) {
		return fmt.Errorf(`this is not %s, and its rules would go into the host's firewall: run this with "orrery node exec"`,
			node.Name())
	}
	self := instance{name: statedir.ProcessName("proxy", node.Name()), user: identity.NodeProxy(node.Name())}
	return withClient(ctx, options, self, func(c client) error {
		config.Config = c.config
		config.NodeIP = node.IP()
		config.PodCIDR = node.PodRange()
		config.Log = os.Stdout
		if c.dir != nil {
			config.Config.Dial = simulatedLink(c.dir, node).Dial
			if nodeSwitch := c.dir.RunState().Switch(); nodeSwitch != nil {
				config.RuleFile = nodeSwitch.RuleFile(node.IP())
			}
		}
		return proxy.Run(ctx, config)
	})
}

// isInsideNode reports whether this process runs inside a real node. It checks both the IP address and the host name,
// because Docker may give the host a node's address, and a user may give it a node's name.
func isInsideNode(node statedir.Node) bool {
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: node.IP().AsSlice()})
	if err != nil {
		return false
	}
	_ = socket.Close()
	hostname, _ := os.Hostname()
	return hostname == node.Name()
}
