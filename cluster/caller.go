package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	serving "k8s.io/cri-streaming/pkg/streaming/remotecommand"

	"github.com/orrery-k8s/orrery/cluster/internal/supervisorapi"
	"github.com/orrery-k8s/orrery/internal/api/identity"
	"github.com/orrery-k8s/orrery/internal/local/images"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

// A Caller sends requests to the supervisor of the running cluster in Dir.
type Caller struct {
	Dir  string
	User *rest.Config // must have a client certificate; nil for the cluster's admin
}

// ChangeNode applies a verb to a node, and returns the node's status afterwards.
//
//	add        creates a node, and waits until it is Ready. Without a name, it gets the lowest free number.
//	remove     stops the node, and deletes its Node object and its files.
//	stop       turns its power off: its containers die at once, and the API server is not told.
//	start      boots it again.
//	partition  disconnects it from the network, while its containers keep running.
//	heal       connects it again.
//
// One of several control planes can be stopped and started like a node.
func (c Caller) ChangeNode(ctx context.Context, verb, name string) (Node, error) {
	query := url.Values{"verb": {verb}, "node": {name}}
	return call[Node](ctx, c, http.MethodPost, "/nodes?"+query.Encode(), nil)
}

// ChangeComponent stops or starts a component: verb is "stop" or "start". A kubelet, a proxy or a containerd needs the
// name of its node. With several control planes, node may name one of them, and otherwise the verb applies to all.
// A component stays stopped until it is started, or until its node or the cluster is.
func (c Caller) ChangeComponent(ctx context.Context, verb, name, node string) (Component, error) {
	query := url.Values{"verb": {verb}, "name": {name}, "node": {node}}
	return call[Component](ctx, c, http.MethodPost, "/components?"+query.Encode(), nil)
}

// ExecInNode runs a command as root inside a real node. If the command fails, the error is an ExitError of
// k8s.io/client-go/util/exec. If the context ends, the command is killed.
func (c Caller) ExecInNode(ctx context.Context, node string, command []string, streams remotecommand.StreamOptions) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	address, err := supervisorapi.Address(client.Dir)
	if err != nil {
		return err
	}
	query := url.Values{"node": {node}, "command": command}
	for name, wanted := range map[string]bool{
		serving.ExecStdinParam:  streams.Stdin != nil,
		serving.ExecStdoutParam: streams.Stdout != nil,
		serving.ExecStderrParam: streams.Stderr != nil && !streams.Tty, // a terminal has only one output
		serving.ExecTTYParam:    streams.Tty,
	} {
		if wanted {
			query.Set(name, "1")
		}
	}
	client.User.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil } // ignore HTTPS_PROXY
	target := &url.URL{Scheme: "https", Host: address, Path: "/exec", RawQuery: query.Encode()}
	executor, err := remotecommand.NewSPDYExecutor(client.User, http.MethodPost, target)
	if err != nil {
		return err
	}
	err = executor.StreamWithContext(ctx, streams)
	if reason, rejected := strings.CutPrefix(fmt.Sprint(err), "unable to upgrade connection: "); rejected {
		return errors.New(reason) // only the supervisor's own message
	}
	return err
}

// LoadImages puts the images in a file on every node of a running cluster, and returns their names. The file is a Docker or
// OCI archive, which may be compressed. If its name ends with .yaml, it describes images for simulated nodes.
func LoadImages(ctx context.Context, path, fileName string, file io.Reader) ([]string, error) {
	route := "/images"
	if images.IsCatalogFile(fileName) {
		route = "/images/catalog?" + url.Values{"name": {filepath.Base(fileName)}}.Encode()
	}
	return call[[]string](ctx, Caller{Dir: path}, http.MethodPost, route, file)
}

// ListImages returns the images on the nodes of a running cluster.
func ListImages(ctx context.Context, path string) ([]Image, error) {
	return call[[]Image](ctx, Caller{Dir: path}, http.MethodGet, "/images", nil)
}

// NewJoinToken creates a token for a running cluster. It is valid for its time to live, or until the cluster stops.
func NewJoinToken(ctx context.Context, path string, ttl time.Duration) (JoinToken, error) {
	return call[JoinToken](ctx, Caller{Dir: path}, http.MethodPost, "/tokens?life="+ttl.String(), nil)
}

// NewKubeconfig returns a kubeconfig with a new certificate for a user. The cluster need not be running.
func NewKubeconfig(ctx context.Context, path, user string, groups []string) ([]byte, error) {
	isUnprintable := func(r rune) bool { return !unicode.IsGraphic(r) || r == utf8.RuneError }
	for _, name := range append([]string{user}, groups...) {
		if name == "" || len(name) > 256 || strings.ContainsFunc(name, isUnprintable) {
			return nil, fmt.Errorf("%q cannot be a user or a group: a name is printable text of 1 to 256 bytes", name)
		}
	}
	dir, err := statedir.OpenToConnect(path)
	if err != nil {
		return nil, err
	}
	if err := dir.CheckNotJoined(); err != nil {
		return nil, err
	}
	if dir.Holder(statedir.Supervisor) != 0 { // after "sudo orrery up", only the supervisor can read the CA's key
		query := url.Values{"user": {user}, "group": groups}
		return supervisorapi.Call[[]byte](ctx, supervisorapi.AdminClient(dir), http.MethodPost, "/kubeconfig?"+query.Encode(), nil)
	}
	if err := dir.CheckWritable(); err != nil {
		return nil, err
	}
	return dir.PKI().NewKubeconfig(identity.UserInfo{User: user, Groups: groups})
}

func call[T any](ctx context.Context, c Caller, method, path string, body io.Reader) (T, error) {
	client, err := c.client()
	if err != nil {
		var none T
		return none, err
	}
	return supervisorapi.Call[T](ctx, client, method, path, body)
}

// client returns a client with the caller's certificate. It trusts the CA of the cluster in Dir, whichever CA the
// caller's kubeconfig names.
func (c Caller) client() (supervisorapi.Client, error) {
	dir, err := statedir.Open(c.Dir)
	if err != nil {
		return supervisorapi.Client{}, err
	}
	client := supervisorapi.AdminClient(dir)
	if dir.Holder(statedir.Supervisor) == 0 {
		return client, fmt.Errorf(`the cluster in %s is not running: start it with "orrery up"`, dir.Dir)
	}
	if c.User == nil {
		return client, nil
	}
	hasCertificate := c.User.CertFile != "" || len(c.User.CertData) > 0
	if !hasCertificate || c.User.Impersonate.UserName != "" {
		return client, errors.New(`the supervisor accepts only a user's own client certificate: "orrery kubeconfig USER" creates one`)
	}
	client.User.CertFile, client.User.KeyFile = c.User.CertFile, c.User.KeyFile
	client.User.CertData, client.User.KeyData = c.User.CertData, c.User.KeyData
	return client, nil
}
