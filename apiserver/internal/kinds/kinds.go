// Package kinds is the table of everything that the API server serves.
//
// The handlers know no kind. All that sets a Pod apart from a ConfigMap stands in its entry here: names, defaults,
// validation, columns and subresources. Discovery and OpenAPI are made from the same table. To add a kind, write a
// file like lease.go and add one line to All.
//
// Kubernetes spreads this over pkg/apis (defaults, validation), pkg/registry (strategies) and pkg/printers. Left out:
// internal versions. A kind is stored in one version, and another is an alias of it.
package kinds

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// All is the kinds that are built in.
var All = Table{
	ConfigMap,
	Endpoints,
	Event,
	LimitRange,
	Namespace,
	Node,
	PersistentVolume,
	PersistentVolumeClaim,
	Pod,
	PodTemplate,
	ReplicationController,
	ResourceQuota,
	Secret,
	Service,
	ServiceAccount,
	ControllerRevision,
	DaemonSet,
	Deployment,
	ReplicaSet,
	StatefulSet,
	HorizontalPodAutoscaler,
	HorizontalPodAutoscalerV1,
	CronJob,
	Job,
	Lease,
	EndpointSlice,
	Ingress,
	IngressClass,
	NetworkPolicy,
	PodDisruptionBudget,
	PriorityClass,
	StorageClass,
	GroupedEvent,
	ClusterRole,
	ClusterRoleBinding,
	Role,
	RoleBinding,
	CustomResourceDefinition,
	MutatingWebhookConfiguration,
	ValidatingWebhookConfiguration,
	SelfSubjectReview,
	TokenReview,
	LocalSubjectAccessReview,
	SelfSubjectAccessReview,
	SelfSubjectRulesReview,
	SubjectAccessReview,
}

// An Object is a value of any kind.
type Object interface {
	metav1.Object
	runtime.Object
}

// A Kind is one entry of the table.
type Kind struct {
	schema.GroupVersionKind
	Resource   string // the plural in URLs
	ShortNames []string
	Categories []string // "all" puts it into "kubectl get all"
	Namespaced bool

	Subresources []*Subresource

	validName       validation.ValidateNameFunc    // a DNS subdomain, if nil
	countsSpecs     bool                           // whether metadata.generation counts the changes of its spec
	countsToo       func(Object) map[string]string // and those of its labels or its annotations, if set
	anyFinalizer    bool                           // whether its finalizers may go without a domain
	CreatedByUpdate bool                           // whether a PUT may create it
	NeedsVersion    bool                           // whether a PUT must name the resourceVersion that it replaces
	ReturnsDeleted  bool                           // whether a DELETE answers with the object, and not with a Status
	NoBulkDelete    bool                           // whether a DELETE of the whole collection is refused
	Orphans         bool                           // whether its dependents stay, unless a DELETE says otherwise
	Answered        bool                           // whether it is a question, which is posted and never stored

	Custom      *Custom // set if a definition has added it
	Deprecation string  // what to warn its clients of

	alias *alias
	Rules
}

// GroupResource names the kind as errors do: "deployments.apps".
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}

// Prefix is how the kind's URLs begin.
func (k *Kind) Prefix() string {
	if k.Group == "" {
		return "/api/" + k.Version
	}
	return "/apis/" + k.Group + "/" + k.Version
}

// Singular is the name that kubectl accepts beside the plural.
func (k *Kind) Singular() string {
	if k.Custom != nil {
		return k.Custom.Definition.Status.AcceptedNames.Singular
	}
	return strings.ToLower(k.Kind)
}

// ListKind is the kind of a list of its objects.
func (k *Kind) ListKind() string {
	if k.Custom != nil {
		return k.Custom.Definition.Status.AcceptedNames.ListKind
	}
	return k.Kind + "List"
}

// Verbs returns what can be done with the kind.
func (k *Kind) Verbs() []string {
	if k.Answered {
		return []string{"create"}
	}
	if k.IsMeasured() {
		return []string{"get", "list"}
	}
	if k.NoBulkDelete {
		return []string{"create", "delete", "get", "list", "patch", "update", "watch"}
	}
	return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
}

// Folder is the RESOURCE in the keys of its objects. That of a custom kind has the group too, as in "widgets.example.com".
func (k *Kind) Folder() string {
	if k.Custom != nil {
		return k.Custom.Definition.Name
	}
	return k.Resource
}

// Key returns where an object is stored: /registry/RESOURCE/NAMESPACE/NAME.
func (k *Kind) Key(namespace, name string) string {
	if namespace != "" {
		name = namespace + "/" + name
	}
	return "/registry/" + k.Folder() + "/" + name
}

// Copy returns a deep copy. Stored objects are shared by every reader, so whoever changes one copies it first.
func Copy(obj Object) Object { return obj.DeepCopyObject().(Object) }
