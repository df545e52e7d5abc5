package sim

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthapi "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/node/cri"
	"github.com/orrery-k8s/orrery/sim/internal/imagestore"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
)

// A criPod makes the CRI calls that a kubelet makes for one pod.
type criPod struct {
	t       *testing.T
	machine *Machine
	id, ip  string
}

type criContainer struct {
	criPod
	id string
}

type (
	containerConfig = runtimeapi.ContainerConfig
	securityContext = runtimeapi.LinuxContainerSecurityContext
)

func newCRIPod(t *testing.T) criPod {
	m := startMachine(t, "")
	created, err := m.RunPodSandbox(t.Context(), &runtimeapi.RunPodSandboxRequest{Config: &runtimeapi.PodSandboxConfig{
		Hostname: "web", LogDirectory: "/var/log/pods/web",
		Linux: &runtimeapi.LinuxPodSandboxConfig{
			SecurityContext: &runtimeapi.LinuxSandboxSecurityContext{
				NamespaceOptions: &runtimeapi.NamespaceOption{Pid: runtimeapi.NamespaceMode_CONTAINER},
			},
		},
	}})
	must(t, err)
	return criPod{t, m, created.PodSandboxId, m.sandboxes[created.PodSandboxId].ip.String()}
}

func (p criPod) pull(name string) (*runtimeapi.Image, error) {
	spec := &runtimeapi.ImageSpec{Image: name}
	if _, err := p.machine.PullImage(p.t.Context(), &runtimeapi.PullImageRequest{Image: spec}); err != nil {
		return nil, err
	}
	reply, err := p.machine.ImageStatus(p.t.Context(), &runtimeapi.ImageStatusRequest{Image: spec})
	return reply.Image, err
}

// start pulls an image and starts a container. A failure to start shows in the container's status.
func (p criPod) start(name string, changes ...func(*containerConfig)) criContainer {
	p.t.Helper()
	image, err := p.pull(name)
	must(p.t, err)
	config := &containerConfig{
		Image: &runtimeapi.ImageSpec{Image: image.Id}, LogPath: newID() + ".log", Annotations: map[string]string{},
		Linux: &runtimeapi.LinuxContainerConfig{SecurityContext: &securityContext{}, Resources: &runtimeapi.LinuxContainerResources{}},
	}
	for _, change := range changes {
		change(config)
	}
	created, err := p.machine.CreateContainer(p.t.Context(), &runtimeapi.CreateContainerRequest{PodSandboxId: p.id, Config: config})
	must(p.t, err)
	_, _ = p.machine.StartContainer(p.t.Context(), &runtimeapi.StartContainerRequest{ContainerId: created.ContainerId})
	return criContainer{p, created.ContainerId}
}

func withCommand(command ...string) func(*containerConfig) {
	return func(c *containerConfig) { c.Command = command }
}

func withArgs(args ...string) func(*containerConfig) {
	return func(c *containerConfig) { c.Args = args }
}

func withScript(script string) func(*containerConfig) { return withCommand("sh", "-c", script) }

func withAnnotation(name string) func(*containerConfig) {
	return func(c *containerConfig) { c.Annotations[name] = "true" }
}

func withSecurity(security *securityContext) func(*containerConfig) {
	return func(c *containerConfig) { c.Linux.SecurityContext = security }
}

func withEnv(name, value string) func(*containerConfig) {
	return func(c *containerConfig) {
		c.Envs = append(c.Envs, &runtimeapi.KeyValue{Key: name, Value: []byte(value)})
	}
}

func withMemoryLimit(bytes int64) func(*containerConfig) {
	return func(c *containerConfig) { c.Linux.Resources.MemoryLimitInBytes = bytes }
}

// state returns a text such as "Error 1 <message>", or "Running", followed by the container's log.
func (c criContainer) state() string {
	reply, err := c.machine.ContainerStatus(c.t.Context(), &runtimeapi.ContainerStatusRequest{ContainerId: c.id})
	must(c.t, err)
	state := "Running\n"
	if s := reply.Status; s.FinishedAt != 0 {
		state = strings.TrimSpace(fmt.Sprint(s.Reason, " ", s.ExitCode, " ", s.Message)) + "\n"
	}
	log, err := c.machine.Open(reply.Status.LogPath)
	must(c.t, err)
	defer log.Close()
	content, _ := io.ReadAll(log)
	return state + regexp.MustCompile(`(?m)^\S+ std(out|err) (F |P (.*)\n)`).ReplaceAllString(string(content), "$3")
}

