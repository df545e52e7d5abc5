package kernel

import "github.com/orrery-k8s/orrery/sim/memfs"

// Capabilities that a container lacks by default, and whose use is not simulated. Package memfs has the others.
const (
	CapSysAdmin memfs.Capabilities = 1 << 21
	CapSysNice  memfs.Capabilities = 1 << 23
	CapSysTime  memfs.Capabilities = 1 << 25
)
