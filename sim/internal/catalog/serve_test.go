package catalog

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A testServer is a container that runs an image's command. It must be used inside synctest.Test, where time is simulated.
type testServer struct {
	*kernel.Container
	t      *testing.T
	main   *kernel.Process
	log    *simtest.Output
	client kernel.Network
}

func startImage(t *testing.T, image *Image, cpuLimit float64, args ...string) testServer {
	t.Helper()
	var network simtest.Network
	config := simtest.Config()
	config.Files, config.Dir, config.Env, config.Programs = memfs.NewTree(image.Layer.NewRoot()), "/", image.Env, image.Program
	config.Network, config.CPULimit = network.AddPod("10.1.0.2"), cpuLimit
	s := testServer{Container: simtest.NewContainer(t, config), t: t, log: &simtest.Output{}, client: network.AddPod("10.1.0.3")}
	if len(args) == 0 {
		args = image.Cmd
	}
	var err error
	if s.main, err = s.Start(slices.Concat(image.Entrypoint, args), kernel.Stdio{Out: s.log, Err: s.log}); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Second)
	return s
}

func (s testServer) dial(ctx context.Context, _, address string) (net.Conn, error) {
	return s.client.Dial(ctx, "tcp", netip.MustParseAddrPort(address))
}

// get returns the status and the body, or the error.
func (s testServer) get(portAndPath string) string {
	client := http.Client{Transport: &http.Transport{DialContext: s.dial, DisableKeepAlives: true, DisableCompression: true}}
	response, err := client.Get("http://10.1.0.2:" + portAndPath)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status[:4] + string(body)
}

func (s testServer) expect(got, want string) {
	s.t.Helper()
	if !strings.Contains(got, want) {
		s.t.Errorf("got %q, want %q", got, want)
	}
}

func TestSampleServers(t *testing.T) {
	for _, c := range []struct{ image, args, request, answer, log string }{
		{"jocatalin/kubernetes-bootcamp:v2", "", "8080/", "200 Hello Kubernetes bootcamp! | Running on: box | v=2\n",
			"Running On:  box \n\nRunning On: box | Total Requests: 1 | App Uptime: 1.0"},
		{"gcr.io/google-samples/kubernetes-bootcamp:v1", "", "80/", "Connection refused", "Started At: 2000-01-01T00:00:00.0"},
		{"gcr.io/google-samples/hello-app:2.0", "", "8080/a", "200 Hello, world!\nVersion: 2.0.0\nHostname: box\n", "Serving request: /a\n"},
		{"gcr.io/google-samples/node-hello:1.0", "", "8080/", "200 Hello Kubernetes!", ""},
		{"gcr.io/google-samples/node-hello:1.0", "node -e 1", "8080/", "Connection refused", "node -e 1: not simulated"},
		{"registry.k8s.io/serve_hostname", "", "9376/", "200 box\n", "HTTP request from 10.1.0.3:"},
		{"registry.k8s.io/echoserver:1.4", "", "8080/a?b", "client_address=10.1.0.3\ncommand=GET\nreal path=/a?b\nquery=b\n", `"GET /a?b`},
		{"registry.k8s.io/echoserver:1.10", "", "8080/", "\thost=10.1.0.2:8080\n\tuser-agent=Go-http-client/1.1\n\nRequest Body:\n\t-no", ""},
		{"registry.k8s.io/hpa-example", "", "80/other", "404 ", `"GET /other HTTP/1.1" 404`},
		{"hashicorp/http-echo", "", "5678/", "200 hello-world\n", "listening on :5678"},
		{"hashicorp/http-echo", "-text=a --listen :81", "81/", "200 a\n", ""},
		{"hashicorp/http-echo", "-listen=localhost:81", "81/", "Connection refused", ""},
		{"hashicorp/http-echo", "-listen=x", "81/", "Connection refused", `"x" is not a port`},
		{"hashicorp/http-echo:0.2.3", "", "5678/", "Connection refused", "Missing -text option!\n"},
		{"traefik/whoami", "", "80/", "200 Hostname: box\nIP: 127.0.0.1\nIP: 10.1.0.2\nRemoteAddr: 10.1.0.3:", "Starting up on port 80"},
		{"traefik/whoami", "", "80/api", "501 GET /api: not simulated", ""},
		{"traefik/whoami", "--cert a", "80/", "Connection refused", "/whoami --cert a: not simulated"},
		{"nginxdemos/hello:plain-text", "", "80/", "200 Server address: 10.1.0.2:80\nServer name: box\n", ""},
		{"hello-world", "", "80/", "Connection refused", "\nHello from Docker!\n"},
	} {
		t.Run(c.image, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := startImage(t, Builtin().Find(c.image), 0, strings.Fields(c.args)...)
				s.expect(s.get(c.request), c.answer)
				s.expect(s.log.String(), c.log)
			})
		})
	}
}

func TestLivenessFailsAfterTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startImage(t, Builtin().Find("registry.k8s.io/liveness"), 0, "/server")
		s.expect(s.get("8080/healthz"), "200 ok")
		time.Sleep(10 * time.Second)
		s.expect(s.get("8080/healthz"), "500 error: 11.")
		s.SendSignal(kernel.SIGTERM)
		<-s.main.Done()
		if code := s.main.ExitCode(); code != 2 {
			t.Errorf("exited with %d", code)
		}
	})
}

// The walkthrough's pod requests 200m and has a limit of 500m. Its autoscaler aims at 100m for each pod.
func TestOneClientNeedsFiveReplicasOfTheAutoscalingExample(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		entry := Builtin().findTag("registry.k8s.io/hpa-example", "latest")
		config := simtest.Config()
		config.CPULimit = 0.5
		config.Programs = func(string) kernel.Program {
			return func(p *kernel.Process) int { // without a connection, because simulated time stands still while one is open
				server := &runningServer{Server: &entry.Servers[0], process: p}
				for range 100 {
					server.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
					p.Sleep(15 * time.Millisecond) // the client's "sleep 0.01", and the start of wget
				}
				return 0
			}
		}
		container, start := simtest.NewContainer(t, config), time.Now()
		simtest.Exec(t, container, "true")
		if cpus := container.CPUTime().Seconds() / time.Since(start).Seconds(); cpus < 0.45 || cpus > 0.51 {
			t.Errorf("uses %.3f CPUs", cpus)
		}
	})
}

func TestTCPServer(t *testing.T) {
	entries, err := Parse("x.yaml", []byte(`{names: a, tags: latest, cmd: [/a], files: [{path: /motd, content: hello}],
  servers: [{path: /a, listen: 7 8, startDelay: 5s, tcpReply: "$(file./motd) $(clientIP) $(requests) $(env.NONE|none)"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s := startImage(t, entries.Find("a"), 0)
		s.expect(s.get("8/"), "Connection refused")
		time.Sleep(5 * time.Second)
		conn, err := s.dial(t.Context(), "tcp", "10.1.0.2:8")
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		reply, _ := io.ReadAll(conn)
		s.expect(string(reply), "hello 10.1.0.3 1 none")
	})
}
