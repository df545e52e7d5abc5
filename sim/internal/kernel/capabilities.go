package kernel

import "github.com/orrery-k8s/orrery/sim/memfs"

// Capabilities that a container lacks by default. Package memfs has the others.
const (
	CapSysPtrace memfs.Capabilities = 1 << 19
	CapSysAdmin  memfs.Capabilities = 1 << 21
	CapSysNice   memfs.Capabilities = 1 << 23
	CapSysTime   memfs.Capabilities = 1 << 25
)
