package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/orrery-k8s/orrery/cluster/internal/link"
	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/pki"
	"github.com/orrery-k8s/orrery/internal/timing"
)

const diskInterval = 2 * time.Second

// An uplink is what the supervisor of a machine that has joined keeps in place of a control plane: its streams to the gateway.
type uplink struct {
	*supervisor
	node    folder.Node
	config  *rest.Config // the kubelet's
	gateway link.Client
}

func (s *supervisor) guestSteps(ctx context.Context, began time.Time) []step {
	u := &uplink{supervisor: s, node: s.folder.Nodes[0]}
	return []step{
		{"Calling the cluster at " + s.folder.Joined, u.connect},
		{"Started " + u.node.Name() + " on " + s.folder.Runtime, func() error { return s.startNodes(ctx) }},
		{"Reported to the cluster", func() error { return u.awaitNode(ctx, began) }},
	}
}

func (u *uplink) connect() (err error) {
	if u.config, err = u.folder.ComponentConfig(pki.Node(u.node.Name())); err != nil {
		return err
	}
	u.config.QPS = -1
	secure, tlsErr := rest.TLSConfigFor(u.config)
	api, err := u.folder.Listeners(0)
	if err := cmp.Or(tlsErr, err); err != nil {
		return err
	}
	secure.ServerName = link.ServerName
	u.gateway = link.NewClient(u.folder.Joined, secure)
	context.AfterFunc(u.life, func() { _ = api[0].Close() })
	go u.forwardAPI(api[0])
	go u.keep("ask about its disks", diskInterval, u.makeDisks)
	if u.folder.Runtime == folder.Sim {
		go u.keep("take calls", 0, u.takeCall)
		return nil
	}
	if u.network, err = machine.NewExtension(); err == nil {
		go u.keep("plug its cable in", time.Second, u.carryCable)
	}
	return err
}

// keep does something over and over, and logs when that begins to fail and when it works again.
func (u *uplink) keep(what string, interval time.Duration, do func() error) {
	for last, wait := "", time.Duration(0); timing.Sleep(u.life, wait); {
		switch err := do(); {
		case err == nil:
			wait = interval
			if last != "" {
				u.log.Tell(folder.Supervisor, "can %s again", what)
			}
			last = ""
		case u.life.Err() == nil:
			wait = time.Second
			if err.Error() != last {
				u.log.Tell(folder.Supervisor, "cannot %s: %v", what, err)
			}
			last = err.Error()
		}
	}
}

// forwardAPI has the API server answer on this machine's loopback too. So a kubeconfig of the cluster works here as it is.
func (u *uplink) forwardAPI(listener net.Listener) {
	for u.life.Err() == nil {
		client, err := listener.Accept()
		if err != nil {
			timing.Sleep(u.life, time.Second)
			continue
		}
		go func() {
			defer client.Close()
			if stream, err := u.gateway.Open(u.life, "/v1/api"); err == nil {
				link.Splice(u.life, client, stream)
			}
		}()
	}
}

func (u *uplink) carryCable() error {
	port, err := u.network.Uplink(u.node)
	if err != nil {
		return err
	}
	stream, err := u.gateway.Open(u.life, "/v1/cable")
	if err != nil {
		return errors.Join(err, port.Close())
	}
	link.Carry(u.life, port, stream)
	return nil
}

func (u *uplink) takeCall() error {
	call, err := u.gateway.Open(u.life, "/v1/call")
	if err != nil {
		return err
	}
	kubelet, err := net.Dial("tcp", u.folder.Door(u.node))
	if err != nil {
		return errors.Join(err, call.Close())
	}
	go link.Splice(u.life, call, kubelet)
	return nil
}

// makeDisks never erases one. A cluster that was restored from a snapshot may have forgotten what is still wanted.
func (u *uplink) makeDisks() error {
	names, err := link.Ask[[]string](u.life, u.gateway, http.MethodGet, "/v1/disks", http.Header{})
	u.trouble.Store(nil)
	if err != nil {
		u.trouble.Store(new(err.Error()))
	}
	for _, name := range names {
		_, failure := u.folder.EnsureDisk(u.node, name)
		err = cmp.Or(err, failure)
	}
	return err
}

// awaitNode leaves the node running if the cluster cannot be reached, since that may only be stopped for now.
func (u *uplink) awaitNode(ctx context.Context, began time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, resumePatience)
	defer cancel()
	err := awaitAs(ctx, u.config, func(ctx context.Context, client kubernetes.Interface) error {
		return nodeReady(ctx, client, u.node, began, true)
	})
	if err != nil {
		u.say("  Going on, though %s is not ready: %v", u.node.Name(), cmp.Or(u.makeDisks(), err))
	}
	return nil
}
