// Package postgres imitates how PostgreSQL's image starts, fails and stops, and the clients pg_isready and psql. The
// server checks passwords. SQL is not simulated, except for "SELECT 1", which many probes send.
package postgres

import (
	"cmp"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const (
	memory    = 24 << 20
	socketDir = "/var/run/postgresql"
)

func version(p *kernel.Process) string { return daemon.Version(p, "PG_VERSION", "18.0") }

func majorVersion(p *kernel.Process) string {
	major, _, _ := strings.Cut(version(p), ".")
	return major
}

func socketFile(dir, port string) string { return path.Join(dir, ".s.PGSQL."+port) }

type server struct {
	process  *kernel.Process
	database daemon.Database
}

// Server is the program postgres.
func Server(p *kernel.Process) int {
	line := getopt.Parse(p, "V,version D= p= h= c= N= B=")
	if line.Has("V") {
		p.Printf("postgres (PostgreSQL) %s\n", version(p))
		return 0
	}
	if p.User.UID == 0 {
		p.Eprintf("\"root\" execution of the PostgreSQL server is not permitted.\n")
		return 1
	}
	host, port := addressSettings(p, line)
	address, isValid := daemon.ListenAddress(host, port)
	if !isValid {
		return p.NotSimulated("postgres: listening on %s, port %s", host, port)
	}
	s := &server{process: p}
	signals := make(chan kernel.Signal, 1)
	p.Notify(signals, kernel.SIGTERM, kernel.SIGINT, kernel.SIGQUIT)
	p.Notify(nil, kernel.SIGHUP)
	p.Allocate(memory)
	s.openDataDir(line.Value("D", p.Getenv("PGDATA")))
	s.log("LOG", "starting PostgreSQL %s", version(p))
	listener, err := p.Listen("tcp", address)
	if err != nil {
		s.log("LOG", "could not bind IPv4 address \"%s\": %v", address.Addr(), err)
		s.log("FATAL", "could not create any TCP/IP sockets")
		return 1
	}
	s.log("LOG", "listening on IPv4 address \"%s\", port %s", address.Addr(), port)
	socket := socketFile(socketDir, port)
	if err := daemon.WriteSocketFile(p, socket, address); err != nil {
		s.log("FATAL", "could not create lock file %q: %v", socket+".lock", err)
		return 1
	}
	s.log("LOG", "listening on Unix socket %q", socket)
	s.log("LOG", "database system is ready to accept connections")
	p.Go(func() { daemon.Accept(p, listener, s.serve) })

	modes := map[kernel.Signal]string{kernel.SIGTERM: "smart", kernel.SIGINT: "fast", kernel.SIGQUIT: "immediate"}
	s.log("LOG", "received %s shutdown request", modes[daemon.NextSignal(p, signals)])
	_ = p.Unlink(socket)
	s.log("LOG", "database system is shut down")
	return 0
}

// addressSettings returns where to listen. Most other settings matter only to SQL, and so have no effect.
func addressSettings(p *kernel.Process, line getopt.CommandLine) (host, port string) {
	host, port = line.Value("h", "*"), line.Value("p", cmp.Or(p.Getenv("PGPORT"), "5432"))
	for _, setting := range line.Values("c") {
		switch name, value, _ := strings.Cut(setting, "="); name {
		case "listen_addresses":
			host = value
		case "port":
			port = value
		case "config_file", "hba_file", "data_directory", "ssl", "unix_socket_directories":
			p.Exit(p.NotSimulated("postgres -c %s", setting))
		}
	}
	return host, port
}

func (s *server) openDataDir(dir string) {
	p := s.process
	var err error
	if s.database, err = daemon.ReadDatabase(p, dir); err != nil {
		p.Exit(p.Fail(2, "could not access the server configuration file %q: %v", path.Join(dir, "postgresql.conf"), err))
	}
	if info, _ := p.Stat(dir); info.UID != p.User.UID {
		s.log("FATAL", "data directory %q has wrong ownership", dir)
		p.Exit(1)
	}
	content, _ := p.ReadFile(path.Join(dir, "PG_VERSION"))
	if written := strings.TrimSpace(string(content)); written != majorVersion(p) {
		s.log("FATAL", "database files are incompatible with server")
		s.log("DETAIL", "The data directory was initialized by PostgreSQL version %s, which is not compatible with this version %s.",
			written, version(p))
		p.Exit(1)
	}
}

func (s *server) log(level, format string, args ...any) {
	now := time.Now().UTC().Format("2006-01-02 15:04:05.000 MST")
	s.process.Eprintf("%s [%d] %s:  %s\n", now, s.process.PID, level, fmt.Sprintf(format, args...))
}

func (s *server) serve(conn net.Conn) {
	s.process.Work(time.Millisecond)
	parameters, err := readStartup(conn)
	if err != nil {
		return
	}
	if code, problem := s.logIn(conn, parameters); problem != "" {
		s.log("FATAL", "%s", problem)
		sendError(conn, "FATAL", code, problem)
		return
	}
	for {
		send(conn, readyForQuery, "I")
		s.process.Work(time.Millisecond)
		kind, body, err := receive(conn)
		switch {
		case err != nil || kind == terminate:
			return
		case kind == query && daemon.IsProbeQuery(body):
			sendOne(conn)
		default:
			sendError(conn, "ERROR", featureNotSupported, "SQL: not simulated; it needs real containers")
		}
	}
}

// logIn returns an error's code and message, or "". As in the image, a client in the same pod needs no password.
func (s *server) logIn(conn net.Conn, parameters map[string]string) (code, problem string) {
	user := parameters["user"]
	password, exists := s.database.Passwords[user]
	if !s.database.TrustsAll && !daemon.AddrPort(conn.RemoteAddr()).Addr().IsLoopback() {
		send(conn, authentication, needsPassword)
		_, given, err := receive(conn)
		if err != nil {
			_ = conn.Close() // pg_isready leaves here, and is not logged
			return "", ""
		}
		if !exists || given != password+"\x00" {
			return "28P01", fmt.Sprintf("password authentication failed for user %q", user)
		}
	}
	if !exists {
		return "28000", fmt.Sprintf("role %q does not exist", user)
	}
	if name := cmp.Or(parameters["database"], user); !slices.Contains(s.database.Names, name) {
		return "3D000", fmt.Sprintf("database %q does not exist", name)
	}
	send(conn, authentication, isAuthenticated)
	return "", ""
}
