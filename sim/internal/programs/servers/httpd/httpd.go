// Package httpd imitates busybox's web server, which Orrery's built-in images run. It serves files, and runs the programs
// in the directory cgi-bin. It has no handler for SIGTERM, so as PID 1 it runs until the grace period ends.
package httpd

import (
	"errors"
	"net"
	"net/netip"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

type server struct {
	process     *kernel.Process
	verbosity   int
	isDualStack bool // whether it listens on an IPv6 socket, on which an IPv4 client has an address such as ::ffff:1.2.3.4
	realm       string
	types       map[string]string // from the configuration file, by extension
	accounts    []account
}

// An account protects a path with a password.
type account struct{ path, user, password string }

// Main is the program httpd.
func Main(p *kernel.Process) int {
	line := getopt.Parse(p, "f v p= h= c= r= u=")
	home := line.Value("h", ".")
	if err := p.Chdir(home); err != nil {
		return p.Fail(1, "can't change directory to '%s': %v", home, err)
	}
	port := line.Value("p", "80")
	address, isDualStack, isValid := parseAddress(port)
	if !isValid {
		return p.Fail(1, "bad address '%s'", port)
	}
	return daemon.Run(p, !line.Has("f"), func(p *kernel.Process, ready func()) int {
		listener, err := p.Listen("tcp", address)
		if err != nil {
			return p.Fail(1, "bind: %v", err)
		}
		if line.Has("u") {
			switchUser(p, line.Value("u", ""))
		}
		s := &server{
			process:     p,
			verbosity:   len(line.Values("v")),
			isDualStack: isDualStack,
			realm:       line.Value("r", "Web Server Authentication"),
			types:       map[string]string{},
		}
		s.readConfig(line.Value("c", ""))
		ready()
		daemon.Accept(p, listener, s.serve)
		return 1
	})
}

// switchUser becomes USER[:GROUP], or ends the process.
func switchUser(p *kernel.Process, text string) {
	userName, groupName, hasGroup := strings.Cut(text, ":")
	user, found := daemon.LookupUser(p, userName)
	if id, isNumber := accounts.ParseID(userName); isNumber {
		user, found = memfs.User{UID: id, GID: id}, true
	}
	if id, isNumber := accounts.ParseID(groupName); isNumber {
		user.GID = id
	} else if hasGroup {
		group, groupExists := accounts.Read(p).LookupGroup(groupName)
		user.GID, found = group.GID, found && groupExists
	}
	if !found {
		p.Exit(p.Fail(1, "unknown user/group %s", text))
	}
	if !daemon.CanSwitchUser(p) {
		p.Exit(p.Fail(1, "setgroups: %v", memfs.ErrNotPermitted))
	}
	p.User = user
	p.SetTitle(p.Args...)
}

// parseAddress parses [IP:]PORT.
func parseAddress(text string) (address netip.AddrPort, isDualStack, isValid bool) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		host, portText = "::", text
	}
	address, isValid = daemon.ListenAddress(host, portText)
	return address, host == "::", isValid
}

// readConfig reads the lines ".EXTENSION:TYPE" and "/PATH:USER:PASSWORD" of a configuration file.
func (s *server) readConfig(name string) {
	p := s.process
	content, err := p.ReadFile(name)
	if name == "" {
		if content, err = p.ReadFile("/etc/httpd.conf"); errors.Is(err, memfs.ErrNotExist) {
			content, _ = p.ReadFile("httpd.conf")
		}
	} else if err != nil {
		p.Exit(p.Fail(1, "%s: %v", name, err))
	}
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		key, value, _ := strings.Cut(line, ":")
		user, password, hasPassword := strings.Cut(value, ":")
		isHashed := password == "*" || strings.HasPrefix(password, "$")
		switch {
		case line == "" || line == "A:*":
		case strings.HasPrefix(key, "."):
			s.types[key] = value
		case strings.HasPrefix(key, "/") && hasPassword && !isHashed:
			s.accounts = append(s.accounts, account{strings.TrimSuffix(key, "/"), user, password})
		default:
			p.Exit(p.NotSimulated("the line %q in httpd's configuration", line))
		}
	}
}
