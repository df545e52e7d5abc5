// Package apache imitates the Apache HTTP Server, as the image httpd runs it. It serves files. Of its configuration, it
// understands what the image's own httpd.conf has.
package apache

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const (
	parentMemory = 4 << 20
	workerMemory = 3 << 20
)

type server struct {
	*config
	process             *kernel.Process
	errorLog, accessLog *kernel.File // accessLog may be nil
}

// Main is the program httpd.
func Main(p *kernel.Process) int {
	line := getopt.Parse(p, "D= f= t v")
	if len(line.Operands) > 0 {
		return p.NotSimulated("httpd %s", line.Operands[0])
	}
	if line.Has("v") {
		p.Printf("Server version: %s\n", product(p))
		return 0
	}
	config := readConfig(p, line.Value("f", "conf/httpd.conf"))
	config.warnOfServerName(p)
	if line.Has("t") {
		p.Eprintf("Syntax OK\n")
		return 0
	}
	return daemon.Run(p, !slices.Contains(line.Values("D"), "FOREGROUND"), func(p *kernel.Process, ready func()) int {
		return (&server{config: config, process: p}).run(ready)
	})
}

func product(p *kernel.Process) string {
	return "Apache/" + daemon.Version(p, "HTTPD_VERSION", "2.4.65") + " (Unix)"
}

func (c *config) warnOfServerName(p *kernel.Process) {
	if !c.hasServerName {
		address, _ := p.Container.Network.Interface()
		p.Eprintf("AH00558: httpd: Could not reliably determine the server's fully qualified domain name, using %s. "+
			"Set the 'ServerName' directive globally to suppress this message\n", address.Addr())
	}
}

func (s *server) run(ready func()) int {
	p := s.process
	p.Allocate(parentMemory)
	signals := make(chan kernel.Signal, 1)
	p.Notify(signals, kernel.SIGTERM, kernel.SIGINT, kernel.SIGWINCH, kernel.SIGHUP, kernel.SIGUSR1)
	listeners := s.listen()
	s.errorLog = s.openLog(s.errorLogPath)
	if s.accessLogPath != "" {
		s.accessLog = s.openLog(s.accessLogPath)
	}
	s.warnOfServerName(p) // the real server reads its configuration twice
	if err := p.WriteFile(s.pidFile, fmt.Appendln(nil, p.PID)); err != nil {
		s.log("core:error", "%s: AH00099: could not create %s", reason(err), s.pidFile)
		s.log("core:error", "AH00100: httpd: could not log pid to file %s", s.pidFile)
		return 1
	}
	if s.worker.UID != p.User.UID && !daemon.CanSwitchUser(p) {
		s.log("unixd:alert", "(1)Operation not permitted: AH02156: setgid: unable to set group id to Group %d", s.worker.GID)
		s.worker = p.User
	}
	_, _ = daemon.StartWorker(p, s.worker, strings.Join(p.Args, " "), workerMemory)
	var servers []*http.Server
	for _, listener := range listeners {
		servers = append(servers, httpserver.Start(p, listener, s))
	}
	s.log("mpm_event:notice", "AH00489: %s configured -- resuming normal operations", product(p))
	s.log("core:notice", "AH00094: Command line: '%s'", strings.Replace(strings.Join(p.Args, " "), "-DF", "-D F", 1))
	ready()

	for {
		switch daemon.NextSignal(p, signals) {
		case kernel.SIGHUP, kernel.SIGUSR1:
			p.NotSimulated("httpd: reading the configuration again")
			continue
		case kernel.SIGWINCH:
			s.log("mpm_event:notice", "AH00492: caught SIGWINCH, shutting down gracefully")
			for _, server := range servers {
				_ = server.Shutdown(p.Context())
			}
		default:
			s.log("mpm_event:notice", "AH00491: caught SIGTERM, shutting down")
		}
		_ = p.Unlink(s.pidFile)
		return 0
	}
}

func (s *server) listen() []net.Listener {
	p := s.process
	var listeners []net.Listener
	for _, address := range s.addresses {
		listener, err := p.Listen("tcp", address)
		if err != nil {
			p.Eprintf("%s: AH00072: make_sock: could not bind to address %s\n", reason(err), address)
			break
		}
		listeners = append(listeners, listener)
	}
	if len(listeners) < max(len(s.addresses), 1) {
		p.Eprintf("no listening sockets available, shutting down\nAH00015: Unable to open logs\n")
		p.Exit(1)
	}
	return listeners
}

func (s *server) openLog(name string) *kernel.File {
	file, err := daemon.OpenLog(s.process, name)
	if err != nil {
		s.process.Eprintf("%s: AH00091: httpd: could not open log file %s.\nAH00015: Unable to open logs\n", reason(err), name)
		s.process.Exit(1)
	}
	return file
}

// log writes to the error log. source is a module and a level, such as "core:notice".
func (s *server) log(source, format string, args ...any) {
	now := time.Now().UTC().Format("Mon Jan 02 15:04:05.000000 2006")
	_, _ = fmt.Fprintf(s.errorLog, "[%s] [%s] [pid %d:tid %[3]d] %s\n", now, source, s.process.PID, fmt.Sprintf(format, args...))
}

// reason returns a text such as "(13)Permission denied".
func reason(err error) string { return fmt.Sprintf("(%d)%v", daemon.Errno(err), err) }
