// Package system has the programs about processes, users, time and the machine.
package system

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{}
