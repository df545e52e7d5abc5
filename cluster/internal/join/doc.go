// Package join lets other machines run nodes of a cluster.
//
// The cluster's machine opens one port, the [Gateway]. A machine that shows a valid token there gets a node name and
// that node's certificates ([Enroll]). From then on, the machine's supervisor runs a [Client] in place of a control
// plane. The client opens every connection, so the machine may be behind a firewall. It uses these routes:
//
//	POST /v1/join            exchanges a token for a node's credentials
//	GET  /v1/api             a tunnel to the API server
//	GET  /v1/cable           a tunnel for a real node's Ethernet frames
//	GET  /v1/call            a tunnel that the API server uses in reverse, to reach a simulated kubelet
//	GET  /v1/uplink          a tunnel for one connection from a simulated pod to the rest of the cluster
//	GET  /v1/downlink        the same in reverse, for one connection to a simulated node or its pods
//	GET  /v1/settings        the settings that the node inherits (settings.go)
//	GET  /v1/disks           the node's local volumes (disks.go)
//	GET  /v1/deleted-disks   the volumes whose files the node must delete, which it confirms with a DELETE
//
// The two machines may run different versions of Orrery, so routes and JSON fields are only ever added.
//
// # In Kubernetes
//
// "kubeadm join" also starts from a short-lived token and a hash of the cluster's CA. But it talks to the API server
// itself, and the kubelet requests its certificate with a CertificateSigningRequest. Kubernetes expects the nodes to
// reach each other directly, and has no gateway.
package join
