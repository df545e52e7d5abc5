package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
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
		n.run("containerd", n.Name(), n.inMachine(n.host.Containerd, "--config", machine.ContainerdConfig)),
		n.run("kubelet", n.Name(), n.inMachine(machine.Executable, "kubelet", "--node", n.Name(),
			"--kubeconfig", machine.KubeletConfig, "--container-runtime-endpoint", machine.ContainerdSocket,
			"--cgroup-root", machine.CgroupParent(n.folder, n.Node), "--pod-logs-dir", machine.PodLogDir,
			"--speed", strconv.FormatFloat(n.folder.Speed, 'f', -1, 64))))
	if err != nil {
		return err
	}
	return n.importMissingImages(ctx)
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
	if err != nil {
		return err
	}
	return machine.Configure(n.folder, n.Node, n.host, kubeconfig)
}

func (n *node) boot(log *os.File) (*exec.Cmd, error) {
	cmd := n.command(log, n.self, "internal", n.Name(), "--dir", n.folder.Dir)
	m, err := n.network.Boot(cmd, n.Node)
	if err != nil {
		return nil, err
	}
	n.machine.Store(m)
	if n.proxy != nil {
		_ = n.proxy.Close() // the last machine's
	}
	if n.proxy, err = m.Listen(machine.PullProxy); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	go pullproxy.Serve(n.proxy, n.folder.Offline)
	return cmd, nil
}

func (n *node) inMachine(program string, args ...string) launcher {
	return func(log *os.File) (*exec.Cmd, error) {
		cmd := n.command(log, program, args...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HTTP_PROXY=http://" + machine.PullProxy, "HTTPS_PROXY=http://" + machine.PullProxy}
		for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR"} { // a company's proxy may have its own authority
			if value, set := os.LookupEnv(name); set {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
		}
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
