package learn

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/orrery-k8s/orrery/internal/debug/debugapi"
)

// A checker evaluates conditions against one cluster. It changes nothing in that cluster.
type checker struct {
	client   kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	env      *cel.Env

	kinds          map[string]kindInfo // a cache of discovery, by the names that conditions have used
	filesDir       string              // the learner's directory
	clusterCreated time.Time

	// ctx is the context of the evaluation in progress. It is kept here because CEL passes no context to a function.
	ctx context.Context
}

func newChecker(config *rest.Config, filesDir string, clusterCreated time.Time) (*checker, error) {
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil } // ignore the user's HTTPS_PROXY
	config.Timeout = 20 * time.Second
	config.WarningHandler = rest.NoWarnings{}

	c := &checker{kinds: map[string]kindInfo{}, filesDir: filesDir, clusterCreated: clusterCreated}
	var err error
	if c.client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.env, err = newCELEnv(c); err != nil {
		return nil, err
	}
	return c, nil
}

// A target is the object or objects that a query is about. It is written like the arguments of "kubectl get", as in
// "deploy/web -n shop" or "pods -l app=web".
type target struct {
	debugapi.Object // Name is empty if the target is all objects of the kind
	resource        schema.GroupVersionResource
	labelSelector   string
}

func (c *checker) parseTarget(text string) (target, error) {
	var t target
	flags := newFlagSet("")
	flags.StringVarP(&t.Namespace, "namespace", "n", "default", "")
	flags.StringVarP(&t.labelSelector, "selector", "l", "", "")
	if err := flags.Parse(strings.Fields(text)); err != nil {
		return target{}, fmt.Errorf("in %q: %w", text, err)
	}
	kindName, name, _ := strings.Cut(strings.Join(flags.Args(), "/"), "/") // "deploy web" means "deploy/web"
	info, err := c.resolveKind(kindName)
	if err != nil {
		return target{}, err
	}
	t.resource = info.resource
	t.Kind = info.kind
	t.Name = name
	if !info.namespaced {
		t.Namespace = ""
	}
	return t, nil
}

// newFlagSet returns a flag set that returns its errors, and does not print its usage.
func newFlagSet(name string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.Usage = func() {}
	return flags
}

// kindInfo is what the API server's discovery says about a kind.
type kindInfo struct {
	resource   schema.GroupVersionResource
	kind       string // written as in cause records
	namespaced bool
}

// resolveKind looks up a name such as "deploy". It caches the result, because a check is evaluated many times a second.
// It does not cache a failure, because the lesson may add the kind later with a CustomResourceDefinition.
func (c *checker) resolveKind(name string) (kindInfo, error) {
	if info, ok := c.kinds[name]; ok {
		return info, nil
	}
	wanted := debugapi.Object{Kind: name, Namespace: metav1.NamespaceDefault}
	resource, object, err := debugapi.Resolve(c.client.Discovery(), wanted)
	if err != nil {
		return kindInfo{}, err
	}
	info := kindInfo{resource: resource, kind: object.Kind, namespaced: object.Namespace != ""}
	c.kinds[name] = info
	return info, nil
}
