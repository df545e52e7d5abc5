package netclients

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// A link is a network interface. Every pod has two: the loopback, and eth0 with the pod's address.
type link struct {
	index   int
	name    string
	address netip.Prefix
}

func linksOf(p *kernel.Process) []link {
	address, _ := p.Container.Network.Interface()
	return []link{{1, "lo", netip.MustParsePrefix("127.0.0.1/8")}, {2, "eth0", address}}
}

func (l link) isLoopback() bool { return l.address.Addr().IsLoopback() }

// hardwareAddress is made from the IP address, so that it differs between pods.
func (l link) hardwareAddress() string {
	return net.HardwareAddr(append([]byte{0x0a, 0x58}, l.address.Addr().AsSlice()...)).String()
}

func (l link) netmask() net.IP { return net.IP(net.CIDRMask(l.address.Bits(), 32)) }

func (l link) broadcast() net.IP {
	address := l.address.Addr().AsSlice()
	for i, mask := range l.netmask() {
		address[i] |= ^mask
	}
	return address
}

// ip only shows. Changing the network needs the capability NET_ADMIN, and is not simulated.
func ip(p *kernel.Process) int {
	flags := getopt.Parse(p, "+4 o,oneline")
	if len(flags.Operands) == 0 {
		return p.FailUsage("[-o] address|route|link [show [IFACE]]")
	}
	object, args := flags.Operands[0], flags.Operands[1:]
	if len(args) > 0 && (abbreviates(args[0], "list") || args[0] == "ls" || abbreviates(args[0], "show")) {
		args = args[1:]
	} else if len(args) > 0 {
		return p.NotSimulated("ip %s %s", object, args[0])
	}
	switch {
	case abbreviates(object, "address"):
		return showLinks(p, flags, args, true)
	case abbreviates(object, "link"):
		return showLinks(p, flags, args, false)
	case abbreviates(object, "route") && (len(args) == 0 || slices.Equal(args, []string{"default"})):
		address, gateway := p.Container.Network.Interface()
		p.Printf("default via %s dev eth0 \n", gateway)
		if len(args) == 0 {
			p.Printf("%s dev eth0 scope link  src %s \n", address.Masked(), address.Addr())
		}
		return 0
	}
	return p.NotSimulated("ip %s", strings.Join(flags.Operands, " "))
}

func abbreviates(text, word string) bool { return text != "" && strings.HasPrefix(word, text) }

func showLinks(p *kernel.Process, flags getopt.CommandLine, args []string, withAddresses bool) int {
	if len(args) == 2 && args[0] == "dev" {
		args = args[1:]
	}
	if len(args) > 1 || slices.Contains(args, "up") {
		return p.NotSimulated("ip with the filter %q", strings.Join(args, " "))
	}
	links := slices.DeleteFunc(linksOf(p), func(l link) bool { return len(args) > 0 && l.name != args[0] })
	if len(links) == 0 {
		return p.Fail(1, "can't find device '%s'", args[0])
	}
	for _, l := range links {
		lines := l.describe()
		switch {
		case withAddresses && flags.Has("o"):
			lines = l.describeAddress()
			lines[0] = fmt.Sprintf("%d: %s%s", l.index, l.name, lines[0])
		case withAddresses && flags.Has("4"):
			lines = slices.Concat(lines[:1], l.describeAddress())
		case withAddresses:
			lines = slices.Concat(lines, l.describeAddress())
		}
		separator := "\n"
		if flags.Has("o") {
			separator = `\`
		}
		p.Print(strings.Join(lines, separator) + "\n")
	}
	return 0
}

func (l link) describe() []string {
	if l.isLoopback() {
		return []string{
			"1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536 qdisc noqueue qlen 1000",
			"    link/loopback 00:00:00:00:00:00 brd 00:00:00:00:00:00",
		}
	}
	return []string{
		"2: eth0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc noqueue qlen 1000",
		"    link/ether " + l.hardwareAddress() + " brd ff:ff:ff:ff:ff:ff",
	}
}

func (l link) describeAddress() []string {
	scope := fmt.Sprintf("brd %s scope global", l.broadcast())
	if l.isLoopback() {
		scope = "scope host"
	}
	return []string{fmt.Sprintf("    inet %s %s %s", l.address, scope, l.name), "       valid_lft forever preferred_lft forever"}
}

// ifconfig leaves out the lines that count packets, because the simulated network has none to count.
func ifconfig(p *kernel.Process) int {
	args := getopt.Parse(p, "+a").Operands
	if len(args) > 1 {
		return p.NotSimulated("changing an interface with ifconfig")
	}
	links := slices.DeleteFunc(linksOf(p), func(l link) bool { return len(args) > 0 && l.name != args[0] })
	if len(links) == 0 {
		return p.Fail(1, "%s: error fetching interface information: Device not found", args[0])
	}
	for _, l := range slices.Backward(links) {
		if l.isLoopback() {
			p.Print("lo        Link encap:Local Loopback  \n")
			p.Print("          inet addr:127.0.0.1  Mask:255.0.0.0\n")
			p.Print("          UP LOOPBACK RUNNING  MTU:65536  Metric:1\n\n")
			continue
		}
		p.Printf("eth0      Link encap:Ethernet  HWaddr %s  \n", strings.ToUpper(l.hardwareAddress()))
		p.Printf("          inet addr:%s  Bcast:%s  Mask:%s\n", l.address.Addr(), l.broadcast(), l.netmask())
		p.Print("          UP BROADCAST RUNNING MULTICAST  MTU:1500  Metric:1\n\n")
	}
	return 0
}

func route(p *kernel.Process) int {
	flags := getopt.Parse(p, "+n")
	if len(flags.Operands) > 0 {
		return p.NotSimulated("route %s", flags.Operands[0])
	}
	printRoutes(p, flags.Has("n"), "Metric Ref    Use", "0      0        0")
	return 0
}

// printRoutes prints the routing table. route and netstat differ only in three columns of numbers.
func printRoutes(p *kernel.Process, isNumeric bool, headings, numbers string) {
	address, gateway := p.Container.Network.Interface()
	everywhere, noGateway := "default", "*"
	if isNumeric {
		everywhere, noGateway = "0.0.0.0", "0.0.0.0"
	}
	const format = "%-15s %-15s %-15s %-5s %s %s\n"
	p.Print("Kernel IP routing table\n")
	p.Printf(format, "Destination", "Gateway", "Genmask", "Flags", headings, "Iface")
	p.Printf(format, everywhere, gateway, "0.0.0.0", "UG", numbers, "eth0")
	p.Printf(format, address.Masked().Addr(), noGateway, link{address: address}.netmask(), "U", numbers, "eth0")
}
