// Package redis imitates redis-server and redis-cli. They speak the real protocol, and know the basic commands for
// strings, lists, hashes and sets. The data is saved to files, so that a learner sees what a volume is for.
//
//	server.go       starting and stopping; config.go reads redis.conf
//	commands.go     running a command; keys.go, strings.go, collections.go and admin.go have the commands
//	store.go        the keys, their expiry, and maxmemory
//	persistence.go  snapshots, and the append-only file
//	protocol.go     RESP
//	cli.go          redis-cli
package redis

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const (
	baseMemory  = 6 << 20
	commandCost = 200 * time.Microsecond
)

type server struct {
	process *kernel.Process
	started time.Time
	logFile *kernel.File  // nil if there is no log
	changed chan struct{} // tells the main thread that a snapshot may be due

	mu     sync.Mutex // guards the rest, so that commands run one at a time, as in the real server
	config config
	store
	persistence
	clients int
}

func version(p *kernel.Process) string { return daemon.Version(p, "REDIS_VERSION", "8.2.1") }

// Entrypoint is the image's docker-entrypoint.sh.
func Entrypoint(p *kernel.Process) int {
	command := p.Args[1:]
	if len(command) > 0 && (strings.HasPrefix(command[0], "-") || strings.HasSuffix(command[0], ".conf")) {
		command = append([]string{"redis-server"}, command...)
	}
	// Since version 8, the image stays root if it lacks the capabilities to change its user.
	if len(command) > 0 && command[0] == "redis-server" && (daemon.CanSwitchUser(p) || version(p) < "8") {
		daemon.DropRoot(p, "redis", ".")
	}
	return daemon.Exec(p, command)
}

// Server is the program redis-server.
func Server(p *kernel.Process) int {
	if slices.Equal(p.Args[1:], []string{"--version"}) || slices.Equal(p.Args[1:], []string{"-v"}) {
		p.Printf("Redis server v=%s sha=00000000:0 bits=64\n", version(p))
		return 0
	}
	if len(p.Args) > 1 && slices.Contains([]string{"-", "-h", "--help", "--test-memory"}, p.Args[1]) {
		return p.NotSimulated("redis-server %s", p.Args[1])
	}
	s := &server{process: p, started: time.Now(), logFile: p.Stdout, changed: make(chan struct{}, 1), config: config{}}
	s.configure(p.Args[1:])
	return daemon.Run(p, s.config.get("daemonize") == "yes", s.run)
}

func (s *server) run(p *kernel.Process, ready func()) int {
	s.process, s.logFile, s.lastSave = p, p.Stdout, time.Now()
	if name := s.config.get("logfile"); name != "" {
		var err error
		if s.logFile, err = daemon.OpenLog(p, name); err != nil {
			p.Eprintf("\n*** FATAL CONFIG FILE ERROR (Redis %s) ***\nCan't open the log file: %v\n", version(p), err)
			return 1
		}
	}
	if s.config.get("daemonize") == "yes" && s.logFile == p.Stdout {
		s.logFile = nil
	}
	signals := make(chan kernel.Signal, 1)
	p.Notify(signals, kernel.SIGTERM, kernel.SIGINT)
	s.log('*', "oO0OoO0OoO0Oo Redis is starting oO0OoO0OoO0Oo")
	s.log('*', "Redis version=%s, bits=64, commit=00000000, modified=0, pid=%d, just started", version(p), p.PID)
	if len(p.Args) == 1 {
		s.log('#', "Warning: no config file specified, using the default config.")
	} else {
		s.log('*', "Configuration loaded")
	}
	p.Allocate(baseMemory)
	listeners := s.listen()
	s.log('*', "Running mode=standalone, port=%s.", s.config.get("port"))
	s.log('*', "Server initialized")
	s.load()
	s.log('*', "Ready to accept connections tcp")
	p.SetTitle(fmt.Sprintf("redis-server %s:%s", strings.Fields(s.config.get("bind"))[0], s.config.get("port")))
	ready()
	for _, listener := range listeners {
		p.Go(func() { daemon.Accept(p, listener, s.serve) })
	}
	for {
		select {
		case signal := <-signals:
			s.stop(signal)
		case <-s.changed:
		case <-s.saveIfDue():
		case <-p.Context().Done():
			return 0
		}
	}
}

