package imagestore

import (
	"archive/tar"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/orrery-k8s/orrery/sim/internal/catalog"
	"github.com/orrery-k8s/orrery/sim/internal/registry"
	"github.com/orrery-k8s/orrery/sim/internal/registry/registrytest"
)

const someDigest = "@sha256:0123456789012345678901234567890123456789012345678901234567890123"

// pull does what the kubelet does: it pulls an image by its name, and then uses it by its ID.
func pull(t *testing.T, s *Store, name string, credentials *registry.Credentials) (*Image, error) {
	t.Helper()
	if _, err := s.Pull(t.Context(), name, credentials); err != nil {
		return nil, err
	}
	image, isPresent, err := s.Find(name)
	if err != nil || !isPresent {
		t.Fatalf("%s is not present after its pull: %v", name, err)
	}
	image, _, err = s.Find(image.ID)
	return image, err
}

func expectPull(t *testing.T, s *Store, name string, credentials *registry.Credentials, want string) {
	t.Helper()
	image, err := pull(t, s, name, credentials)
	got := fmt.Sprint(err)
	if err == nil {
		got = fmt.Sprintf("runs %q as %q. %s", image.Command(nil, nil), image.User, image.Notice())
	}
	if !strings.Contains(got, want) {
		t.Errorf("%s\ngot  %s\nwant %s", name, got, want)
	}
}

func TestOffline(t *testing.T) {
	s := New("", nil)
	for name, want := range map[string]string{
		"busybox:1.36":              `runs ["sh"]`,
		"busybox" + someDigest:      `runs ["sh"]`,
		"busybox:1.999":             `reference "docker.io/library/busybox:1.999": docker.io/library/busybox:1.999: not found (simulated`,
		"bussybox":                  "has assumed that it exists. A stand-in takes the place of its programs: it passes probes,",
		"alpnie":                    "Did you mean alpine?",
		"orrery/pause":              `runs ["sleep" "inf"]`,
		"orrery/hello:v3":           ErrNotBuiltIn.Error(),
		"registry.invalid:5000/app": "not found (simulated)",
		"team/no-such-app":          "not found (simulated)",
		"team/private-app":          "pull access denied",
	} {
		expectPull(t, s, name, nil, want)
	}
	expectPull(t, s, "team/private-app", &registry.Credentials{}, `runs ["stand-in"]`)
	expectPull(t, s, "team/private-app", nil, "pull access denied")
	if _, isPresent, _ := s.Find("debian"); isPresent {
		t.Error("the node has an image that it has not pulled")
	}
}

func TestOnline(t *testing.T) {
	r := registrytest.Start(t)
	r.Push("missing-manager:v1", ocispec.ImageConfig{User: "65532:65532", Entrypoint: []string{"/manager"}})
	r.Push("team/app:v1", ocispec.ImageConfig{Cmd: []string{"app"}})
	isOnline := false
	s := New(t.TempDir(), func() bool { return isOnline })

	expectPull(t, s, r.Host+"/ppa", nil, "has assumed that it exists")
	if requests := r.TakeRequests(); requests != "" {
		t.Errorf("sent %s while offline", requests)
	}
	isOnline = true
	expectPull(t, s, r.Host+"/ppa", nil, "pull access denied, repository does not exist")
	expectPull(t, s, r.Host+"/missing-manager:v1", nil, `runs ["/manager"] as "65532:65532". The image`)
	expectPull(t, s, r.Host+"/missing-manager:v2", nil, "missing-manager:v2: not found")
	expectPull(t, s, r.Host+"/team/app:v1", &registry.Credentials{Username: "me", Password: registrytest.Password}, `runs ["app"]`)
	expectPull(t, s, r.Host+"/team/app:v1", nil, "pull access denied")

	r.Push("limited:v1", ocispec.ImageConfig{})
	r.Fail(http.MethodHead, http.StatusTooManyRequests)
	expectPull(t, s, r.Host+"/limited:v2", nil, "has assumed that it exists")
}

func TestANewerTagHasTheRealConfigurationAndTheCatalogsPrograms(t *testing.T) {
	const name = "curlimages/curl:99.0.0"
	content := catalog.Builtin().FindClosest(name)
	config := &ocispec.ImageConfig{User: "7", Env: []string{"A=b"}, Entrypoint: []string{"/entrypoint.sh"}, Cmd: []string{"env"}}
	image := newImage(name, content, origin{exists: true, config: config})
	if image.User != "7" || !slices.Contains(image.Env, "A=b") || image.Cmd[0] != "env" || image.Notice() != "" {
		t.Errorf("got %+v", image.Config)
	}
	config.Entrypoint = []string{"/renamed.sh"}
	if image := newImage(name, content, origin{exists: true, config: config}); image.Entrypoint[0] != "/entrypoint.sh" {
		t.Errorf("starts %q, which it does not have", image.Entrypoint)
	}
	netshoot := newImage("", catalog.Builtin().Find("nicolaka/netshoot"), origin{config: &ocispec.ImageConfig{Cmd: []string{"zsh"}}})
	if netshoot.Cmd[0] != "bash" {
		t.Errorf("starts %q, which is not simulated", netshoot.Cmd)
	}
}

