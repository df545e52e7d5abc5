package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/cluster/internal/process"
	"github.com/orrery-k8s/orrery/cluster/internal/pullproxy"
	"github.com/orrery-k8s/orrery/internal/api/identity"
	"github.com/orrery-k8s/orrery/internal/api/network"
	"github.com/orrery-k8s/orrery/internal/local/commandline"
	"github.com/orrery-k8s/orrery/internal/local/pki"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
	"github.com/orrery-k8s/orrery/proxy"
)

// This file boots the machine of a real node, and starts its processes in it.

func (n *Node) startReal(ctx context.Context) error {
	processes := n.config.Processes
	if err := n.writeConfigFiles(); err != nil {
		return err
	}
	if err := machine.LimitPods(machine.CgroupRoot(n.config.Dir)); err != nil {
		return err
	}
	if err := processes.Start(statedir.NodeInit, n.Name(), n.adoptOr(n.boot)); err != nil {
		return err
	}
	if err := processes.Start("containerd", n.Name(), n.launchContainerd); err != nil {
		return err
	}
	// In a running cluster, pods may be waiting for this node. Their images must be there before the kubelet is.
	if n.config.Startup.Done() {
		if err := n.ImportMissingImages(ctx); err != nil {
			return err
		}
	}
	proxyArgs := []string{"proxy", "--node", n.Name(), "--kubeconfig", machine.ProxyConfig, "--nftables"}
	err := errors.Join(
		processes.Start("kubelet", n.Name(), n.inMachine("orrery", n.kubeletArgs()...)),
		processes.Start("proxy", n.Name(), n.inMachine("orrery", proxyArgs...)),
	)
	if err != nil {
		return err
	}
	return n.ImportMissingImages(ctx)
}

// kubeletArgs returns the arguments of a real node's kubelet. It cannot see the state directory, so it gets everything
// through flags.
func (n *Node) kubeletArgs() []string {
	dir := n.config.Dir
	return []string{
		"kubelet",
		"--node", n.Name(),
		"--kubeconfig", machine.KubeletConfig,
		"--container-runtime-endpoint", machine.ContainerdSocket,
		"--cgroup-root", machine.CgroupParent(dir, n.Number),
		"--pod-manifest-path", statedir.ManifestDir,
		"--shared-cgroup", machine.CgroupRoot(dir),
		"--address", n.Number.IP().String(),
		"--port", strconv.Itoa(statedir.KubeletPort),
		"--client-ca-file", machine.CACert,
		"--tls-cert-file", machine.KubeletCert,
		"--tls-private-key-file", machine.KubeletKey,
		"--capacity", dir.NodeCapacity,
		"--speed", strconv.FormatFloat(dir.Speed, 'f', -1, 64),
	}
}

// APIServerAddress returns the address at which real nodes reach the API server.
func APIServerAddress() string { return netip.AddrPortFrom(network.RouterIP, network.APIPort).String() }

// writeConfigFiles writes the certificates and kubeconfigs into a real node's file system.
func (n *Node) writeConfigFiles() error {
	credentials, err := n.config.Dir.CredentialsOf(n.Number)
	if err != nil {
		return err
	}
	server := "https://" + APIServerAddress()
	kubeletConfig, err := pki.Kubeconfig(server, credentials.CA, identity.Node(n.Name()).User, credentials.Kubelet)
	if err != nil {
		return err
	}
	proxyConfig, err := pki.Kubeconfig(server, credentials.CA, identity.Proxy, credentials.Proxy)
	if err != nil {
		return err
	}
	return machine.WriteConfig(n.config.Dir, n.Number, n.config.Host, map[string][]byte{
		machine.CACert:        credentials.CA,
		machine.KubeletCert:   credentials.Serving.Cert,
		machine.KubeletKey:    credentials.Serving.Key,
		machine.KubeletConfig: kubeletConfig,
		machine.ProxyConfig:   proxyConfig,
	})
}

