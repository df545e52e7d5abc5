package apiserver

import (
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/transport"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/internal/cause"
	"github.com/orrery-k8s/orrery/internal/pki"
)

var (
	anonymous   = pki.Identity{User: "system:anonymous", Groups: []string{"system:unauthenticated"}}
	healthPaths = []string{"/readyz", "/livez", "/healthz"}
)

// guard stands before every route. It asks two questions: who is this, and may they?
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, plain *http.Request) {
		r := parseRequest(plain)
		err := authenticate(r)
		if err == nil {
			err = authorize(r)
		}
		if err != nil {
			fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r.attach())
	})
}

// authenticate sets the request's user. TLS has already checked that the cluster's authority signed the certificate.
func authenticate(r *request) error {
	switch {
	case len(r.TLS.VerifiedChains) > 0:
		r.user = pki.IdentityOf(r.TLS.PeerCertificates[0])
	case r.Header.Get("Authorization") != "":
		return apierrors.NewUnauthorized("Unauthorized") // no token or password is valid
	default:
		r.user = anonymous
	}
	// "kubectl --as" asks to be taken for someone else.
	if other := r.Header.Get(transport.ImpersonateUserHeader); other != "" {
		if !r.admin() {
			return refusal(
				&request{user: r.user, verb: "impersonate", resource: schema.GroupVersionResource{Resource: "users"}, name: other},
			)
		}
		r.user = pki.Identity{User: other, Groups: r.Header.Values(transport.ImpersonateGroupHeader)}
	}
	return nil
}

// authorize lets the administrators and the components do anything, and anyone ask for the version and the health.
func authorize(r *request) error {
	public := r.URL.Path == "/version" || slices.Contains(healthPaths, r.URL.Path)
	component := r.user.User == pki.Scheduler || r.user.User == pki.ControllerManager || slices.Contains(r.user.Groups, pki.Nodes)
	if public || component || r.admin() {
		return nil
	}
	return refusal(r)
}

func refusal(r *request) error {
	if r.resource.Resource == "" {
		return apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf("User %q cannot %s path %q", r.user.User, r.verb, r.URL.Path))
	}
	resource, scope := r.resource.Resource, "at the cluster scope"
	if r.subresource != "" {
		resource += "/" + r.subresource
	}
	if r.namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", r.namespace)
	}
	return apierrors.NewForbidden(r.resource.GroupResource(), r.name,
		fmt.Errorf("User %q cannot %s resource %q in API group %q %s", r.user.User, r.verb, resource, r.resource.Group, scope))
}

// readable returns the records about objects that the caller may get.
func readable(r *request, records []cause.Record) []cause.Record {
	return slices.DeleteFunc(append([]cause.Record{}, records...), func(record cause.Record) bool {
		kind := kinds.Named(record.Kind)
		return kind == nil || mayGet(r, kind, record.Namespace, record.Name) != nil
	})
}

func mayGet(r *request, kind *kinds.Kind, namespace, name string) error {
	return authorize(&request{
		Request:   r.Request,
		user:      r.user,
		verb:      "get",
		resource:  kind.GroupVersion().WithResource(kind.Resource),
		namespace: namespace,
		name:      name,
	})
}