// listen opens the port on each address of "bind". With the address 127.0.0.1, no other pod can connect.
func (s *server) listen() []net.Listener {
	port := uint16(s.config.number("port"))
	var listeners []net.Listener
	for host := range strings.FieldsSeq(s.config.get("bind")) {
		if strings.Contains(host, ":") || port == 0 {
			continue // pods have only IPv4 addresses
		}
		address, isValid := daemon.ListenAddress(host, fmt.Sprint(port))
		if !isValid {
			s.process.Exit(s.process.NotSimulated("redis-server: the directive 'bind %s'", host))
		}
		listener, err := s.process.Listen("tcp", address)
		if err != nil {
			s.log('#', "Warning: Could not create server TCP listening socket %s:%d: bind: %v", host, port, err)
			s.log('#', "Failed listening on port %d (tcp), aborting.", port)
			s.process.Exit(1)
		}
		listeners = append(listeners, listener)
	}
	if listeners == nil {
		s.log('#', "Configured to not listen anywhere, exiting.")
		s.process.Exit(1)
	}
	return listeners
}

// log prints a notice, which has the mark '*', or a warning, which has the mark '#'.
func (s *server) log(mark byte, format string, args ...any) {
	if s.logFile == nil || (mark == '*' && s.config.get("loglevel") == "warning") {
		return
	}
	now := time.Now().UTC().Format("02 Jan 2006 15:04:05.000")
	_, _ = fmt.Fprintf(s.logFile, "%d:M %s %c %s\n", s.process.PID, now, mark, fmt.Sprintf(format, args...))
}

func (s *server) stop(signal kernel.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.logFile != nil {
		const format = "%d:signal-handler (%d) Received SIG%s scheduling shutdown...\n"
		_, _ = fmt.Fprintf(s.logFile, format, s.process.PID, time.Now().Unix(), kernel.SignalNames[signal])
	}
	s.shutDown(s.config.get("save") != "")
}

// shutDown ends the process. It returns only if the data cannot be saved: the server would rather keep running than lose it.
func (s *server) shutDown(withSnapshot bool) {
	s.log('*', "User requested shutdown...")
	if withSnapshot {
		s.log('*', "Saving the final RDB snapshot before exiting.")
		if !s.saveSnapshot() {
			s.log('#', "Error trying to save the DB, can't exit.")
			return
		}
	}
	s.log('#', "Redis is now ready to exit, bye bye...")
	s.process.Exit(0)
}

// A client is one connection.
type client struct {
	*server
	database        int64
	isAuthenticated bool
	isLocal         bool
}

func (s *server) serve(conn net.Conn) {
	c := &client{server: s, isLocal: daemon.AddrPort(conn.RemoteAddr()).Addr().IsLoopback()}
	c.count(1)
	defer c.count(-1)
	in, out := newReader(s.process, conn), bufio.NewWriter(conn)
	defer in.release()
	defer out.Flush()
	for out.Flush() == nil {
		words, err := in.command()
		switch {
		case errors.Is(err, errProtocol):
			write(out, failure("ERR Protocol error"))
			return
		case err != nil:
			return
		case len(words) == 0:
		case strings.EqualFold(words[0], "quit"):
			write(out, ok)
			return
		default:
			reply := c.execute(words)
			in.hold(sizeOf(reply)) // it stays in memory until the client has read it, even if its keys are deleted
			write(out, reply)
		}
	}
}

func (c *client) count(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clients += change
	c.isAuthenticated = c.config.get("requirepass") == ""
}
