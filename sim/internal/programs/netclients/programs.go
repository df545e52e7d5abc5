// Package netclients has the programs that connect to servers, look up names and show the network.
package netclients

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{}