// await waits until a text matches a regular expression.
func (p criPod) await(get func() string, pattern string) {
	p.t.Helper()
	want := regexp.MustCompile("(?s)" + pattern)
	for deadline := time.Now().Add(20 * time.Second); !want.MatchString(get()); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("got %q\nwant %s", get(), pattern)
		}
	}
}

func (c criContainer) awaitState(pattern string) {
	c.t.Helper()
	c.await(c.state, pattern)
}

func (c criContainer) stop() {
	_, err := c.machine.StopContainer(c.t.Context(), &runtimeapi.StopContainerRequest{ContainerId: c.id, Timeout: 20})
	must(c.t, err)
}

// expectProbe runs a command as an exec probe, and checks its exit code and output, or its error.
func (c criContainer) expectProbe(want string, command ...string) {
	c.t.Helper()
	reply, err := c.machine.ExecSync(c.t.Context(), &runtimeapi.ExecSyncRequest{ContainerId: c.id, Cmd: command, Timeout: 20})
	got := fmt.Sprintf("%d %s", reply.GetExitCode(), reply.GetStdout())
	if err != nil {
		got = status.Convert(err).Message()
	}
	if got != want {
		c.t.Errorf("%q\ngot  %q\nwant %q", command, got, want)
	}
}

// getter returns a function that sends a request from the node, as a probe does. The URL has "POD" for the pod's address.
func (p criPod) getter(url string) func() string {
	transport := &http.Transport{DialContext: p.machine.Dial, DisableKeepAlives: true}
	transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
	return func() string {
		response, err := (&http.Client{Transport: transport}).Get(strings.Replace(url, "POD", p.ip, 1))
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", string(body))
	}
}

func TestAWrongCommandFailsAsWithRunc(t *testing.T) {
	p := newCRIPod(t)
	for command, want := range map[string]string{
		"slep":        `^StartError 128 .*: exec: "slep": executable file not found in \$PATH\n$`,
		"sleep 3600":  `^StartError 128 .*: exec: "sleep 3600": executable file not found in \$PATH\n$`,
		"/bin/bash":   `^StartError 128 .*: exec: "/bin/bash": stat /bin/bash: no such file or directory\n$`,
		"/etc/passwd": `^StartError 128 .*: exec: "/etc/passwd": permission denied\n$`,
		"sh":          `^Completed 0\n$`,
	} {
		p.start("busybox", withCommand(command)).awaitState(want)
	}
	p.start("busybox", withScript("curl web")).awaitState(`^Error 127\nsh: .*curl: not found\n$`)
	p.start("debian", withScript("wget web")).awaitState(`^Error 127\nsh: .*wget: not found\n$`)
	p.start("busybox", withEnv("A", "a\x00")).awaitState(`^StartError 128 .*can't contain null`)
	p.start("busybox", withEnv("A", strings.Repeat("a", maxArgumentBytes))).awaitState(`^Error 255\nexec sh: argument list too long\n$`)

	c := p.start("alpine", withScript(`printf '#!/bin/sh\r\n' >/crlf; echo true >/plain; chmod +x /crlf /plain; echo ready; sleep 1000`))
	c.awaitState("ready")
	c.expectProbe("255 exec /crlf: no such file or directory\n", "/crlf")
	c.expectProbe("255 exec /plain: exec format error\n", "/plain")
	const cannotExec = "OCI runtime exec failed: exec failed: unable to start container process: "
	c.expectProbe(cannotExec+`exec: "bash": executable file not found in $PATH`, "bash")
	p.start("registry.k8s.io/pause:3.10").expectProbe(cannotExec+`exec: "sh": executable file not found in $PATH`, "sh")
}

func TestUsersAndCapabilities(t *testing.T) {
	p := newCRIPod(t)
	id := func(value int64) *runtimeapi.Int64Value { return &runtimeapi.Int64Value{Value: value} }
	dropAll := &runtimeapi.Capability{DropCapabilities: []string{"ALL"}, AddCapabilities: []string{"NET_ADMIN"}}
	addTwo := &runtimeapi.Capability{AddCapabilities: []string{"NET_ADMIN", "SYS_TIME"}}
	for _, c := range []struct {
		image    string
		security *securityContext
		want     string
	}{
		{"busybox", &securityContext{}, "uid=0(root) gid=0(root) groups=0(root),10(wheel) /root 00000000a80425fb"},
		{"busybox", &securityContext{RunAsUser: id(1000), RunAsGroup: id(3000), SupplementalGroups: []int64{2000, 4000}},
			"uid=1000 gid=3000 groups=2000,3000,4000 / 0000000000000000"},
		{"busybox", &securityContext{RunAsUser: id(1000), Capabilities: addTwo}, "uid=1000 gid=0(root) groups=0(root) / 0000000000000000"},
		{"busybox", &securityContext{RunAsUser: id(33)}, "uid=33(www-data) gid=33(www-data) groups=33(www-data) /var/www 0000000000000000"},
		{"debian", &securityContext{Capabilities: addTwo}, "/root 00000000aa0435fb"},
		{"debian", &securityContext{Capabilities: dropAll}, "/root 0000000000001000"},
		{"debian", &securityContext{Privileged: true}, "/root 000001ffffffffff"},
		{"curlimages/curl", &securityContext{}, "uid=100(curl_user) gid=101(curl_group) groups=101(curl_group) /home/curl_user 0"},
	} {
		script := withScript(`echo $(id) $HOME $(grep CapEff /proc/self/status | cut -f2)`)
		p.start(c.image, withSecurity(c.security), script).awaitState("^Completed 0\n.*" + regexp.QuoteMeta(c.want))
	}
}

