// Package nodenet connects the API server with kubelets, pods and webhooks.
//
// In Kubernetes, the API server simply dials a node's or a pod's IP address. In Orrery, the host has no route to those
// addresses. Real nodes are in a separate network namespace, and simulated nodes are in a simulated network.
// So the API server gets the dial functions of this package.
package nodenet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"time"

	"github.com/orrery-k8s/orrery/internal/local/netns"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

// A Dialer connects to an address, like net.Dialer.DialContext.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

var dialer = net.Dialer{Timeout: 5 * time.Second}

// ToNodes returns the dialer for kubelets. nodeNetwork is the network namespace of the real nodes, or nil if there is
// none. Any other kubelet runs on the host: it reports a node's IP address, but listens on a free loopback port.
func ToNodes(nodeNetwork *os.File) Dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return nil, err
		}
		if nodeNetwork != nil && target.Port() == statedir.KubeletPort {
			return ToPods(nodeNetwork)(ctx, network, address)
		}
		return dialer.DialContext(ctx, network, net.JoinHostPort("127.0.0.1", strconv.Itoa(int(target.Port()))))
	}
}

// WithRemoteNodes extends a dialer from ToNodes to the simulated kubelets on other machines.
func WithRemoteNodes(state statedir.RunState, toNodes Dialer) Dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if target, _ := netip.ParseAddrPort(address); target.Addr().Is4() {
			if forwarded := state.KubeletAddress(statedir.NodeWithIP(target.Addr())); forwarded != "" {
				return dialer.DialContext(ctx, network, forwarded)
			}
		}
		return toNodes(ctx, network, address)
	}
}

// ToPods returns the dialer for addresses in the nodes' network, such as a webhook's pod.
func ToPods(nodeNetwork *os.File) Dialer {
	return func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		if nodeNetwork == nil {
			return nil, errors.New("a simulated pod cannot run your server: run it on the host, and give its URL")
		}
		err = netns.Within(func() (err error) {
			conn, err = dialer.DialContext(ctx, network, address)
			return err
		}, nodeNetwork)
		return conn, err
	}
}

// ToHosts returns the dialer for the host of a webhook's URL. In an offline cluster, it reaches only the loopback, and
// does not even send a DNS query for another host.
func ToHosts(offline bool) Dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, _ := net.SplitHostPort(address)
		if offline && host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return nil, fmt.Errorf("the cluster is offline, so it calls localhost and not %s", host)
		}
		return dialer.DialContext(ctx, network, address)
	}
}
