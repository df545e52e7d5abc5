package netclients

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// digParts are the parts of dig's output. "+answer" shows one of them, and "+noanswer" hides it.
const digParts = "cmd comments question answer authority additional stats"

// A digger is one run of dig.
type digger struct {
	*dnsClient
	name       string
	recordType uint16
	options    map[string]bool
}

// dig does not use the search domains without +search. So "dig web" finds nothing in a pod in which "wget web" works.
func dig(p *kernel.Process) int {
	d := digger{dnsClient: newBINDClient(p, 3), options: map[string]bool{}}
	d.usesEDNS = true
	d.setOption("all")
	d.parseArgs(p.Args[1:])
	if d.name == "" {
		return p.NotSimulated("dig without a name")
	}
	lookup := d.ask
	if d.options["search"] {
		lookup = d.search
	}
	a, err := lookup(d.name, cmp.Or(d.recordType, dns.TypeA))
	if err != nil {
		d.printCommand()
		p.Print(";; no servers could be reached\n")
		return 9
	}
	if d.options["short"] {
		for _, record := range a.Answer {
			p.Print(dataOf(record) + "\n")
		}
		return 0
	}
	d.printAnswer(a)
	return 0
}

func (d *digger) parseArgs(args []string) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		recordType, isType := parseRecordType(arg)
		switch {
		case strings.HasPrefix(arg, "+"):
			d.setOption(arg[1:])
		case strings.HasPrefix(arg, "@"):
			d.useServer(arg[1:])
		case arg == "-x" && i+1 < len(args):
			i++
			d.name, _ = reverseName(args[i])
			d.recordType = dns.TypePTR
		case arg == "-t" || arg == "-4" || strings.EqualFold(arg, "IN"):
			// The type after -t is recognized without it, and the other two are the only choices.
		case isType:
			d.recordType = recordType
		case strings.HasPrefix(arg, "-"):
			d.p.Exit(d.p.NotSimulated("dig %s", arg))
		case d.name != "":
			d.p.Exit(d.p.NotSimulated("dig with several names"))
		default:
			d.name = arg
		}
	}
}

func (d *digger) setOption(option string) {
	name, value, _ := strings.Cut(option, "=")
	name, isOff := strings.CutPrefix(name, "no")
	parts := strings.Fields(digParts)
	switch {
	case name == "all":
		for _, part := range parts {
			d.options[part] = !isOff
		}
	case name == "short" || name == "search" || slices.Contains(parts, name):
		d.options[name] = !isOff
	case name == "tcp" && !isOff:
		d.protocol = "tcp"
	case name == "tcp":
		d.protocol = "udp"
	case name == "time" || name == "timeout":
		d.Timeout = timeoutOf(float64(max(mustParseNumber(d.p, value), 1)))
	case name == "tries":
		d.Attempts = max(mustParseNumber(d.p, value), 1)
	case name == "retry":
		d.Attempts = mustParseNumber(d.p, value) + 1
	default:
		d.p.Exit(d.p.NotSimulated("dig +%s", option))
	}
}

func (d *digger) printCommand() {
	if !d.options["cmd"] {
		return
	}
	d.p.Printf("\n; <<>> DiG 9.18.49 <<>> %s\n", strings.Join(d.p.Args[1:], " "))
	if d.serverName != "" {
		d.p.Print("; (1 server found)\n")
	}
	d.p.Print(";; global options: +cmd\n")
}

func (d *digger) printAnswer(a answer) {
	d.printCommand()
	if d.options["comments"] {
		d.printHeader(a)
	}
	var questions []string
	for _, q := range a.Question {
		questions = append(questions, ";"+padTo(padTo(q.Name, 32)+"IN", 40)+dns.Type(q.Qtype).String())
	}
	d.printSection("question", questions)
	d.printSection("answer", formatRecords(a.Answer))
	d.printSection("authority", formatRecords(a.Ns))
	d.printSection("additional", formatRecords(a.Extra))
	if d.options["stats"] {
		address := a.server.Addr().String()
		d.p.Printf(";; Query time: %d msec\n", a.delay.Milliseconds())
		d.p.Printf(";; SERVER: %s#53(%s) (%s)\n", address, cmp.Or(d.serverName, address), strings.ToUpper(a.protocol))
		d.p.Printf(";; WHEN: %s\n", time.Now().UTC().Format("Mon Jan 02 15:04:05 MST 2006"))
		d.p.Printf(";; MSG SIZE  rcvd: %d\n\n", a.Size)
	}
}

func (d *digger) printHeader(a answer) {
	p := d.p
	p.Print(";; Got answer:\n")
	if len(a.Question) > 0 && strings.HasSuffix(a.Question[0].Name, ".local.") {
		p.Print(";; WARNING: .local is reserved for Multicast DNS\n")
		p.Print(";; You are currently testing what happens when an mDNS query is leaked to DNS\n")
	}
	p.Printf(";; ->>HEADER<<- opcode: QUERY, status: %s, id: %d\n", dns.RcodeToString[a.Rcode], a.Id)
	_, flags, _ := strings.Cut(a.MsgHdr.String(), "\n")
	p.Printf("%s QUERY: %d, ANSWER: %d, AUTHORITY: %d, ADDITIONAL: %d\n", flags, len(a.Question), len(a.Answer), len(a.Ns), len(a.Extra))
	if !a.RecursionAvailable {
		p.Print(";; WARNING: recursion requested but not available\n")
	}
	p.Print("\n")
	if options := a.IsEdns0(); options != nil {
		p.Printf(";; OPT PSEUDOSECTION:\n; EDNS: version: 0, flags:; udp: %d\n", options.UDPSize())
	}
}

func (d *digger) printSection(name string, lines []string) {
	if !d.options[name] || len(lines) == 0 {
		return
	}
	text := strings.Join(lines, "\n") + "\n"
	if d.options["comments"] {
		text = ";; " + strings.ToUpper(name) + " SECTION:\n" + text + "\n"
	}
	d.p.Print(text)
}

func formatRecords(records []dns.RR) []string {
	var lines []string
	for _, record := range records {
		header := record.Header()
		if header.Rrtype == dns.TypeOPT {
			continue
		}
		line := padTo(header.Name, 24) + strconv.Itoa(int(header.Ttl))
		line = padTo(line, 32) + "IN"
		line = padTo(line, 40) + dns.Type(header.Rrtype).String()
		lines = append(lines, padTo(line, 48)+dataOf(record))
	}
	return lines
}

// padTo adds tabs up to a column. If the line is already longer, it adds one space, or one tab if that is as wide.
func padTo(line string, column int) string {
	const tabWidth = 8
	width := 0
	for _, character := range line {
		width++
		if character == '\t' {
			width = (width + tabWidth - 1) / tabWidth * tabWidth
		}
	}
	tabs := max(column, width+1)/tabWidth - width/tabWidth
	if tabs == 0 {
		return line + " "
	}
	return line + strings.Repeat("\t", tabs)
}