func TestImageStatusHasTheUserThatRunAsNonRootChecks(t *testing.T) {
	p := newCRIPod(t)
	for name, want := range map[string]string{
		"busybox": " 0", "curlimages/curl": "curl_user 0", "registry.k8s.io/pause:3.10": " 65535", "controller": " 65532",
	} {
		image, err := p.pull(name)
		must(t, err)
		if got := fmt.Sprint(image.Username, " ", image.Uid.GetValue()); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
		if hasNotice := cri.StandInNotice(image) != ""; hasNotice != (name == "controller") {
			t.Errorf("%s has the notice %q", name, cri.StandInNotice(image))
		}
	}
}

func TestEnvironmentAndSharedMemory(t *testing.T) {
	p := newCRIPod(t)
	p.start("gcr.io/google-samples/hello-app:1.0", withCommand("env"), withEnv("A", "b"), withEnv("PORT", "81")).
		awaitState("^Completed 0\nPATH=/usr/local/sbin:[^\n]*\nHOSTNAME=web\nPORT=81\nA=b\nHOME=/root\n$")
	p.start("curlimages/curl", withArgs("sh", "-c", "pwd >/dev/shm/a")).awaitState("^Completed 0\n$")
	p.start("orrery/busybox", withCommand("cat", "/dev/shm/a")).awaitState("^Completed 0\n/home/curl_user\n$")
}

func TestAStandInPassesEveryKindOfProbe(t *testing.T) {
	p := newCRIPod(t)
	c := p.start("controller", withCommand("/manager"), withArgs("--leader-elect"), withAnnotation(cri.NonRootAnnotation))
	c.awaitState("^Running\nThe program manager of the image docker.io/library/controller:latest is not simulated. A stand-in")
	p.await(p.getter("http://POD:8081/healthz"), "^200 This is a stand-in")
	p.await(p.getter("https://POD:9443/"), "^200 This is a stand-in")

	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return p.machine.Dial(ctx, "tcp", address)
	}
	conn, err := grpc.NewClient("passthrough:///"+p.ip+":50051", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(dial))
	must(t, err)
	defer conn.Close()
	health, err := healthapi.NewHealthClient(conn).Check(t.Context(), &healthapi.HealthCheckRequest{Service: "any"})
	if health.GetStatus() != healthapi.HealthCheckResponse_SERVING {
		t.Errorf("got %v and %v", health, err)
	}

	c.expectProbe("0 ", "pg_isready")
	c.expectProbe("0 65532\n", "sh", "-c", "id -u; touch /data/a /tmp/a; until pg_isready && echo UP; do sleep 1; done; exit 1")
	c.expectProbe("1 ", "test", "-f", "/tmp/ready")
	c.stop()
	c.awaitState("^Completed 0\n")
}

