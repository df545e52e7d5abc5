// Package router routes the packets of one simulated node, as Linux does on a real one.
//
// A node is a router for its pods. Each packet that it handles passes some hooks, at which the rules of the node's proxy
// are applied. Those rules implement Services, host ports and NetworkPolicies. This package knows nothing about them.
//
//	from a pod, or from  ─▶ prerouting ─┬─▶ forward ──┬─▶ postrouting ─▶ to a pod, or to the switch
//	the switch              (DNAT)      │   (policies) │   (masquerading)
//	                                    ▼              │
//	                         the node's own ports ─▶ output (DNAT)
package router

import (
	"context"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/internal/api/network"
	"github.com/orrery-k8s/orrery/internal/local/nft"
	"github.com/orrery-k8s/orrery/internal/local/simnet"
	"github.com/orrery-k8s/orrery/internal/local/simnet/nodeswitch"
	"github.com/orrery-k8s/orrery/sim/internal/netstack"
)

// Options describes a node's place in the network.
type Options struct {
	NodeIP  netip.Addr
	PodCIDR netip.Prefix
	// Switch leads to the other nodes, and has the rules of this node's proxy. Without it, only the node reaches its pods.
	Switch *nodeswitch.Switch
	// APIServer is the address on the host that connections to the API server lead to. It may be empty.
	APIServer string
}

// A Router is the network of one node.
type Router struct {
	options     Options
	gateway     netip.Addr // the node's address in its pods' subnet
	rules       *nft.Interpreter
	node        *netstack.Namespace
	connections atomic.Int64
	attachment  io.Closer

	mu   sync.Mutex
	pods map[netip.Addr]*netstack.Namespace
}

// New returns the router of a node that has no pods. Other nodes cannot reach it before Attach is called.
func New(options Options) *Router {
	r := &Router{options: options, gateway: options.PodCIDR.Addr().Next(), pods: map[netip.Addr]*netstack.Namespace{}}
	ruleFile := ""
	if options.Switch != nil {
		ruleFile = options.Switch.RuleFile(options.NodeIP)
	}
	r.rules = nft.NewInterpreter(ruleFile)
	r.node = netstack.New(netstack.Config{
		Address:     netip.PrefixFrom(options.NodeIP, network.NodeRange.Bits()),
		Gateway:     network.RouterIP,
		Send:        r.output,
		Connections: &r.connections,
	})
	return r
}

// Attach connects the node to the switch, if there is one.
func (r *Router) Attach() error {
	if r.options.Switch == nil {
		return nil
	}
	var err error
	r.attachment, err = r.options.Switch.Attach(r.options.NodeIP, r.receive)
	return err
}

// Close disconnects the node.
func (r *Router) Close() {
	if r.attachment != nil {
		_ = r.attachment.Close()
	}
	r.rules.Close()
}

// Node returns the node's own network namespace, which the kubelet shares with the pods that have hostNetwork.
func (r *Router) Node() *netstack.Namespace { return r.node }

// AddPod creates the network namespace of a pod, and a route to it. On a real node, a CNI plugin does that.
func (r *Router) AddPod(ip netip.Addr) *netstack.Namespace {
	r.mu.Lock()
	defer r.mu.Unlock()
	var pod *netstack.Namespace
	pod = netstack.New(netstack.Config{
		Address: netip.PrefixFrom(ip, r.options.PodCIDR.Bits()),
		Gateway: r.gateway,
		Send: func(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
			if packet.To.Addr() == ip { // this never leaves the pod
				return pod.Deliver(ctx, packet)
			}
			return r.receive(ctx, packet)
		},
		Connections: &r.connections,
	})
	r.pods[ip] = pod
	return pod
}

// RemovePod removes the route to a pod.
func (r *Router) RemovePod(ip netip.Addr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pods, ip)
}

// receive handles a packet that has arrived from a pod or from the switch.
func (r *Router) receive(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
	p := newRoutedPacket(packet)
	if err := r.runHook(nft.Prerouting, p); err != nil {
		return nil, err
	}
	if r.isOwnAddress(p.To.Addr()) {
		return r.node.Deliver(ctx, p.packet())
	}
	if err := r.runHook(nft.Forward, p); err != nil {
		return nil, err
	}
	return r.send(ctx, p)
}

