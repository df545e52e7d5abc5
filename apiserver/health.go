package apiserver

import (
	"net/http"
	goruntime "runtime"

	apiversion "k8s.io/apimachinery/pkg/version"

	"github.com/orrery-k8s/orrery/internal/version"
)

func serveVersion(w http.ResponseWriter, r *request) error {
	return sendJSON(w, r, apiversion.Info{
		Major: version.Major, Minor: version.Minor, GitVersion: version.Kubernetes,
		GoVersion: goruntime.Version(), Compiler: goruntime.Compiler, Platform: goruntime.GOOS + "/" + goruntime.GOARCH,
	})
}

// serveHealth says "ok" if etcd answers and the cache keeps up with it.
func (s *server) serveHealth(w http.ResponseWriter, r *request) error {
	err := s.cache.CatchUp(r.Context())
	return format{request: r, mediaType: "text/plain; charset=utf-8"}.sendBytes(w, http.StatusOK, []byte("ok"), err)
}
