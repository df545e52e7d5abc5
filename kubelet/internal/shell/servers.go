package shell

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Network is a pod's. All that goes over it is GET requests.
type Network interface {
	// Listen answers on a port, or with 0 on those that the pod declares, until ctx ends. It fails if the port is taken.
	Listen(ctx context.Context, port int, answer Answer) bool
	// Listener returns what answers on a port, or nil.
	Listener(port int) Answer
}

// An Answer is a server's to a request for a path.
type Answer func(path string) (status int, body string)

// serve is what every unknown program does: it answers every request, and runs until it is told to stop.
func (s *shell) serve(name string, pid1 bool) int {
	if !s.main { // so a probe such as pg_isready passes
		return s.fail(0, "%s: not simulated", name)
	}
	alive, stop := context.WithCancel(s.alive)
	defer stop()
	greeting := fmt.Sprintf("Hello from a simulated server in %s\n", s.Env["HOSTNAME"])
	s.Network.Listen(alive, 0, func(string) (int, string) { return 200, greeting })
	s.print("this container is simulated: it answers 200 to every request, until it is stopped\n")
	term := s.term
	if !pid1 {
		term = nil // a shell does not pass signals on
	}
	select {
	case <-term:
	case <-alive.Done():
	}
	return 0
}

// httpd is busybox's, which serves a folder. It has no handler for SIGTERM.
func (s *shell) httpd(c call) int {
	files, home := s.Files, s.path(c.flags['h'])
	port, _ := strconv.Atoi(c.flags['p'][strings.LastIndex(c.flags['p'], ":")+1:])
	listening := s.Network.Listen(s.alive, cmp.Or(port, 80), func(name string) (int, string) {
		name = path.Join(home, path.Join("/", name))
		if file := cmp.Or(files.Find(path.Join(name, "index.html")), files.Find(name)); file != nil && !file.IsDir() {
			return 200, string(file.Bytes())
		}
		return 404, "404 Not Found\n"
	})
	if !listening {
		return s.fail(1, "httpd: bind: Address already in use")
	}
	if c.has('f') { // otherwise it goes into the background
		s.sleep(math.MaxInt64)
	}
	return 0
}

var localURL = regexp.MustCompile(`^(?:http://)?(?:localhost|127\.0\.0\.1)(?::(\d+))?(/[^?]*)?(?:\?.*)?$`)

// fetch is wget and curl.
func (s *shell) fetch(c call) int {
	i := slices.IndexFunc(c.operands, localURL.MatchString)
	if i < 0 {
		return s.fail(1, "%s: a simulated pod can reach only localhost, since no packets flow", c.name)
	}
	parts := localURL.FindStringSubmatch(c.operands[i])
	port, _ := strconv.Atoi(cmp.Or(parts[1], "80"))
	answer := s.Network.Listener(port)
	if answer == nil {
		return s.fail(1, "%s: can't connect to remote host (127.0.0.1): Connection refused", c.name)
	}
	status, body := answer(cmp.Or(parts[2], "/"))
	if status >= 400 && (c.name == "wget" || c.has('f')) {
		return s.fail(1, "%s: server returned error: HTTP/1.1 %d", c.name, status)
	}
	to := cmp.Or(c.flags['o'], "-")
	if c.name == "wget" {
		to = cmp.Or(c.flags['O'], strings.Trim(path.Base(parts[2]), "./"), "index.html")
	}
	if to == "-" {
		return s.print(body)
	} else if file := s.create(c.name, to, false); file != nil {
		return s.write(file, body)
	}
	return 1
}
