package netclients

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

// A socketRow is one line of netstat or ss.
type socketRow struct {
	protocol               string
	localHost, localPort   string
	remoteHost, remotePort string
	isListener             bool
	pid                    int // 0 if the socket belongs to another container of the pod, or to another user
	program                string
}

// listSockets returns the sockets that the flags -t, -u, -l and -a select. Without -n, ports are shown by name.
func listSockets(p *kernel.Process, flags getopt.CommandLine, showsHostNames bool) []socketRow {
	r := resolver.Load(p)
	services := map[uint16]string{}
	if !flags.Has("n") {
		services = readServices(p)
	}
	services[0] = "*"
	describe := func(address netip.AddrPort) (host, port string) {
		ip := cmp.Or(address.Addr(), netip.IPv4Unspecified())
		host = ip.String()
		if showsHostNames && !ip.IsUnspecified() {
			if names, err := r.LookupAddress(p.Context(), ip); err == nil {
				host = names[0]
			}
		}
		return host, cmp.Or(services[address.Port()], strconv.Itoa(int(address.Port())))
	}

	var rows []socketRow
	owners := p.SocketOwners()
	for _, socket := range p.Container.Network.Sockets() {
		row := socketRow{protocol: socket.Protocol, isListener: !socket.Remote.IsValid()}
		hasProtocol := flags.Has(socket.Protocol[:1]) || (!flags.Has("t") && !flags.Has("u"))
		if !hasProtocol || (!flags.Has("a") && row.isListener != flags.Has("l")) {
			continue
		}
		if row.isListener && socket.Local.Port() == kernel.AllPorts {
			p.Notice("%s: the port * belongs to a stand-in server, which accepts connections on every port", p.Name())
		}
		row.localHost, row.localPort = describe(socket.Local)
		row.remoteHost, row.remotePort = describe(socket.Remote)
		if owner, found := owners[socket]; found {
			row.pid, row.program = owner.PID, path.Base(owner.Args[0])
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b socketRow) int { return cmp.Compare(a.protocol, b.protocol) })
	return rows
}

func netstat(p *kernel.Process) int {
	flags := getopt.Parse(p, "a l n p r t u")
	if flags.Has("r") {
		printRoutes(p, flags.Has("n"), "  MSS Window  irtt", "    0 0          0")
		return 0
	}
	selection := "w/o servers"
	if flags.Has("a") {
		selection = "servers and established"
	} else if flags.Has("l") {
		selection = "only servers"
	}
	ownerHeading := ""
	if flags.Has("p") {
		ownerHeading = "PID/Program name    "
	}
	const format = "%-5s %6s %6s %-23s %-23s %-12s%s\n"
	p.Printf("Active Internet connections (%s)\n", selection)
	p.Printf(format, "Proto", "Recv-Q", "Send-Q", "Local Address", "Foreign Address", "State", ownerHeading)
	for _, row := range listSockets(p, flags, !flags.Has("n")) {
		owner := ""
		if flags.Has("p") && row.pid == 0 {
			owner = "-"
		} else if flags.Has("p") {
			owner = fmt.Sprintf("%.19s", fmt.Sprintf("%d/%s", row.pid, row.program))
		}
		local, remote := row.localHost+":"+row.localPort, row.remoteHost+":"+row.remotePort
		p.Printf(format, row.protocol, "0", "0", local, remote, row.state("ESTABLISHED", ""), owner)
	}
	if !flags.Has("t") && !flags.Has("u") {
		p.Printf("Active UNIX domain sockets (%s)\n", selection)
		p.Printf("Proto RefCnt Flags       Type       State         I-Node %sPath\n", ownerHeading)
	}
	return 0
}

// state chooses among a program's words for the state of a socket.
func (r socketRow) state(connected, udpListener string) string {
	switch {
	case !r.isListener:
		return connected
	case r.protocol == "udp":
		return udpListener
	}
	return "LISTEN"
}

func ss(p *kernel.Process) int {
	flags := getopt.Parse(p, "4 a,all l,listening n,numeric p,processes t,tcp u,udp H,no-header")
	if len(flags.Operands) > 0 {
		return p.NotSimulated("ss with a filter")
	}
	rows := listSockets(p, flags, false)
	local, remote := len("Local Address"), len("Peer Address")
	for _, row := range rows {
		local, remote = max(local, len(row.localHost)), max(remote, len(row.remoteHost))
	}
	printRow := func(row socketRow, state, receiveQueue, sendQueue, owner string) {
		if flags.Has("t") == flags.Has("u") {
			p.Printf("%-5s ", row.protocol)
		}
		p.Printf("%-6s %-6s %-6s %*s:%-5s ", state, receiveQueue, sendQueue, local, row.localHost, row.localPort)
		p.Printf("%*s:%-5s%s\n", remote, row.remoteHost, row.remotePort, owner)
	}
	if !flags.Has("H") {
		heading := socketRow{
			protocol:  "Netid",
			localHost: "Local Address", localPort: "Port",
			remoteHost: "Peer Address", remotePort: "Port",
		}
		printRow(heading, "State", "Recv-Q", "Send-Q", "Process")
	}
	for _, row := range rows {
		owner := ""
		if flags.Has("p") && row.pid != 0 {
			owner = fmt.Sprintf("users:((%q,pid=%d))", row.program, row.pid)
		}
		printRow(row, row.state("ESTAB", "UNCONN"), "0", "0", owner)
	}
	return 0
}