func TestCommand(t *testing.T) {
	curl := newImage("", catalog.Builtin().Find("curlimages/curl"), origin{})
	unknown := newImage("", nil, origin{})
	node := newImage("", nil, origin{config: &ocispec.ImageConfig{Entrypoint: []string{"docker-entrypoint.sh"}, Cmd: []string{"node"}}})
	manager := newImage("", nil, origin{config: &ocispec.ImageConfig{Entrypoint: []string{"/manager"}}})
	for _, c := range []struct {
		image               *Image
		command, args, want string
	}{
		{curl, "", "", "/entrypoint.sh curl"},
		{curl, "", "a b", "/entrypoint.sh a b"},
		{curl, "sh", "", "sh"},
		{curl, "sh", "a", "sh a"},
		{unknown, "", "", "stand-in"},
		{unknown, "", "--port 1", "stand-in --port 1"},
		{unknown, "", "perl -e 1", "perl -e 1"},
		{unknown, "", "sleep 1", "sleep 1"},
		{node, "", "", "docker-entrypoint.sh node"},
		{node, "", "sleep 1", "sleep 1"},
		{manager, "", "sleep 1", "/manager sleep 1"},
	} {
		if got := strings.Join(c.image.Command(strings.Fields(c.command), strings.Fields(c.args)), " "); got != c.want {
			t.Errorf("%q and %q: got %q, want %q", c.command, c.args, got, c.want)
		}
	}
}

func writeFile(t *testing.T, name, content string, age time.Duration) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(name, time.Time{}, time.Now().Add(-age)); err != nil {
		t.Fatal(err)
	}
}

func TestEntriesTakeEffectAtOnce(t *testing.T) {
	dir := t.TempDir()
	s := New(dir, nil)
	expectPull(t, s, "alpine", nil, `runs ["/bin/sh"]`)
	writeFile(t, filepath.Join(dir, "z.yaml"), "{names: alpine shop, tags: latest, base: alpine, cmd: [one]}", time.Hour)
	expectPull(t, s, "alpine", nil, `runs ["one"]`)
	expectPull(t, s, "shop:latest"+someDigest, nil, `runs ["one"]`)
	expectPull(t, s, "alpine:3", nil, `runs ["/bin/sh"]`)
	expectPull(t, s, "shop:v2", nil, "no such tag")

	newer := filepath.Join(dir, "a.yml")
	writeFile(t, newer, "{names: alpine, tags: latest, base: alpine, cmd: [two]}", time.Minute)
	expectPull(t, s, "alpine", nil, `runs ["two"]`)
	writeFile(t, newer, "name: alpine", 0)
	expectPull(t, s, "alpine", nil, `a.yml: line 1: unknown field "name"`)
	if err := os.Remove(newer); err != nil {
		t.Fatal(err)
	}
	expectPull(t, s, "alpine", nil, `runs ["one"]`)
}

func TestALoadedArchiveHasItsRealConfiguration(t *testing.T) {
	const config = `{"config": {"User": "app", "Cmd": ["/app"]}}`
	for format, files := range map[string]map[string]string{
		"Docker": {"manifest.json": `[{"Config": "c.json", "RepoTags": ["app:v1"]}]`, "c.json": config},
		"OCI": {
			"index.json":     `{"manifests": [{"digest": "sha256:a", "annotations": {"io.containerd.image.name": "app:v1"}}]}`,
			"blobs/sha256/a": `{"manifests": [{"digest": "sha256:b"}]}`,
			"blobs/sha256/b": `{"config": {"digest": "sha256:c"}}`,
			"blobs/sha256/c": config,
		},
	} {
		t.Run(format, func(t *testing.T) {
			var archive bytes.Buffer
			writer := tar.NewWriter(&archive)
			for name, content := range files {
				_ = writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
				_, _ = writer.Write([]byte(content))
			}
			_ = writer.Close()
			dir := t.TempDir()
			writeFile(t, filepath.Join(dir, "1.tar"), archive.String(), 0)
			writeFile(t, filepath.Join(dir, "1.names"), "docker.io/library/app:v1\n", 0)
			expectPull(t, New(dir, nil), "app:v1", nil, `runs ["/app"] as "app". The image "docker.io/library/app:v1" exists`)
		})
	}
}
