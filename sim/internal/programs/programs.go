// Package programs lists the simulated programs. Each is a Go function that imitates the program of the same name in
// busybox, or in the image that it comes from. What it does not imitate, it reports as not simulated.
package programs

import (
	"maps"
	"slices"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/files"
	"github.com/orrery-k8s/orrery/sim/internal/programs/netclients"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers"
	"github.com/orrery-k8s/orrery/sim/internal/programs/system"
	"github.com/orrery-k8s/orrery/sim/internal/programs/text"
	"github.com/orrery-k8s/orrery/sim/internal/shell"
)

var groups = []map[string]kernel.Program{
	shell.Programs,
	text.Programs,
	files.Programs,
	system.Programs,
	netclients.Programs,
	servers.Programs,
}

// Find returns the program with a name, or nil.
func Find(name string) kernel.Program {
	for _, group := range groups {
		if program := group[name]; program != nil {
			return program
		}
	}
	return nil
}

// Names returns the names of all programs, sorted.
func Names() []string {
	var names []string
	for _, group := range groups {
		names = slices.AppendSeq(names, maps.Keys(group))
	}
	slices.Sort(names)
	return names
}
