package access

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/orrery-k8s/orrery/internal/leader"
	"github.com/orrery-k8s/orrery/internal/rights"
)

// What each component may do is also a short list of all that it does. A kubelet's rights are in node.go.

// Every component does these two things.
var (
	recordEvents = allow("create patch", "", "events")
	followGate   = allow("watch", rights.Orrery, "gate")
)

// Among several control planes, a component competes for a Lease.
func lead(component string) rules {
	own := allow("get update", coordinationv1.GroupName, "leases")
	own.ResourceNames = []string{leader.LeaseOf(component)}
	return rules{allow("create", coordinationv1.GroupName, "leases"), own}
}

// Whoever has to do with volumes does these.
var followStorage = rules{
	allow("list watch", "", "persistentvolumeclaims persistentvolumes"),
	allow("list watch", "storage.k8s.io", "storageclasses"),
}

var scheduler = slices.Concat(rules{
	allow("list watch", "", "namespaces nodes pods"),
	allow("create", "", "pods/binding"),
	allow("update", "", "persistentvolumeclaims persistentvolumes pods/status"),
	recordEvents,
	followGate,
	allow("create", rights.Orrery, "records"),
}, followStorage, lead("scheduler"))

var clusterAutoscaler = slices.Concat(followStorage, rules{
	allow("list watch", "", "namespaces nodes pods"),
	allow("list watch", "policy", "poddisruptionbudgets"),
	allow("update", "", "nodes"),
	allow("create", "", "pods/eviction"),
	recordEvents,
	followGate,
	allow("create", rights.Orrery, "gate/ask nodes/add nodes/remove records"),
})

// Whoever sends traffic to a Service does these.
var followServices = rules{allow("list watch", "", "services"), allow("list watch", "discovery.k8s.io", "endpointslices"), followGate}

var proxy = slices.Concat(followServices, rules{
	allow("list watch", "", "namespaces pods"),
	allow("list watch", "networking.k8s.io", "networkpolicies"),
	allow("create", rights.Orrery, "gate/ask records"),
})

var dns = slices.Concat(followServices, rules{allow("list watch", "", "namespaces")})

var cloudController = slices.Concat(followServices, followStorage, rules{
	allow("list watch", "", "nodes"),
	allow("list watch", "networking.k8s.io", "ingressclasses ingresses"),
	allow("update", "", "nodes/status services/status"),
	allow("update", "networking.k8s.io", "ingresses/status"),
	allow("create patch delete", "", "persistentvolumes"),
	recordEvents,
})

// controllerManager is what all the controllers do together.
var controllerManager = slices.Concat(rules{
	allow("create", "", "configmaps endpoints persistentvolumeclaims pods serviceaccounts"),
	allow("update", "", "configmaps endpoints namespaces/finalize namespaces/status nodes nodes/status persistentvolumeclaims "+
		"persistentvolumeclaims/status persistentvolumes persistentvolumes/status pods/status replicationcontrollers/status "+
		"resourcequotas/status"),
	allow("create update", "discovery.k8s.io", "endpointslices"),
	allow("create update", "apps", "controllerrevisions replicasets"),
	allow("update", "apps", "daemonsets/status deployments/status replicasets/status statefulsets/status"),
	allow("update", "autoscaling", "horizontalpodautoscalers/status"),
	allow("create", "batch", "jobs"),
	allow("update", "batch", "jobs/status"),
	allow("update", "policy", "poddisruptionbudgets/status"),
	recordEvents,
	allow("create", rights.Orrery, "records"),

	// The garbage collector, the namespace controller and the autoscaler deal with kinds that have yet to be defined.
	allow(read+" patch delete deletecollection", "*", "*"),
	allow("update", "*", "*/scale"),
}, lead("controller-manager"))
