// Package servers has the servers of well-known images.
package servers

import (
	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/httpd"
)

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"httpd": httpd.Main,
}