func TestAnUnknownProgramNeverReturnsSuccessToAScript(t *testing.T) {
	p := newCRIPod(t)
	const script = "echo start; pg_isready -h nope && echo UP"
	const aboutProgram = "The program pg_isready of the image docker.io/library/app:latest is not simulated. "
	isTask := withAnnotation(cri.TaskAnnotation)
	p.start("app", withScript(script), isTask).awaitState("^Completed 0\nstart\n" + aboutProgram + "Nothing was run[^\n]*\n$")
	p.start("app", withScript(script), isTask, func(c *containerConfig) { c.Stdin = true }).
		awaitState("^Error 127\nstart\npg_isready: not simulated[^\n]*\n$")
	p.start("app", withScript("timeout 1 pg_isready && echo UP; echo end")).awaitState("^Completed 0\n" + aboutProgram + "[^U]*end\n$")

	c := p.start("app", withScript(script))
	c.awaitState("^Running\nstart\n" + aboutProgram + "A stand-in runs[^\n]*\n$")
	running, err := p.machine.runningContainer(c.id)
	must(t, err)
	var output struct {
		simtest.Output
		io.Closer
	}
	err = running.ExecInContainer(t.Context(), "", "", "", []string{"bash", "-c", script}, nil, &output, &output, false, nil, 0)
	if got := output.String(); err == nil || got != "start\npg_isready: not simulated; it needs real containers\n" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestAStandInForATask(t *testing.T) {
	p := newCRIPod(t)
	isTask := withAnnotation(cri.TaskAnnotation)
	p.start("perl:5.34.0", withCommand("perl", "-e", "print 1"), isTask).awaitState("^Completed 0\nThe program perl .* Nothing was run")
	p.start("app", isTask).awaitState("^Completed 0\nThe program of the image")
	p.start("app", withCommand("bash", "/app/migrate.sh"), isTask).awaitState("^Completed 0\nThe program migrate.sh ")
	p.start("python", withScript("id -u; exit 3"), isTask).awaitState("^Error 3\n0\n$")
	p.start("app", withCommand("/missing"), isTask).awaitState("^StartError 128")
}

func TestTheExampleEntry(t *testing.T) {
	example, err := os.ReadFile("../examples/images/shop.yaml")
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "shop.yaml"), example, 0o600))
	p := newCRIPod(t)
	p.machine.images = imagestore.New(dir, nil)

	const v1 = "example.com/shop:v1"
	p.start(v1).awaitState("^Error 1\nshop: DB_PASSWORD is not set\n$")
	p.start("example.com/shop:v2").awaitState("^Error 2\n")
	p.start(v1, withEnv("DB_PASSWORD", "a"), withMemoryLimit(20<<20)).awaitState("^OOMKilled 137\n$")
	c := p.start(v1, withEnv("DB_PASSWORD", "a"))
	c.awaitState("^Running\nshop listens on port 8080\n$")
	c.expectProbe("0 Welcome to web. Two apples for the price of one\n", "wget", "-qO-", "127.0.0.1:8080")
	p.start(v1, withEnv("DB_PASSWORD", "a")).awaitState("^Error 1\nshop: listen tcp :8080: bind: address already in use\n$")
	c.stop()
	c.awaitState("^Completed 0\n")
}

func TestTheBuiltInWebServer(t *testing.T) {
	p := newCRIPod(t)
	c := p.start("orrery/hello:v2")
	p.await(p.getter("http://POD/"), "^200 Hello from web, version v2\n$")
	c.stop()
	c.awaitState("^Completed 0\nserving v2 on port 80\n")
}

// TestTypicalFaults has the mistakes that the exams for Kubernetes ask about.
func TestTypicalFaults(t *testing.T) {
	p := newCRIPod(t)
	if _, err := p.pull("nginx:1.91"); !strings.Contains(fmt.Sprint(err), "docker.io/library/nginx:1.91: not found") {
		t.Errorf("a wrong tag gives %v", err)
	}
	if image, _ := p.pull("ngnix"); !strings.HasSuffix(cri.StandInNotice(image), "Did you mean nginx?") {
		t.Errorf("a wrong name gives %q", cri.StandInNotice(image))
	}
	if image, _ := p.pull("nginx"); image.Username != "" || image.Uid.GetValue() != 0 {
		t.Errorf("nginx would satisfy runAsNonRoot: %v", image)
	}
	p.start("nginx", withCommand("ngnix")).awaitState("^StartError 128")
	p.start("nginx", withSecurity(&securityContext{RunAsUser: &runtimeapi.Int64Value{Value: 1000}})).
		awaitState("^Error 1\n.*Permission denied")
	p.start("nginx", withSecurity(&securityContext{ReadonlyRootfs: true})).awaitState("^Error 1\n.*Read-only file system")
	p.start("mysql:8.0").awaitState("^Error 1\n.*MYSQL_ROOT_PASSWORD")
	p.start("postgres").awaitState("^Error 1\n.*POSTGRES_PASSWORD")
	p.start("polinux/stress", withCommand("stress", "--vm", "1", "--vm-bytes", "250M", "--vm-hang", "1"), withMemoryLimit(100<<20)).
		awaitState("^OOMKilled 137\n")

	c := p.start("nginx:1.14.2")
	p.await(p.getter("http://POD/"), "^200 .*Welcome to nginx!")
	p.await(p.getter("http://POD/healthz"), "^404 ")
	p.await(p.getter("http://POD:8080/"), "connection refused")
	p.start("nginx").awaitState("^Error 1\n.*Address already in use")
	c.stop()
	c.awaitState("^Completed 0\n")
}
