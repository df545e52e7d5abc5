// Package mysql imitates how the images of MySQL and MariaDB start, fail and stop, and the clients mysqladmin and mysql.
// The server checks passwords. SQL is not simulated, except for "SELECT 1", which many probes send.
package mysql

import (
	"fmt"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const socketFile = "/var/run/mysqld/mysqld.sock"

// A flavor is what differs between MySQL and MariaDB.
type flavor struct {
	name, version     string
	server            string
	prefix            string // of the image's environment variables
	passwordVariables string
	memory            int64
}

func flavorOf(p *kernel.Process) flavor {
	if p.Getenv("MARIADB_VERSION") != "" {
		const variables = "MARIADB_ROOT_PASSWORD, MARIADB_ALLOW_EMPTY_ROOT_PASSWORD and MARIADB_RANDOM_ROOT_PASSWORD"
		return flavor{"MariaDB", daemon.Version(p, "MARIADB_VERSION", "12.0.2"), "mariadbd", "MARIADB_", variables, 96 << 20}
	}
	const variables = "MYSQL_ROOT_PASSWORD, MYSQL_ALLOW_EMPTY_PASSWORD and MYSQL_RANDOM_ROOT_PASSWORD"
	f := flavor{"MySQL", daemon.Version(p, "MYSQL_VERSION", "9.4.0"), "mysqld", "MYSQL_", variables, 380 << 20}
	if strings.HasPrefix(f.version, "5.") {
		f.memory = 190 << 20
	}
	return f
}

// readOptions returns the server's options, from the image's directory for them and from its command line. Those that
// matter only to SQL have no effect.
func readOptions(p *kernel.Process, args []string) map[string]string {
	const dir = "/etc/mysql/conf.d/"
	var lines []string
	names, _ := p.ReadDir(dir)
	for _, name := range names {
		if path.Ext(name) != ".cnf" {
			continue
		}
		content, _ := p.ReadFile(dir + name)
		p.Hold(16 * int64(len(content)))
		isForServer := false
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
				isForServer = slices.Contains([]string{"[mysqld]", "[mariadb]", "[mariadbd]", "[server]"}, line)
			} else if isForServer {
				lines = append(lines, "--"+line)
			}
		}
	}
	options := map[string]string{"datadir": "/var/lib/mysql", "port": "3306", "bind-address": "*"}
	for _, line := range slices.Concat(lines, args) {
		name, value, hasValue := strings.Cut(strings.TrimPrefix(line, "--"), "=")
		name = strings.ReplaceAll(strings.TrimSpace(name), "_", "-")
		isDeclined := slices.Contains(strings.Fields("skip-networking skip-grant-tables init-file defaults-file initialize help"), name)
		if isDeclined || (options[name] != "" && !hasValue) {
			p.Exit(p.NotSimulated("mysqld %s", line))
		}
		options[name] = strings.TrimSpace(value)
	}
	return options
}

func logAsServer(p *kernel.Process, level, format string, args ...any) {
	p.Eprintf("%s 0 [%s] %s\n", time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"), level, fmt.Sprintf(format, args...))
}

func checkWritable(p *kernel.Process, dir string) {
	if err := p.Access(dir, memfs.MayWrite); err != nil {
		p.Eprintf("mysqld: Can't create/write to file '%s' (OS errno %d - %v)\n", path.Join(dir, "is_writable"), daemon.Errno(err), err)
		p.Exit(1)
	}
}

// Server is the program mysqld, or mariadbd.
func Server(p *kernel.Process) int {
	flavor, options := flavorOf(p), readOptions(p, p.Args[1:])
	if _, isSet := options["version"]; isSet {
		p.Printf("%s  Ver %s\n", p.Name(), flavor.version)
		return 0
	}
	abort := func(format string, args ...any) int {
		logAsServer(p, "ERROR", format, args...)
		logAsServer(p, "ERROR", "Aborting")
		return 1
	}
	if p.User.UID == 0 && options["user"] == "" && flavor.name == "MariaDB" {
		return abort("Please consult the Knowledge Base to find out how to run mysqld as root!")
	}
	address, isValid := daemon.ListenAddress(options["bind-address"], options["port"])
	if !isValid {
		return p.NotSimulated("mysqld: listening on %s, port %s", options["bind-address"], options["port"])
	}
	signals := make(chan kernel.Signal, 1)
	p.Notify(signals, kernel.SIGTERM, kernel.SIGQUIT)
	logAsServer(p, "System", "/usr/sbin/%s (%[1]s %s) starting as process %d", p.Name(), flavor.version, p.PID)
	p.Allocate(flavor.memory)
	checkWritable(p, options["datadir"])
	database, err := daemon.ReadDatabase(p, options["datadir"])
	if err != nil {
		return abort("Failed to find valid data directory.")
	}
	listener, err := p.Listen("tcp", address)
	if err != nil {
		return abort("Can't start server: Bind on TCP/IP port: %v", err)
	}
	if err := daemon.WriteSocketFile(p, socketFile, address); err != nil {
		return abort("Could not create unix socket lock file %s.lock.", socketFile)
	}
	logAsServer(p, "System", "/usr/sbin/%s: ready for connections. Version: '%s'  socket: '%s'  port: %d",
		p.Name(), flavor.version, socketFile, address.Port())
	p.Go(func() { daemon.Accept(p, listener, func(conn net.Conn) { serve(p, &session{conn: conn}, database) }) })

	daemon.NextSignal(p, signals)
	_ = p.Unlink(socketFile)
	logAsServer(p, "System", "/usr/sbin/%s: Shutdown complete", p.Name())
	return 0
}

func serve(p *kernel.Process, s *session, database daemon.Database) {
	p.Work(time.Millisecond)
	s.send(greeting(flavorOf(p).version))
	packet, err := s.receive()
	login, isValid := parseLogin(packet)
	if err != nil || !isValid {
		return
	}
	if password, exists := database.Passwords[login.user]; !exists || login.proof != proofOf(password) {
		host, usesPassword := daemon.AddrPort(s.conn.RemoteAddr()).Addr().String(), "YES"
		if host == "127.0.0.1" {
			host = "localhost"
		}
		if login.proof == "" {
			usesPassword = "NO"
		}
		s.sendError(1045, "28000", fmt.Sprintf("Access denied for user '%s'@'%s' (using password: %s)", login.user, host, usesPassword))
		return
	}
	if !slices.Contains(database.Names, login.database) {
		s.sendError(1049, "42000", fmt.Sprintf("Unknown database '%s'", login.database))
		return
	}
	s.send(okPacket)
	for {
		p.Work(time.Millisecond)
		switch packet, err := s.receive(); {
		case err != nil || packet == quitCommand:
			return
		case packet == pingCommand:
			s.send(okPacket)
		default:
			s.sendError(1235, "42000", "SQL: not simulated; it needs real containers")
		}
	}
}