// boot is the launcher of a real node's init process, which runs RunInit.
func (n *Node) boot(log *os.File) (*exec.Cmd, error) {
	cmd := process.Command(log, n.config.Processes.Executable(), "internal", n.Name(), "--dir", n.config.Dir.Dir)
	m, err := n.config.Network.Boot(cmd, n.Number, n.config.Host)
	if err != nil {
		return nil, err
	}
	// If the cluster may have pods and NetworkPolicies, no pod traffic must flow until the proxy enforces the policies.
	if !n.config.Startup.NewCluster || n.config.Startup.Done() {
		err = m.InNetwork(proxy.BlockPodTraffic)
	}
	if err == nil {
		err = n.connect(m)
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return cmd, nil
}

// connect makes m the node's machine. It connects the machine to the network, and starts its proxy for image pulls.
func (n *Node) connect(m *machine.Machine) error {
	n.machine.Store(m)
	n.closePullProxy()
	listener, err := m.Listen(machine.PullProxyAddress)
	if err != nil {
		return err
	}
	n.pullProxy = listener
	if err := n.config.Network.SetLinkUp(n.Number, !n.isPartitioned()); err != nil {
		return err
	}
	go pullproxy.Serve(listener, pullproxy.Options{Offline: n.config.Dir.Offline, RestartCommand: n.restartCommand()})
	return nil
}

func (n *Node) closePullProxy() {
	if n.pullProxy != nil {
		_ = n.pullProxy.Close()
	}
}

// restartCommand returns the command that restarts the cluster with the proxy variables of the user's shell.
func (n *Node) restartCommand() string {
	executable := n.config.Processes.Executable()
	shell := commandline.Shell{
		Program:    commandline.Quote(executable),
		Dir:        n.config.Dir.Dir,
		IsRoot:     !statedir.UnderSudo(),
		Executable: executable,
		SudoDir:    n.config.Dir.Dir,
		ExtraPath:  machine.ExtraPath(),
		Variables:  commandline.ProxyVariables,
	}
	return shell.Command("orrery down && sudo orrery up")
}

func (n *Node) launchContainerd(log *os.File) (*exec.Cmd, error) {
	n.machine.Load().CleanupOrphanedSandboxes()
	return n.inMachine("containerd", "--config", machine.ContainerdConfig)(log)
}

// inMachine returns a launcher for a program that runs inside a real node.
func (n *Node) inMachine(program string, args ...string) process.Launcher {
	return func(log *os.File) (*exec.Cmd, error) {
		cmd := process.Command(log, filepath.Join(machine.ProgramDir, program), args...)
		const proxyURL = "http://" + machine.PullProxyAddress
		cmd.Env = append(machine.Environment(), "HTTP_PROXY="+proxyURL, "HTTPS_PROXY="+proxyURL)
		if program == "orrery" {
			// The metrics port is opened here, in the host's network, and inherited. A component can also run without.
			if endpoint, err := n.config.Dir.RunState().ListenForMetrics(statedir.ProcessName(args[0], n.Name())); err == nil {
				file, err := endpoint.PassTo(cmd)
				if err != nil {
					return nil, err
				}
				defer file.Close()
			}
		}
		return cmd, n.machine.Load().Start(cmd)
	}
}

// NewCommandExecutor prepares to run a command inside a real node.
func (n *Node) NewCommandExecutor(command []string) (*machine.CommandExecutor, error) {
	if err := n.CheckRunning(); err != nil {
		return nil, err
	}
	return n.machine.Load().NewCommandExecutor(command)
}

// RunInit is the main function of a real node's init process.
func RunInit(ctx context.Context, path, nodeName string) error {
	number, err := statedir.ParseNode(nodeName)
	if err != nil {
		return err
	}
	dir, err := statedir.Open(path)
	if err != nil {
		return err
	}
	lock, err := dir.Lock(statedir.ProcessName(statedir.NodeInit, nodeName))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := machine.RunInit(ctx, dir, number); err != nil {
		return fmt.Errorf("setting up %s: %w", nodeName, err)
	}
	return nil
}