// output handles a packet that the node itself sends, such as that of a probe. It is not forwarded, so no NetworkPolicy
// of this node applies to it.
func (r *Router) output(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
	p := newRoutedPacket(packet)
	p.From = r.sourceFor(p.To.Addr())
	if err := r.runHook(nft.Output, p); err != nil {
		return nil, err
	}
	if r.isOwnAddress(p.To.Addr()) {
		return r.node.Deliver(ctx, p.packet())
	}
	return r.send(ctx, p)
}

// send passes a packet on, to one of the node's pods or out of the node.
func (r *Router) send(ctx context.Context, p *routedPacket) (simnet.Stream, error) {
	if err := r.runHook(nft.Postrouting, p); err != nil {
		return nil, err
	}
	to := p.To.Addr()
	if p.Masqueraded {
		p.From = r.sourceFor(to)
	}
	if !r.options.PodCIDR.Contains(to) {
		return r.sendOut(ctx, p.packet())
	}
	r.mu.Lock()
	pod := r.pods[to]
	r.mu.Unlock()
	if pod == nil {
		return nil, simnet.ErrNoRoute
	}
	return pod.Deliver(ctx, p.packet())
}

// sendOut sends a packet over the node's network link.
func (r *Router) sendOut(ctx context.Context, packet simnet.Packet) (simnet.Stream, error) {
	to := packet.To.Addr()
	nodeSwitch := r.options.Switch
	switch {
	case nodeSwitch == nil, nodeSwitch.LinkIsDown(r.options.NodeIP), network.ServiceRange.Contains(to):
		return nil, simnet.ErrDropped
	case packet.Protocol == simnet.ICMP && (to == network.RouterIP || to == network.DNSIP):
		return simnet.AnswerPing()
	case packet.Protocol == simnet.TCP && packet.To == netip.AddrPortFrom(network.RouterIP, network.APIPort):
		return r.dialAPIServer(ctx)
	case to == simnet.SiteIP:
		return serveSite(packet)
	}
	return nodeSwitch.Send(ctx, r.options.NodeIP, packet)
}

// dialAPIServer makes the only connection that leads from a simulated pod to a port of the host.
func (r *Router) dialAPIServer(ctx context.Context) (simnet.Stream, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.options.APIServer)
	if err != nil {
		return nil, simnet.ErrRefused
	}
	client, server, err := simnet.Pair()
	if err != nil {
		_ = conn.Close()
		return nil, simnet.ErrDropped
	}
	go nodeswitch.SpliceWhileUp(server, conn.(*net.TCPConn), func() bool { return r.options.Switch.LinkIsDown(r.options.NodeIP) })
	return client, nil
}

func (r *Router) isOwnAddress(ip netip.Addr) bool { return ip == r.options.NodeIP || ip == r.gateway }

// sourceFor returns the node's address on the link that leads to a destination.
func (r *Router) sourceFor(destination netip.Addr) netip.Addr {
	if r.options.PodCIDR.Contains(destination) {
		return r.gateway
	}
	return r.options.NodeIP
}

// runHook applies the proxy's rules for one hook. It returns an error unless they accept the packet.
func (r *Router) runHook(baseChain string, p *routedPacket) error {
	switch r.rules.Run(baseChain, &p.Packet) {
	case nft.Reject:
		return simnet.ErrRefused
	case nft.Drop:
		return simnet.ErrDropped
	default:
		return nil
	}
}

// A routedPacket is a packet in the form that rules work on, with the fields that they never look at.
type routedPacket struct {
	nft.Packet
	sourcePort uint16
	hops       int
}

func newRoutedPacket(packet simnet.Packet) *routedPacket {
	protocol := corev1.Protocol(strings.ToUpper(packet.Protocol))
	return &routedPacket{
		Packet:     nft.Packet{Protocol: protocol, From: packet.From.Addr(), To: packet.To},
		sourcePort: packet.From.Port(),
		hops:       packet.Hops,
	}
}

func (p *routedPacket) packet() simnet.Packet {
	return simnet.Packet{
		Protocol: strings.ToLower(string(p.Protocol)),
		From:     netip.AddrPortFrom(p.From, p.sourcePort),
		To:       p.To,
		Hops:     p.hops,
	}
}
