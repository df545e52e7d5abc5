package e2e

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/go-digest"
	"github.com/vishvananda/netlink"

	"github.com/orrery-k8s/orrery/internal/apitest"
)

// TestRuntimes takes a Deployment to Running, and pulls and loads images, with each set of container programs that
// users have. Its clusters are not offline, so each case has a network of its own, with only a registry in it.
func TestRuntimes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		programs  string // the directory under $E2E_RUNTIMES that comes first on the PATH
		onOverlay bool
		version   string // of containerd, as a pattern
	}{
		"installed":           {version: `\d`},
		"current":             {programs: "current", version: `2\.`},
		"current-on-overlay":  {programs: "current", onOverlay: true, version: `2\.`},
		"runc-with-libraries": {programs: "conda/bin", version: `\d`},
	} {
		t.Run(name, func(t *testing.T) {
			programs, snapshotter := "", "overlayfs"
			if c.programs != "" {
				programs = filepath.Join(runtimesDir(t), c.programs)
			}
			if !inOwnNetwork(t) {
				return
			}
			if programs != "" {
				apitest.Check(t, os.Setenv("PATH", programs+":"+os.Getenv("PATH"))) // this process runs no other test
			}
			dir := t.TempDir()
			if c.onOverlay {
				dir, snapshotter = mountOverlay(t), "native"
			}
			registry, ca := startRegistry(t)
			env := []string{"ORRERY_DIR=" + filepath.Join(dir, "cluster"), "SSL_CERT_FILE=" + ca}
			run := func(script string) string { return shell(t, `eval "$(orrery env)"; `+script, env...) }
			t.Cleanup(func() { shell(t, "orrery down --purge", env...) })

			expect(t, shell(t, "orrery doctor; orrery up", env...),
				`^✓ runc +`+programs, `^✓ test pod .* `+snapshotter+`$`, `can run real containers`, `Started 2 nodes on containerd`)
			expect(t, run(`kubectl apply -f examples/deployment.yaml; kubectl rollout status deploy/web; kubectl get nodes -o wide
				kubectl expose deploy/web --port 80
				until kubectl exec deploy/web -- sh -c 'wget -T 5 -qO- web'; do sleep 0.5; done`),
				`successfully rolled out`, `containerd://`+c.version, `^Hello from web-`)

			saved := filepath.Join(t.TempDir(), "saved.tar")
			apitest.Check(t, os.WriteFile(saved, savedImage("example.com/saved:v1", testImage(hostPlatform)), 0o600))
			run("orrery image load " + saved)
			for name, image := range map[string]string{"pulled": registry + "/multi:v1", "loaded": "example.com/saved:v1"} {
				run("kubectl run " + name + " --restart=Never --image=" + image)
				run("kubectl wait pod/" + name + " --for=jsonpath='{..state.terminated.exitCode}'=5 --timeout=" + waitTimeout.String())
			}

			// Only containerd 2 can leave out the groups that an image gives its user. An older one must not start the pod.
			expect(t, run(`kubectl run strict --image=orrery/pause \
					--overrides='{"spec":{"securityContext":{"supplementalGroups":[7],"supplementalGroupsPolicy":"Strict"}}}'
				until kubectl get pod strict -o jsonpath='{..user.linux}{..waiting.message}' | grep .; do sleep 0.5; done
				kubectl get node node-1 -o jsonpath={..containerRuntimeVersion}`),
				`"supplementalGroups":\[(0,)?7\].*\ncontainerd://2\.|needs containerd 2.0 or later\ncontainerd://1\.`)

			// Nothing listens at port 1, which is how a registry looks from behind a company's firewall.
			expect(t, run(`kubectl run unreachable --image=example.com:1/app:v1; until kubectl describe pod unreachable | grep 'Failed to pull'; do sleep 0.5; done`),
				`started without HTTPS_PROXY.* run: /\S+/orrery --dir \S+ down && /\S+/orrery --dir \S+ up`)

			// containerd tries to pull the sandbox image by itself, if the image has been removed.
			expect(t, run(`orrery node add; orrery node exec node-3 -- crictl rmi orrery.invalid/pause
				kubectl run bare --image=orrery/hello:v1 --overrides='{"spec":{"nodeName":"node-3"}}'
				until kubectl describe pod bare | grep FailedCreatePodSandBox; do sleep 0.5; done`), `the sandbox image is never pulled`)
		})
	}
}

