package netclients

import (
	"net/netip"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

// getent prints what the C library finds. It is the way to look up a name in an image that has no nslookup.
func getent(p *kernel.Process) int {
	operands := getopt.Parse(p, "").Operands
	if len(operands) == 0 {
		return p.Fail(1, "wrong number of arguments")
	}
	database, keys := operands[0], operands[1:]
	var printEntry func(key string) bool
	switch database {
	case "passwd", "group":
		content, _ := p.ReadFile("/etc/" + database)
		if len(keys) == 0 {
			p.Print(string(content))
		}
		printEntry = func(key string) bool { return printAccount(p, string(content), key) }
	case "hosts", "ahosts", "ahostsv4":
		r := resolver.Load(p)
		for _, host := range r.Hosts {
			if len(keys) == 0 && host.Address.Is4() {
				p.Printf("%-15s %s\n", host.Address, strings.Join(host.Names, " "))
			}
		}
		printEntry = func(key string) bool { return printHostEntry(p, r, database, key) }
	default:
		return p.NotSimulated("getent %s", database)
	}
	code := 0
	for _, key := range keys {
		if !printEntry(key) {
			code = 2
		}
	}
	return code
}

// printAccount prints the line of /etc/passwd or /etc/group that has a name or an ID.
func printAccount(p *kernel.Process, content, key string) bool {
	p.Work(time.Duration(len(content)) * 100 * time.Nanosecond)
	for line := range strings.SplitSeq(content, "\n") {
		if fields := strings.Split(line, ":"); len(fields) > 2 && (fields[0] == key || fields[2] == key) {
			p.Print(line + "\n")
			return true
		}
	}
	return false
}

func printHostEntry(p *kernel.Process, r *resolver.Resolver, database, key string) bool {
	p.Work(kernel.StatementCost)
	result, err := r.Lookup(p.Context(), key)
	if address, parseErr := netip.ParseAddr(key); parseErr == nil && database == "hosts" {
		result.Names, err = r.LookupAddress(p.Context(), address)
	}
	exitIfOutside(p, key, err)
	if err != nil {
		return false
	}
	name := result.Names[0]
	for _, address := range result.Addresses {
		if database == "hosts" {
			p.Printf("%-15s %s\n", address, strings.Join(result.Names, " "))
			continue
		}
		p.Printf("%-15s STREAM %s\n%-15[1]s DGRAM  \n%-15[1]s RAW    \n", address, name)
		name = ""
	}
	return true
}
