// Package proxy makes Services work on one node. The same process also enforces NetworkPolicies and host ports there.
//
// # The problem
//
// Pods come and go, and each new pod has a new address. A client needs one address that stays. A Service gives it one,
// the ClusterIP. But no machine has that address, so something must send each connection on to one of the pods.
//
// # The idea
//
// The proxy on each node watches Services and EndpointSlices, and turns them into nftables rules. A rule changes the
// destination of a new connection to the address of a ready pod. This is called destination NAT, or DNAT. In spite of
// its name, no packet passes through the proxy. The kernel does the work, so traffic continues while the proxy is down.
//
// A simulated node gets the same rules, and interprets them itself. See nft.Interpreter.
//
// # An example
//
// The Service web has the ClusterIP 10.96.0.5 and the port 80. Its pods are 10.244.1.2 and 10.244.2.7, on port 8080.
//
//  1. A pod connects to 10.96.0.5:80. The first packet reaches the kernel of the pod's own node.
//  2. The kernel finds that address and port in a map, which leads to the chain service/default/web/tcp/80.
//  3. The chain picks an endpoint at random, and changes the destination to 10.244.2.7:8080.
//  4. The kernel's connection tracking does the same to all later packets, and the reverse to the replies.
//
// If a pod stops being ready, its EndpointSlice changes, and every node's proxy removes that endpoint from its rules.
//
// # Where to read
//
// There are three controllers. Each computes rules in plain functions, and writes them through ruletable.go.
//
//	Services         services.go       service_rules.go
//	NetworkPolicies  networkpolicy.go  networkpolicy_rules.go
//	host ports       hostports.go
//
// # In Kubernetes
//
// The counterpart for Services is kube-proxy in its nftables mode. kube-proxy does not watch pods: it learns their
// addresses from EndpointSlices. NetworkPolicies and host ports are the job of the network plugin (CNI), which is a
// separate program. IPv6, topology hints, and the health check port for load balancers are left out.
package proxy
