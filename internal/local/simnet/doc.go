// Package simnet is the network between simulated nodes.
//
// It simulates connections, not packets. Everything that Kubernetes does to traffic is decided on a connection's first
// packet: which pod a Service leads to, and whether a NetworkPolicy allows it. The kernel then treats all later packets
// in the same way. So here only that first [Packet] travels from hop to hop. Each hop is a [Handler], which may change
// it, pass it on, refuse it or drop it. If it reaches a [Listener], the client gets a [Stream] to the server, and real
// bytes flow.
//
// Each node is a process of its own. Package nodeswitch carries the packets between them.
//
//	client ─▶ Dial ─▶ its node's rules ─▶ the switch ─▶ the other node's rules ─▶ Listener ─▶ server
package simnet
