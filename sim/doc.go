// Package sim is a simulated machine: a container runtime, a file system and a network that exist only in memory.
//
// # The problem
//
// A real container is a Linux process in namespaces and cgroups of its own. Starting one needs Linux, root and a
// container runtime. Many learners have a Mac, or no root. They should still see pods start, crash, fail their probes
// and get evicted, for the same reasons as in a real cluster.
//
// # The idea
//
// A kubelet never starts a process itself. It asks a container runtime, through the Container Runtime Interface (CRI).
// Its other work on the node, such as filling volumes and reading logs, goes through the interface host.Host. A
// [Machine] implements both interfaces. So the kubelet and everything above it run the same code as on a real node.
//
//	On a real node              Here
//	pod sandbox                 an IP address and a table of ports       sandboxes.go, internal/netstack
//	routing and nftables        the proxy's rules, interpreted           internal/router
//	container                   a set of goroutines                      containers.go, internal/kernel
//	program                     a Go function                            internal/shell, internal/programs
//	image                       an entry of a catalog, or a stand-in     images.go, internal/catalog, internal/imagestore
//	the node's file system      a tree of files in memory                host.go, memfs
//	data that survives reboots  one log of changes for each volume       disks.go, volumelog.go
//
// No process starts, and no container can name a file of the host. The host is the computer that Orrery runs on.
//
// # An example
//
// A pod has the image busybox and the command: sh -c 'echo hello; exit 3'.
//
//  1. The kubelet calls RunPodSandbox. The machine takes the next free address of the node's pod CIDR.
//  2. It calls PullImage. The catalog has busybox, so the pull succeeds. It would fail for "busybox:1.999".
//  3. It calls CreateContainer. The machine puts a writable layer on the image's files, and mounts the pod's volumes.
//  4. It calls StartContainer. The kernel finds /bin/sh, and runs it as PID 1. "hello" goes to a log file in the
//     format that containerd writes, where "kubectl logs" finds it.
//  5. The script exits with 3. The machine stores the exit code and notifies the kubelet, which applies the pod's
//     restartPolicy.
//
// # What is not simulated
//
// No real program runs, and no pod reaches the internet. A command or a flag that is not simulated says so and fails.
// docs/sim.md has all the rules.
//
// Most of this directory imitates programs such as sh, sed and nginx. It teaches nothing about Kubernetes, and a reader can
// skip it.
//
// # In Kubernetes
//
// The kubelet calls containerd or CRI-O over gRPC. The runtime has a CNI plugin set up the pod's network, and has a
// low-level runtime such as runc start the processes. Kubernetes also simulates nodes, to test large clusters: Kubemark
// runs the kubelet on a fake runtime, and KWOK only writes the status of nodes and pods. Neither interprets a
// container's command.
package sim
