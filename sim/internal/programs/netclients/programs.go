// Package netclients has the programs that connect to servers, look up names and show the network.
//
// They send real HTTP, TLS and DNS messages over the pod's simulated network. So they fail as the real programs do: a
// closed port refuses at once, but a dropped packet leaves them waiting until their own timeout.
package netclients

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"bind-nslookup": bindNslookup,
	"curl":          curl,
	"dig":           dig,
	"getent":        getent,
	"host":          host,
	"ifconfig":      ifconfig,
	"ip":            ip,
	"nc":            nc,
	"netstat":       netstat,
	"nslookup":      nslookup,
	"nslookup-1.28": oldNslookup,
	"ping":          ping,
	"route":         route,
	"ss":            ss,
	"telnet":        telnet,
	"wget":          wget,
}
