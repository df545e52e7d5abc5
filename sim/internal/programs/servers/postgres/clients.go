package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const connectionFlags = "h,host= p,port= U,username= d,dbname= "

// A target is what a client connects to. A host that begins with a slash is the directory of a Unix socket.
type target struct{ host, port, user, password, database string }

func parseTarget(p *kernel.Process, line getopt.CommandLine) target {
	operands := slices.Concat(line.Operands, []string{"", ""})
	account, _ := accounts.Read(p).LookupUID(p.User.UID)
	t := target{
		host:     cmp.Or(line.Value("h", ""), p.Getenv("PGHOST"), socketDir),
		port:     cmp.Or(line.Value("p", ""), p.Getenv("PGPORT"), "5432"),
		user:     cmp.Or(line.Value("U", ""), operands[1], p.Getenv("PGUSER"), account.Name),
		password: p.Getenv("PGPASSWORD"),
		database: cmp.Or(line.Value("d", ""), operands[0], p.Getenv("PGDATABASE")),
	}
	if u, err := url.Parse(t.database); err == nil && strings.HasPrefix(u.Scheme, "postgres") {
		password, _ := u.User.Password()
		return target{
			host:     cmp.Or(u.Hostname(), t.host),
			port:     cmp.Or(u.Port(), t.port),
			user:     cmp.Or(u.User.Username(), t.user),
			password: cmp.Or(password, t.password),
			database: strings.TrimPrefix(u.Path, "/"),
		}
	}
	if name := strings.TrimPrefix(t.database, "dbname="); !strings.Contains(name, "=") {
		t.database = name
		return t
	}
	p.Exit(p.NotSimulated("%s: a connection string of keywords and values", p.Name()))
	return t
}

// connect opens a connection, and sends the first message.
func (t target) connect(ctx context.Context, p *kernel.Process) (conn kernel.Conn, err error) {
	if strings.HasPrefix(t.host, "/") {
		conn, err = daemon.DialSocketFile(p, socketFile(t.host, t.port))
	} else {
		conn, err = resolver.Dial(ctx, p, "tcp", net.JoinHostPort(t.host, t.port))
	}
	if errors.Is(err, kernel.ErrOutside) {
		p.Exit(resolver.DeclineOutside(p, t.host))
	}
	if err != nil {
		return nil, err
	}
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		_ = conn.SetDeadline(deadline)
	}
	send(conn, "", protocolVersion+"user\x00"+t.user+"\x00database\x00"+t.database+"\x00\x00")
	return conn, nil
}

// IsReady is the program pg_isready. Any answer of a server counts, even one that rejects the user.
func IsReady(p *kernel.Process) int {
	line := getopt.Parse(p, connectionFlags+"q,quiet t,timeout=")
	if len(line.Operands) > 0 {
		return p.Fail(3, "error: too many command-line arguments (first is %q)", line.Operands[0])
	}
	t := parseTarget(p, line)
	seconds, _ := strconv.ParseUint(line.Value("t", "3"), 10, 16)
	ctx, cancel := context.WithTimeout(p.Context(), cmp.Or(time.Duration(seconds)*time.Second, time.Hour))
	defer cancel()

	code, result := 2, "no response"
	if _, err := strconv.ParseUint(t.port, 10, 16); err != nil || t.user == "" {
		code, result = 3, "no attempt"
	} else if conn, err := t.connect(ctx, p); err == nil {
		if kind, _, err := receive(conn); err == nil && (kind == authentication || kind == errorResponse) {
			code, result = 0, "accepting connections"
		}
	}
	if !line.Has("q") {
		p.Printf("%s:%s - %s\n", t.host, t.port, result)
	}
	return code
}

// PSQL is the program psql. It logs in, and can then only run "SELECT 1".
func PSQL(p *kernel.Process) int {
	line := getopt.Parse(p, connectionFlags+"c,command= w,no-password q,quiet t,tuples-only A,no-align X,no-psqlrc V,version")
	if line.Has("V") {
		p.Printf("psql (PostgreSQL) %s\n", version(p))
		return 0
	}
	t := parseTarget(p, line)
	conn, err := t.connect(p.Context(), p)
	if resolver.IsLookupError(err) {
		return p.Fail(2, "error: could not translate host name %q to address: %v", t.host, err)
	}
	if err == nil {
		err = t.logIn(p, conn, line.Has("w"))
	}
	if err != nil {
		return p.Fail(2, "error: connection to server %s failed: %v", t.describe(), err)
	}
	if !line.Has("c") {
		return p.NotSimulated("psql: SQL")
	}
	for _, statement := range line.Values("c") {
		switch {
		case statement == `\q`:
		case !daemon.IsProbeQuery(statement):
			return p.NotSimulated("psql: SQL")
		case line.Has("t") && line.Has("A"):
			p.Print("1\n")
		case line.Has("t"):
			p.Print("        1\n\n")
		case line.Has("A"):
			p.Print("?column?\n1\n(1 row)\n")
		default:
			p.Print(" ?column? \n----------\n        1\n(1 row)\n\n")
		}
	}
	return 0
}

func (t target) describe() string {
	if strings.HasPrefix(t.host, "/") {
		return fmt.Sprintf("on socket %q", socketFile(t.host, t.port))
	}
	return fmt.Sprintf("at %q, port %s", t.host, t.port)
}

func (t target) logIn(p *kernel.Process, conn kernel.Conn, neverPrompts bool) error {
	for {
		p.Work(kernel.StatementCost)
		kind, body, err := receive(conn)
		switch {
		case err != nil:
			return errors.New("server closed the connection unexpectedly")
		case kind == errorResponse:
			return errors.New(describeError(body))
		case kind == readyForQuery:
			return nil
		case body != needsPassword:
		case t.password != "":
			send(conn, passwordMessage, t.password+"\x00")
		case neverPrompts || p.Stdin.Terminal() == nil:
			return errors.New("fe_sendauth: no password supplied")
		default:
			p.Exit(p.NotSimulated("psql: the prompt for a password"))
		}
	}
}
