package servers_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/catalog"
	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const (
	serverAddress = "10.244.1.2"
	clientAddress = "10.244.1.3"

	patience = time.Minute
)

// A spec describes a container of one of the catalog's images.
type spec struct {
	image         string
	command, args []string
	env           []string
	files         map[string]string
	volumes       map[string]*memfs.File // by the path at which they are mounted
	user          *memfs.User
	isReadOnly    bool
	memoryLimit   int64
	pod           kernel.Network // a new pod by default
}

// A container is a running image, with a second pod on its network.
type container struct {
	*kernel.Container
	t      *testing.T
	main   *kernel.Process
	log    simtest.Output
	client kernel.Network
}

func start(t *testing.T, s spec) *container {
	t.Helper()
	image := catalog.Builtin().Find(s.image)
	if image == nil {
		t.Fatalf("the catalog lacks %s", s.image)
	}
	c, config := &container{t: t}, simtest.Config()
	config.Network = s.pod
	if s.pod == nil {
		network := new(simtest.Network)
		config.Network, c.client = network.AddPod(serverAddress), network.AddPod(clientAddress)
	}
	config.Files, config.Programs, config.Dir = s.mount(t, image), image.Program, image.WorkingDir
	config.Env, config.MemoryLimit = slices.Concat(image.Env, s.env), s.memoryLimit
	if s.user != nil {
		config.User = *s.user
	}
	command := slices.Concat(image.Entrypoint, image.Cmd)
	if s.command != nil {
		command = s.command
	} else if s.args != nil {
		command = slices.Concat(image.Entrypoint, s.args)
	}
	c.Container = simtest.NewContainer(t, config)
	var err error
	c.main, err = c.Start(command, kernel.Stdio{Out: &c.log, Err: &c.log})
	check(t, err)
	return c
}

func (s spec) mount(t *testing.T, image *catalog.Image) memfs.Tree {
	root := image.Layer.NewRoot()
	tree := memfs.NewTree(root)
	for at, volume := range s.volumes {
		volume.Retain()
		tree.Mount(at, volume, false)
	}
	write := func(name, content string) {
		view := memfs.View{Tree: tree, User: memfs.Root, Dir: "/"}
		check(t, view.MkdirAll(path.Dir(name), 0o755))
		file, err := view.OpenFile(name, memfs.WriteOnly|memfs.Create|memfs.Truncate, 0o644)
		check(t, err)
		defer file.Close()
		_, err = io.WriteString(file, content)
		check(t, err)
	}
	write("/etc/hosts", simtest.Hosts+serverAddress+" server\n")
	write("/etc/resolv.conf", "nameserver 127.0.0.1\n")
	for name, content := range s.files {
		write(name, content)
	}
	if s.isReadOnly {
		root.Retain()
		tree.Mount("/", root, true)
	}
	return tree
}

// startClient starts an idle container of an image in the second pod.
func (c *container) startClient(image string) *container {
	return start(c.t, spec{image: image, command: []string{"sleep", "inf"}, pod: c.client})
}

func (c *container) waitUntil(what string, condition func() bool) *container {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		hasExited := c.hasExited()
		if condition() {
			return c
		}
		if hasExited || time.Now().After(deadline) {
			c.t.Fatalf("waiting in vain for %s; the log is:\n%s", what, &c.log)
		}
	}
}

func (c *container) hasExited() bool {
	select {
	case <-c.main.Done():
		return true
	default:
		return false
	}
}

func (c *container) waitForLog(text string) *container {
	c.t.Helper()
	return c.waitUntil(fmt.Sprintf("%q", text), func() bool { return strings.Contains(c.log.String(), text) })
}

func (c *container) waitForPort(port uint16) *container {
	c.t.Helper()
	return c.waitUntil(fmt.Sprint("port ", port), func() bool {
		return slices.ContainsFunc(c.Network.Sockets(), func(s kernel.Socket) bool { return s.Local.Port() == port })
	})
}

// wantExit waits for the container to end with a code, and with a text in its log.
func (c *container) wantExit(code int, text string) {
	c.t.Helper()
	c.waitUntil("the exit", c.hasExited)
	if c.main.ExitCode() != code || !strings.Contains(c.log.String(), text) {
		c.t.Errorf("got exit code %d, want %d with %q; the log is:\n%s", c.main.ExitCode(), code, text, &c.log)
	}
}

// wantScript runs a script, and compares its output, its errors and then its exit code in brackets, unless that is 0.
func (c *container) wantScript(script, want string) {
	c.t.Helper()
	result := simtest.Exec(c.t, c.Container, "sh", "-c", script)
	got := result.Stdout + result.Stderr
	if result.Code != 0 {
		got += fmt.Sprintf("[%d]", result.Code)
	}
	if got != want {
		c.t.Errorf("%s\ngot  %q\nwant %q", script, got, want)
	}
}

// dial connects from the second pod.
func (c *container) dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	return c.client.Dial(ctx, protocol, netip.MustParseAddrPort(address))
}

// ask sends a request such as "GET /a", which may be followed by lines of headers. It returns the status, the Location
// if there is one, and the body, or only the title of a page.
func (c *container) ask(port int, request string) string {
	c.t.Helper()
	conn, err := c.dial(c.t.Context(), "tcp", fmt.Sprint(serverAddress, ":", port))
	if err != nil {
		return err.Error()
	}
	return askOn(conn, request)
}

func askOn(conn net.Conn, request string) string {
	defer conn.Close()
	line, header, _ := strings.Cut(request+"\n", "\n")
	if !strings.Contains(header, "Host:") {
		header += "Host: web\n"
	}
	fmt.Fprint(conn, strings.ReplaceAll(line+" HTTP/1.1\n"+header+"\n", "\n", "\r\n"))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "no response"
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	body := string(content)
	if _, rest, isPage := strings.Cut(body, "<title>"); isPage {
		body, _, _ = strings.Cut(rest, "</title>")
	}
	parts := []string{response.Status[:3], response.Header.Get("Location"), response.Header.Get("X-Test"), body}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (c *container) wantAnswer(port int, request, want string) {
	c.t.Helper()
	if got := c.ask(port, request); got != want {
		c.t.Errorf("%s: got %q, want %q", request, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
