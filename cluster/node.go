package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/cluster/internal/pullproxy"
	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/pki"
)

// initName is what a real node's first process is called in logs and locks.
const initName = "init"

type node struct {
	*supervisor
	folder.Node
	machine atomic.Pointer[machine.Machine]
	proxy   net.Listener
	off     atomic.Bool
}

// start starts a node. A simulated one is only a kubelet. A real one is a machine, with containerd and a kubelet in it.
func (n *node) start(ctx context.Context) error {
	if n.folder.Runtime == folder.Sim {
		return n.run("kubelet", n.Name(), n.onHost("kubelet", "--node", n.Name()))
	}
	if err := n.configure(); err != nil {
		return err
	}
	if err := n.run(initName, n.Name(), n.boot); err != nil {
		return err
	}
	err := errors.Join(
		n.run("containerd", n.Name(), n.inMachine("containerd", "--config", machine.ContainerdConfig)),
		n.run("kubelet", n.Name(), n.inMachine("orrery", "kubelet", "--node", n.Name(),
			"--kubeconfig", machine.KubeletConfig, "--container-runtime-endpoint", machine.ContainerdSocket,
			"--cgroup-root", machine.CgroupParent(n.folder, n.Node), "--pod-manifest-path", folder.ManifestDir,
			"--address", n.IP().String(), "--port", strconv.Itoa(folder.KubeletPort), "--client-ca-file", machine.Authority,
			"--tls-cert-file", machine.KubeletCert, "--tls-private-key-file", machine.KubeletKey,
			"--speed", strconv.FormatFloat(n.folder.Speed, 'f', -1, 64))))
	if err != nil {
		return err
	}
	return n.importMissingImages(ctx)
}

func (n *node) checkOn() error {
	if n.off.Load() {
		return fmt.Errorf(`%s is stopped: "orrery node start %[1]s" starts it`, n.Name())
	}
	return nil
}

func (n *node) configure() error {
	who := pki.Node(n.Name())
	config, err := n.folder.ComponentConfig(who)
	if err != nil {
		return err
	}
	kubeconfig, err := pki.Kubeconfig(
		"https://"+nodeAPIAddress(),
		config.CAData,
		who.User,
		pki.Pair{Cert: config.CertData, Key: config.KeyData},
	)
	_, serving, certErr := n.folder.KubeletCert(n.Node)
	if err := cmp.Or(err, certErr); err != nil {
		return err
	}
	return machine.Configure(n.folder, n.Node, map[string][]byte{
		machine.KubeletConfig: kubeconfig, machine.Authority: config.CAData, machine.KubeletCert: serving.Cert, machine.KubeletKey: serving.Key,
	})
}

func (n *node) boot(log *os.File) (*exec.Cmd, error) {
	cmd := n.command(log, n.self, "internal", n.Name(), "--dir", n.folder.Dir)
	m, err := n.network.Boot(cmd, n.Node, n.host)
	if err != nil {
		return nil, err
	}
	n.machine.Store(m)
	if n.proxy != nil {
		_ = n.proxy.Close() // the last machine's
	}
	n.proxy, err = m.Listen(machine.PullProxy)
	if err := cmp.Or(err, n.network.Connect(n.Node, !n.folder.Partitioned(n.Node))); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	go pullproxy.Serve(n.proxy, n.folder.Offline)
	return cmd, nil
}

func (n *node) inMachine(program string, args ...string) launcher {
	return func(log *os.File) (*exec.Cmd, error) {
		cmd := n.command(log, filepath.Join(machine.Programs, program), args...)
		cmd.Env = append(machine.Environment(), "HTTP_PROXY=http://"+machine.PullProxy, "HTTPS_PROXY=http://"+machine.PullProxy)
		return cmd, n.machine.Load().Start(cmd)
	}
}

// initNode is the body of a real node's first process.
func initNode(ctx context.Context, dir, name string) error {
	number, nameErr := folder.ParseNode(name)
	f, err := folder.Open(dir)
	if err := cmp.Or(nameErr, err); err != nil {
		return err
	}
	lock, err := f.Lock(logName(initName, name))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := machine.Init(ctx, f, number); err != nil {
		return fmt.Errorf("setting up %s: %w", name, err)
	}
	return nil
}
