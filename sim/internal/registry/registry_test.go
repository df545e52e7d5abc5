package registry

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/orrery-k8s/orrery/sim/internal/registry/registrytest"
)

const firstLookup = "HEAD manifests, GET manifests, GET manifests, GET blobs" // the index, the manifest and the configuration

type fixture struct {
	*registrytest.Registry
	t      *testing.T
	client *Client
}

func newFixture(t *testing.T) fixture {
	f := fixture{registrytest.Start(t), t, &Client{CacheDir: t.TempDir()}}
	f.Push("app:v1", ocispec.ImageConfig{User: "one"})
	return f
}

func (f fixture) expect(name string, credentials Credentials, want Outcome) Answer {
	f.t.Helper()
	answer, err := f.client.Lookup(f.t.Context(), f.Host+"/"+name, credentials)
	if err != nil || answer.Outcome != want {
		f.t.Errorf("%s: got %+v and %v, want %s", name, answer, err, want)
	}
	return answer
}

func (f fixture) expectRequests(want string) {
	f.t.Helper()
	if got := f.TakeRequests(); got != want {
		f.t.Errorf("sent %q, want %q", got, want)
	}
}

// letTimePass makes every answer in the cache an hour older.
func (f fixture) letTimePass() {
	files, _ := filepath.Glob(filepath.Join(f.client.CacheDir, "*.json"))
	for _, file := range files {
		var answer Answer
		data, _ := os.ReadFile(file)
		_ = json.Unmarshal(data, &answer)
		answer.Time = answer.Time.Add(-time.Hour)
		data, _ = json.Marshal(answer)
		if err := os.WriteFile(file, data, 0o600); err != nil {
			f.t.Fatal(err)
		}
	}
}

func TestManyPodsShareOneLookupWithoutLayers(t *testing.T) {
	f := newFixture(t)
	var pods sync.WaitGroup
	for range 20 {
		pods.Go(func() {
			if answer := f.expect("app:v1", Credentials{}, Found); answer.Config.User != "one" || answer.Size != registrytest.LayerSize {
				t.Errorf("got %+v", answer)
			}
		})
	}
	pods.Wait()
	f.client = &Client{CacheDir: f.client.CacheDir} // another node
	f.expect("app:v1", Credentials{}, Found)
	f.expectRequests(firstLookup)
}

func TestOnlyATagThatHasMovedIsFetchedAgain(t *testing.T) {
	f := newFixture(t)
	f.expect("app:v1", Credentials{}, Found)
	f.letTimePass()
	f.expect("app:v1", Credentials{}, Found)
	f.expectRequests(firstLookup + ", HEAD manifests")

	moved := f.Push("app:v1", ocispec.ImageConfig{User: "two"})
	f.letTimePass()
	for _, name := range []string{"app:v1", "app@" + moved.String()} {
		if user := f.expect(name, Credentials{}, Found).Config.User; user != "two" {
			t.Errorf("%s has the user %q", name, user)
		}
	}
}

func TestFailuresHaveContainerdsWordsAndAreSoonForgotten(t *testing.T) {
	f := newFixture(t)
	if got := f.expect("app:v2", Credentials{}, NotFound).Error; got != f.Host+"/app:v2: not found" {
		t.Errorf("got %q", got)
	}
	const denied = "pull access denied, repository does not exist or may require authorization: server message: insufficient_scope"
	if got := f.expect("ppa:v1", Credentials{}, Unauthorized).Error; !strings.HasPrefix(got, denied) {
		t.Errorf("got %q", got)
	}
	f.Push("app:v2", ocispec.ImageConfig{})
	f.expect("app:v2", Credentials{}, NotFound)
	f.letTimePass()
	f.expect("app:v2", Credentials{}, Found)
}

func TestAnAnswerIsOnlyForTheSameCredentials(t *testing.T) {
	f := newFixture(t)
	f.Push("team/app:v1", ocispec.ImageConfig{})
	f.expect("team/app:v1", Credentials{"me", registrytest.Password}, Found)
	f.expect("team/app:v1", Credentials{}, Unauthorized)
	f.expect("team/app:v1", Credentials{"me", "wrong"}, Unauthorized)
}

func TestAnUnavailableRegistryIsLeftAloneForAWhile(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		f := newFixture(t)
		f.expect("app:v1", Credentials{}, Found)
		f.letTimePass()
		f.Fail(http.MethodHead, status)
		f.expect("app:v2", Credentials{}, Unavailable)
		f.TakeRequests()
		f.expect("app:v3", Credentials{}, Unavailable)
		f.expect("app:v1", Credentials{}, Found)
		f.expectRequests("")

		f.Fail(http.MethodHead, 0)
		f.letTimePass()
		f.expect("app:v2", Credentials{}, NotFound)
	}
}

func TestAnImageExistsIfOnlyItsDownloadIsLimited(t *testing.T) {
	f := newFixture(t)
	f.Fail(http.MethodGet, http.StatusTooManyRequests)
	if answer := f.expect("app:v1", Credentials{}, Found); answer.Config != nil {
		t.Errorf("got %+v", answer)
	}
}

func TestAServerThatIsNoRegistryIsUnavailable(t *testing.T) {
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	f := newFixture(t)
	f.Registry = &registrytest.Registry{Host: hangsUp.Listener.Addr().String()}
	f.expect("app:v1", Credentials{}, Unavailable)
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "" {
			t.Error("another server has got the password")
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="other"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	registry := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer registry.Close()
	answer := ask(t.Context(), registry.Listener.Addr().String()+"/app:v1", Credentials{"me", "secret"}, Answer{})
	if answer.Outcome != Unauthorized {
		t.Errorf("got %+v", answer)
	}
}
