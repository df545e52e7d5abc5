package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const (
	connectionFlags = "h,host= P,port= u,user= p,password= connect-timeout,connect_timeout= s,silent "

	// The errors of a client have numbers from here on.
	firstClientError = 2000
)

func parseFlags(p *kernel.Process, spec string) getopt.CommandLine {
	// A password follows its flag without a space. The flag alone asks for a prompt.
	if slices.Contains(p.Args, "-p") || slices.Contains(p.Args, "--password") {
		p.Exit(p.NotSimulated("%s: the prompt for a password", p.Name()))
	}
	line := getopt.Parse(p, connectionFlags+spec)
	if line.Has("p") && flavorOf(p).name == "MySQL" {
		p.Eprintf("%s: [Warning] Using a password on the command line interface can be insecure.\n", p.Name())
	}
	return line
}

func hostOf(p *kernel.Process, line getopt.CommandLine) string {
	return cmp.Or(line.Value("h", p.Getenv("MYSQL_HOST")), "localhost")
}

// dial connects to the server. For MySQL's clients, "localhost" means the Unix socket, and "127.0.0.1" means TCP.
func dial(ctx context.Context, p *kernel.Process, line getopt.CommandLine) (kernel.Conn, *failure) {
	host := hostOf(p, line)
	if host == "localhost" {
		conn, err := daemon.DialSocketFile(p, socketFile)
		if err != nil {
			const format = "Can't connect to local MySQL server through socket '%s' (%d)"
			return nil, &failure{2002, "HY000", fmt.Sprintf(format, socketFile, daemon.Errno(err))}
		}
		return conn, nil
	}
	address := net.JoinHostPort(host, line.Value("P", "3306"))
	conn, err := resolver.Dial(ctx, p, "tcp", address)
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, kernel.ErrOutside):
		p.Exit(resolver.DeclineOutside(p, host))
	case resolver.IsLookupError(err):
		return nil, &failure{2005, "HY000", fmt.Sprintf("Unknown MySQL server host '%s' (-2)", host)}
	case ctx.Err() != nil:
		err = kernel.ErrTimedOut
	}
	return nil, &failure{2003, "HY000", fmt.Sprintf("Can't connect to MySQL server on '%s' (%d)", address, daemon.Errno(err))}
}

// logIn returns nil if the server lets the user in.
func logIn(p *kernel.Process, line getopt.CommandLine, database string) *failure {
	seconds, _ := strconv.ParseUint(line.Value("connect-timeout", "0"), 10, 16)
	deadline := time.Now().Add(cmp.Or(time.Duration(seconds)*time.Second, 12*time.Hour))
	ctx, cancel := context.WithDeadline(p.Context(), deadline)
	defer cancel()
	conn, problem := dial(ctx, p, line)
	if problem != nil {
		return problem
	}
	defer conn.Close()
	_ = conn.SetDeadline(deadline)
	s := &session{conn: conn}
	lost := &failure{2013, "HY000", "Lost connection to MySQL server at 'reading initial communication packet'"}
	if packet, err := s.receive(); err != nil || !strings.HasPrefix(packet, greetingMark) {
		return lost
	}
	s.send(login{line.Value("u", "root"), proofOf(line.Value("p", p.Getenv("MYSQL_PWD"))), database}.packet())
	packet, err := s.receive()
	if err != nil {
		return lost
	}
	return parseFailure(packet)
}

// Admin is the program mysqladmin. Its command ping succeeds if the server answers at all, even with "Access denied".
func Admin(p *kernel.Process) int {
	line := parseFlags(p, "")
	if !slices.Equal(line.Operands, []string{"ping"}) {
		return p.NotSimulated("%s %s", p.Name(), strings.Join(line.Operands, " "))
	}
	problem := logIn(p, line, "")
	if problem == nil {
		p.Print("mysqld is alive\n")
		return 0
	}
	hasAnswered := problem.number < firstClientError
	if hasAnswered || !line.Has("s") {
		p.Eprintf("%s: connect to server at '%s' failed\nerror: '%s'\n", p.Name(), hostOf(p, line), problem.message)
	}
	if hasAnswered {
		return 0
	}
	return 1
}

// Client is the program mysql. It logs in, and can then only run "SELECT 1".
func Client(p *kernel.Process) int {
	line := parseFlags(p, "e,execute= D,database= N,skip-column-names B,batch V,version")
	if line.Has("V") {
		p.Printf("%s  Ver %s\n", p.Name(), flavorOf(p).version)
		return 0
	}
	if problem := logIn(p, line, line.Value("D", strings.Join(line.Operands, " "))); problem != nil {
		p.Eprintf("%s\n", problem)
		return 1
	}
	if !daemon.IsProbeQuery(line.Value("e", "")) {
		return p.NotSimulated("%s: SQL", p.Name())
	}
	// The column's name and its value are both "1".
	border, row := "", "1\n"
	if p.Stdout.Terminal() != nil && !line.Has("B") && !line.Has("s") {
		border, row = "+---+\n", "| 1 |\n"
	}
	if !line.Has("N") {
		p.Print(border + row)
	}
	p.Print(border + row + border)
	return 0
}