// TestASimulatedNodeAsksTheRegistry has a cluster that is not offline, in a network of its own with only a registry in it.
func TestASimulatedNodeAsksTheRegistry(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	registry, ca := startRegistry(t)
	env := []string{"ORRERY_DIR=" + filepath.Join(t.TempDir(), "cluster"), "SSL_CERT_FILE=" + ca, "REGISTRY=" + registry}
	t.Cleanup(func() { shell(t, "orrery down --purge", env...) })
	expect(t, shell(t, `orrery up --runtime sim --nodes 1; eval "$(orrery env)"
		kubectl run known --image=$REGISTRY/multi:v1; kubectl run unknown --image=$REGISTRY/multi@sha256:$(printf %064d 0)
		kubectl run unreachable --image=example.com:1/app:v1
		for pod in known unknown unreachable; do until kubectl events --for pod/$pod | grep Warning; do sleep 0.2; done; done`, env...),
		`ImageAssumed +Pod/known +The image \S+ exists, but`,
		`Failed +Pod/unknown +Failed to pull image .*multi@sha256:0+: not found$`,
		`ImageAssumed +Pod/unreachable .*has assumed that it exists`)
}

// runtimesDir returns the directory that .ci/runtimes/install has filled.
func runtimesDir(t *testing.T) string {
	dir := os.Getenv("E2E_RUNTIMES")
	if dir == "" {
		apitest.SkipOrFail(t, "this test needs E2E_RUNTIMES, a directory that .ci/runtimes/install has filled")
	}
	return dir
}

// inOwnNetwork runs the calling test again, in a child process that has its own mounts and a network with only a
// loopback. It returns true in the child. In the parent it returns false, after the child has passed.
func inOwnNetwork(t *testing.T) bool {
	if os.Getenv("E2E_OWN_NETWORK") != "" {
		links, err := netlink.LinkList()
		apitest.Check(t, err)
		for _, link := range links {
			if link.Attrs().Flags&net.FlagUp != 0 {
				t.Fatalf("this is no new network: %s is up", link.Attrs().Name)
			}
		}
		apitest.Check(t, netlink.LinkSetUp(links[0]))
		return true
	}
	t.Parallel()
	needContainerd(t)
	inner := exec.Command(os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	inner.Env = append(os.Environ(), "E2E_BIN="+bin, "E2E_OWN_NETWORK=true")
	inner.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	if out, err := inner.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// replaceFile mounts a file with new content over a path, in this process's mount namespace.
func replaceFile(t *testing.T, path, content string) {
	replacement := filepath.Join(t.TempDir(), filepath.Base(path))
	apitest.Check(t, os.WriteFile(replacement, []byte(content), 0o644))
	apitest.Check(t, syscall.Mount(replacement, path, "", syscall.MS_BIND, ""))
}

// mountOverlay returns a directory on an overlay file system, as in a Docker container.
func mountOverlay(t *testing.T) string {
	merged := t.TempDir()
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", t.TempDir(), t.TempDir(), t.TempDir())
	apitest.Check(t, syscall.Mount("overlay", merged, "overlay", 0, options))
	t.Cleanup(func() { apitest.Check(t, syscall.Unmount(merged, syscall.MNT_DETACH)) })
	return merged
}

// startRegistry serves the test image with TLS, under a name that only this mount namespace knows. It returns that name
// with its port, and the file of the certificate.
func startRegistry(t *testing.T) (host, ca string) {
	server := httptest.NewTLSServer(registryOf(testImage(hostPlatform))) // its certificate is for example.com
	t.Cleanup(server.Close)
	replaceFile(t, "/etc/hosts", "127.0.0.1 localhost example.com\n")
	ca = filepath.Join(t.TempDir(), "ca.crt")
	apitest.Check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	return strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "example.com", 1), ca
}

// registryOf serves an image under every name and tag.
func registryOf(image multiPlatformImage) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v2/" {
			return
		}
		wanted, err := digest.Parse(path.Base(r.URL.Path))
		if err != nil { // it is a tag
			wanted = image.index.Digest
		}
		blob, found := image.blobs[wanted]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", blob.mediaType)
		w.Header().Set("Content-Length", fmt.Sprint(len(blob.data)))
		w.Header().Set("Docker-Content-Digest", wanted.String())
		_, _ = w.Write(blob.data)
	}
}
