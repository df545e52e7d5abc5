package system

import (
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// hostname prints the pod's name. Its address and its full name come from the line that the kubelet writes to /etc/hosts.
func hostname(p *kernel.Process) int {
	line := getopt.Parse(p, "s,short i,ip-address I,all-ip-addresses f,fqdn,long d,domain")
	name := p.Container.Hostname
	switch {
	case line.Has("I") && p.HasBusybox():
		p.Eprintf("hostname: invalid option -- 'I'\n")
		return p.FailUsage("[-sidf] [HOSTNAME | -F FILE]")
	case line.Has("I"):
		address, _ := p.Container.Network.Interface()
		name = address.Addr().String() + " "
	case line.Has("i") || line.Has("f") || line.Has("d"):
		return printHostsEntry(p, line)
	case line.Has("s"):
		name, _, _ = strings.Cut(name, ".")
	case len(line.Operands) > 0 && p.User.Capabilities.Has(kernel.CapSysAdmin):
		return p.NotSimulated("changing the hostname")
	case len(line.Operands) > 0:
		return p.Fail(1, "sethostname: Operation not permitted")
	}
	p.Print(name + "\n")
	return 0
}

func printHostsEntry(p *kernel.Process, line getopt.CommandLine) int {
	hosts, _ := p.ReadFile("/etc/hosts")
	for entry := range strings.Lines(string(hosts)) {
		entry, _, _ = strings.Cut(entry, "#")
		fields := strings.Fields(entry)
		if len(fields) < 2 || !slices.Contains(fields[1:], p.Container.Hostname) {
			continue
		}
		address, fullName := fields[0], fields[1]
		_, domain, hasDomain := strings.Cut(fullName, ".")
		switch {
		case line.Has("f"):
			p.Print(fullName + "\n")
		case line.Has("d") && hasDomain:
			p.Print(domain + "\n")
		case !line.Has("d"):
			p.Print(address + "\n")
		}
		return 0
	}
	return p.NotSimulated("hostname with a name that /etc/hosts lacks")
}
