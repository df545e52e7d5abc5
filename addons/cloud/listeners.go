package cloud

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/addons/internal/relay"
)

// A hostPort is a port on the host whose traffic is forwarded into the cluster.
type hostPort struct {
	protocol corev1.Protocol
	address  netip.AddrPort
}

func newHostPort(protocol corev1.Protocol, ip netip.Addr, number int32) hostPort {
	return hostPort{protocol, netip.AddrPortFrom(ip, uint16(number))}
}

// network returns the protocol's name for the net package, such as "tcp4".
func (p hostPort) network() string { return strings.ToLower(string(p.protocol)) + "4" }

// hostListeners are the open sockets on the host. Each belongs to an owner, such as the load balancer of one Service.
type hostListeners struct {
	mu      sync.Mutex
	byOwner map[string]map[hostPort]io.Closer
}

func newHostListeners() *hostListeners {
	return &hostListeners{byOwner: map[string]map[hostPort]io.Closer{}}
}

// sync opens and closes sockets, so that an owner has the desired ones. A socket that is already open keeps its old
// dialer. So a dialer must look up its destination each time that it is called.
//
// It returns the reason for each port that cannot be opened.
func (l *hostListeners) sync(owner string, desired map[hostPort]relay.Dialer) map[hostPort]error {
	l.mu.Lock()
	defer l.mu.Unlock()
	open := map[hostPort]io.Closer{}
	for port, listener := range l.byOwner[owner] {
		if desired[port] != nil {
			open[port] = listener
		} else {
			_ = listener.Close()
		}
	}

	failed := map[hostPort]error{}
	for port, dial := range desired {
		if open[port] != nil || port.protocol == corev1.ProtocolSCTP {
			continue
		}
		listener, err := listenAndRelay(port, dial)
		if err != nil {
			failed[port] = fmt.Errorf("cannot open the port on the host: %w", err)
			continue
		}
		open[port] = listener
	}

	if len(open) == 0 {
		delete(l.byOwner, owner)
	} else {
		l.byOwner[owner] = open
	}
	return failed
}

// joinFailures returns the results of sync as one error, or nil.
func joinFailures(failed map[hostPort]error) error {
	errs := slices.Collect(maps.Values(failed))
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}

// closeAll is called after the controllers have stopped.
func (l *hostListeners) closeAll() {
	for owner := range l.byOwner {
		l.sync(owner, nil)
	}
}

func listenAndRelay(port hostPort, dial relay.Dialer) (io.Closer, error) {
	if port.protocol == corev1.ProtocolUDP {
		socket, err := net.ListenUDP(port.network(), net.UDPAddrFromAddrPort(port.address))
		if err != nil {
			return nil, err
		}
		go relay.UDP(relay.Socket{UDPConn: socket}, dial)
		return socket, nil
	}
	listener, err := net.ListenTCP(port.network(), net.TCPAddrFromAddrPort(port.address))
	if err != nil {
		return nil, err
	}
	go relay.TCP(listener, dial)
	return listener, nil
}
