package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/inside"
	"github.com/orrery-k8s/orrery/internal/rights"
	"github.com/orrery-k8s/orrery/internal/why"
)

// A connection is how a command reaches the API server. $KUBECONFIG is never used: it may be another cluster's.
type connection struct {
	kubeconfig, namespace string

	client   kubernetes.Interface
	metadata metadata.Interface
	inside   inside.Client
}

// connected makes a command connect before it runs.
func connected(cmd *cobra.Command) *connection {
	c := &connection{}
	cmd.PersistentFlags().StringVar(&c.kubeconfig, "kubeconfig", "", kubeconfigHelp)
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error { return c.open() }
	return c
}

// connectedAbout is connected for a command that names an object, as kubectl does.
func connectedAbout(cmd *cobra.Command) *connection {
	c := connected(cmd)
	cmd.Args = cobra.RangeArgs(1, 2)
	cmd.Flags().StringVarP(&c.namespace, "namespace", "n", "", `the object's namespace (default "default")`)
	return c
}

func (c *connection) open() (err error) {
	file := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: c.kubeconfig}, nil)
	var config *rest.Config
	if c.kubeconfig != "" {
		if config, err = file.ClientConfig(); err != nil {
			return err
		}
		own, _, _ := file.Namespace()
		c.namespace = cmp.Or(c.namespace, own)
	} else {
		f, err := folder.Open(dir)
		if err != nil {
			return err
		}
		config, c.namespace = f.AdminConfig(), cmp.Or(c.namespace, f.Namespace())
	}
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	if c.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	c.inside = inside.ClientOf(c.client)
	c.metadata, err = metadata.NewForConfig(config)
	return err
}

// resolve reads "deploy/web" or "deploy web", by asking the API server what its kinds are called.
func (c *connection) resolve(args []string) (schema.GroupVersionResource, inside.Object, error) {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if kind == "" || name == "" {
		return schema.GroupVersionResource{}, inside.Object{}, errors.New(`name an object as in kubectl, such as "deploy/web"`)
	}
	if _, err := c.client.Discovery().ServerGroups(); err != nil { // the cache would also log this error
		return schema.GroupVersionResource{}, inside.Object{}, err
	}
	discovery := memory.NewMemCacheClient(c.client.Discovery())
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(discovery), discovery, nil)
	found, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(kind)).WithVersion(""))
	if err != nil {
		return schema.GroupVersionResource{}, inside.Object{}, fmt.Errorf(`there is no kind %q: "kubectl api-resources" lists them`, kind)
	}
	mapping, err := mapper.RESTMapping(found.GroupKind())
	if err != nil {
		return schema.GroupVersionResource{}, inside.Object{}, err
	}
	object := inside.Object{Kind: found.Kind, Name: name}
	first, _ := mapper.KindFor(schema.GroupVersionResource{Resource: strings.ToLower(found.Kind)})
	if !first.Empty() && first.Group != found.Group && !scheme.Scheme.Recognizes(found) { // as cause records call such a custom kind
		object.Kind = found.GroupKind().String()
	}
	if mapping.Scope == meta.RESTScopeNamespace {
		object.Namespace = c.namespace
	}
	return mapping.Resource, object, nil
}

// withCure adds what to do about the commonest errors.
func withCure(err error) error {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf(`%w: see whether the cluster is running with "orrery status"`, err)
	}
	if user, action, refused := rights.Refused(fmt.Sprint(err)); refused {
		return fmt.Errorf("%w\n%s An administrator can grant it:\n\t%s", err, why.MissingRule(action), why.Remedy(user, action))
	}
	return err
}
