package access

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orrery-k8s/orrery/internal/pki"
	"github.com/orrery-k8s/orrery/internal/rights"
)

// A DefaultRole is a role that every cluster has. If it has holders, it comes with a binding of the same name.
type DefaultRole struct {
	Namespace, Name string // a ClusterRole has no namespace
	Rules           []rbacv1.PolicyRule
	Holders         []rbacv1.Subject
}

// DefaultRoles returns them all.
func DefaultRoles() []DefaultRole {
	everyone := groups(pki.Authenticated, pki.Unauthenticated)
	clusterInfo := allow("get", "", "configmaps")
	clusterInfo.ResourceNames = []string{"cluster-info"}
	return []DefaultRole{
		{"", "cluster-admin", Everything, groups(pki.Masters)},
		{"", "admin", admin, nil},
		{"", "edit", edit, nil},
		{"", "view", view, nil},

		{"", "system:public-info-viewer", rules{allowPaths("get", publicPaths)}, everyone},
		{"kube-public", "system:cluster-info-viewer", rules{clusterInfo}, everyone},
		{"", "system:discovery", rules{allowPaths("get", discoveryPaths)}, groups(pki.Authenticated)},
		{"", "system:basic-user", basicUser, groups(pki.Authenticated)},
		{"", "system:monitoring", rules{allowPaths("get", "/healthz /livez /metrics /readyz")}, groups("system:monitoring")},
		{"", "system:auth-delegator", authDelegator, nil},

		{"", pki.Scheduler, scheduler, user(pki.Scheduler)},
		{"", pki.ControllerManager, controllerManager, user(pki.ControllerManager)},
		{"", "system:node-proxier", proxy, user(pki.Proxy)},
		{"", pki.DNS, dns, user(pki.DNS)},
		{"", pki.CloudController, cloudController, user(pki.CloudController)},
		{"", pki.ClusterAutoscaler, clusterAutoscaler, user(pki.ClusterAutoscaler)},

		{"", "orrery:observer", observer, nil},
		{"", "orrery:stepper", stepper, nil},
		{"", "orrery:supervisor", supervisor, nil},
	}
}

const (
	read           = "get list watch"
	write          = "create delete deletecollection patch update"
	publicPaths    = "/healthz /livez /readyz /version /version/"
	discoveryPaths = "/api /api/* /apis /apis/* /openapi /openapi/* " + publicPaths
)

// Everything is what an administrator may do.
var Everything = rules{allow("*", "*", "*"), allowPaths("*", "*")}

// view leaves out Secrets, since they hold others' credentials, and roles.
var view = rules{
	allow(read, "", "configmaps endpoints events limitranges namespaces namespaces/status persistentvolumeclaims "+
		"persistentvolumeclaims/status pods pods/log pods/status replicationcontrollers replicationcontrollers/scale "+
		"replicationcontrollers/status resourcequotas resourcequotas/status serviceaccounts services services/status"),
	allow(read, "apps", "controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status "+
		"replicasets replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status"),
	allow(read, "autoscaling", "horizontalpodautoscalers horizontalpodautoscalers/status"),
	allow(read, "batch", "cronjobs cronjobs/status jobs jobs/status"),
	allow(read, "discovery.k8s.io", "endpointslices"),
	allow(read, "metrics.k8s.io", "nodes pods"),
	allow(read, "networking.k8s.io", "ingresses ingresses/status networkpolicies"),
	allow(read, "policy", "poddisruptionbudgets poddisruptionbudgets/status"),
}

// edit has Secrets and ServiceAccounts, because whoever can create a pod can mount any of them anyway.
var edit = slices.Concat(view, rules{
	allow(read, "", "pods/attach pods/exec pods/portforward secrets"),
	allow(write, "", "configmaps events persistentvolumeclaims pods pods/attach pods/exec pods/portforward "+
		"replicationcontrollers replicationcontrollers/scale secrets serviceaccounts services"),
	allow("create", "", "pods/eviction serviceaccounts/token"),
	allow("impersonate", "", "serviceaccounts"),
	allow(write, "apps", "daemonsets deployments deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale"),
	allow(write, "autoscaling", "horizontalpodautoscalers"),
	allow(write, "batch", "cronjobs jobs"),
	allow(read+" "+write, "coordination.k8s.io", "leases"),
	allow(write, "networking.k8s.io", "ingresses networkpolicies"),
	allow(write, "policy", "poddisruptionbudgets"),
})

// admin can share a namespace with others, but cannot change its quota.
var admin = slices.Concat(edit, rules{
	allow("create", "authorization.k8s.io", "localsubjectaccessreviews"),
	allow(read+" "+write, rbacv1.GroupName, "rolebindings roles"),
})

var basicUser = rules{
	allow("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews"),
	allow("create", "authentication.k8s.io", "selfsubjectreviews"),
}

// authDelegator is for a server that lets the API server judge its own clients.
var authDelegator = rules{
	allow("create", "authentication.k8s.io", "tokenreviews"),
	allow("create", "authorization.k8s.io", "subjectaccessreviews"),
}

// observer sees no more objects than it could get anyway.
var observer = rules{allow("get watch", rights.Orrery, "gate"), allow("get", rights.Orrery, "history records refusals")}

var stepper = slices.Concat(observer, rules{
	allow("create", rights.Orrery, "gate/pause gate/resume gate/step"),
	allow("create delete", rights.Orrery, "breakpoints"),
})

// supervisor can break the cluster, but not break into it: a shell in a node, "nodes/exec", is left out.
var supervisor = rules{
	allow("create", rights.Orrery, "components/start components/stop"),
	allow("create", rights.Orrery, "nodes/add nodes/heal nodes/partition nodes/remove nodes/start nodes/stop"),
}

type rules = []rbacv1.PolicyRule

func allow(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources)}
}

func allowPaths(verbs, paths string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), NonResourceURLs: strings.Fields(paths)}
}

func user(name string) []rbacv1.Subject {
	return []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: name}}
}

func groups(names ...string) (subjects []rbacv1.Subject) {
	for _, name := range names {
		subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: name})
	}
	return subjects
}
