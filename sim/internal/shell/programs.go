// Package shell is the simulated sh.
package shell

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{}
