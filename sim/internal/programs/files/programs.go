// Package files has the programs that list, copy and change files.
package files

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{}
