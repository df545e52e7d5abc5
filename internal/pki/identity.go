package pki

import (
	"crypto/x509"
	"slices"
	"strings"
)

// An Identity is a user and its groups. Rights depend on nothing else: the rest only tells one credential from another.
type Identity struct {
	User   string
	Groups []string

	UID   string
	Extra map[string][]string
}

// The names that Kubernetes gives to administrators and to its components.
const (
	Masters           = "system:masters"
	Nodes             = "system:nodes"
	NodePrefix        = "system:node:"
	Scheduler         = "system:kube-scheduler"
	ControllerManager = "system:kube-controller-manager"
	Proxy             = "system:kube-proxy"
	DNS               = "system:kube-dns"
	CloudController   = "system:cloud-controller-manager"
	ClusterAutoscaler = "system:cluster-autoscaler"
	KubeletClient     = "kube-apiserver-kubelet-client" // the API server, when it calls a kubelet
)

// Everyone is in one of these two groups.
const (
	Authenticated   = "system:authenticated"
	Unauthenticated = "system:unauthenticated"
)

const accountPrefix = "system:serviceaccount:"

var (
	// Admin is the user in a cluster's kubeconfig.
	Admin = Identity{User: "admin", Groups: []string{Masters}}
	// Anonymous is whoever shows no credentials.
	Anonymous = Identity{User: "system:anonymous", Groups: []string{Unauthenticated}}
)

// Node returns the identity of a node's kubelet.
func Node(name string) Identity { return Identity{User: NodePrefix + name, Groups: []string{Nodes}} }

// NodeProxy returns the identity of a node's proxy. All proxies are one user, but each has a certificate of its own, which
// is revoked when its node is removed.
func NodeProxy(node string) Identity { return Identity{User: Proxy, UID: node} }

// ServiceAccount returns who a ServiceAccount's tokens stand for.
func ServiceAccount(namespace, name string) Identity {
	return Identity{
		User:   accountPrefix + namespace + ":" + name,
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, Authenticated},
	}
}

// IdentityOf returns who a verified certificate stands for.
func IdentityOf(cert *x509.Certificate) Identity {
	return Identity{User: cert.Subject.CommonName, Groups: cert.Subject.Organization}.joining(Authenticated)
}

// As returns who "--as" and "--as-group" stand for. Only a ServiceAccount's groups follow from its name: a person's
// are written in their certificate, and nowhere else.
func As(user string, groups []string) Identity {
	who := Identity{User: user, Groups: groups}
	switch namespace, name, isAccount := who.Account(); {
	case isAccount && len(groups) == 0:
		return ServiceAccount(namespace, name)
	case user == Anonymous.User || who.In(Unauthenticated):
		return who.joining(Unauthenticated)
	}
	return who.joining(Authenticated)
}

func (who Identity) joining(group string) Identity {
	if !who.In(group) {
		who.Groups = append(slices.Clip(who.Groups), group)
	}
	return who
}

// In reports whether the user is in a group.
func (who Identity) In(group string) bool { return slices.Contains(who.Groups, group) }

// Kubelet returns the node whose kubelet this is, if it is one. That takes both the name and the group.
func (who Identity) Kubelet() (node string, ok bool) {
	node, ok = strings.CutPrefix(who.User, NodePrefix)
	return node, ok && node != "" && who.In(Nodes)
}

// Account returns the ServiceAccount that this is, if it is one.
func (who Identity) Account() (namespace, name string, ok bool) {
	rest, ok := strings.CutPrefix(who.User, accountPrefix)
	namespace, name, _ = strings.Cut(rest, ":")
	return namespace, name, ok && namespace != "" && name != "" && !strings.Contains(name, ":")
}
