package kernel

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Release is the version of the kernel, as uname and "kubectl get nodes -o wide" show it.
const Release = "simulated"

// A Node is the CPUs and the memory that the containers of one node share.
type Node struct {
	Memory int64 // in bytes
	Booted time.Time

	cpu       cpuMeter // what the containers appear to use
	realWork  cpuMeter // what Process.Work has been called for, which limits the node's use of the host
	allocated atomic.Int64
	held      atomic.Int64
	devPool   *memfs.Pool

	mu     sync.Mutex
	load   [3]float64
	loadAt time.Time // when load was last updated
}

// NewNode returns a node that has just booted.
func NewNode(cpus int, memory int64) *Node {
	return &Node{
		Memory:   memory,
		Booted:   time.Now(),
		cpu:      cpuMeter{rate: float64(cpus)},
		realWork: cpuMeter{rate: float64(cpus)},
		devPool:  memfs.NewPool(maxDevBytes),
		loadAt:   time.Now(),
	}
}

// CPUs returns how many CPUs the node has.
func (n *Node) CPUs() int { return int(n.cpu.rate) }

// CPUTime returns the CPU time that all containers have used since the node booted.
func (n *Node) CPUTime() time.Duration { return n.cpu.used() }

// FreeMemory returns the memory that no process of the node has allocated.
func (n *Node) FreeMemory() int64 { return max(n.Memory-n.allocated.Load(), 0) }

// Architecture returns Linux's name for the processor. A simulated node reports the host's.
func Architecture() string {
	if runtime.GOARCH == "arm64" {
		return "aarch64"
	}
	return "x86_64"
}

// use takes CPU time, and returns how long that takes.
func (n *Node) use(work time.Duration) time.Duration {
	n.addLoad(work)
	return n.cpu.reserve(work, timeSlice)
}

// LoadAverage returns how many CPUs were busy, on average, in the last 1, 5 and 15 minutes.
func (n *Node) LoadAverage() [3]float64 { return n.addLoad(0) }

// addLoad updates the three exponential moving averages, and returns them.
func (n *Node) addLoad(work time.Duration) [3]float64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	now := time.Now()
	for i, minutes := range []float64{1, 5, 15} {
		n.load[i] = n.load[i]*math.Exp(-now.Sub(n.loadAt).Minutes()/minutes) + work.Minutes()/minutes
	}
	n.loadAt = now
	return n.load
}
