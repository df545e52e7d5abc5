package kinds

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/orrery-k8s/orrery/apiserver/internal/limits"
)

type revision = appsv1.ControllerRevision

// ControllerRevision is one earlier template of a DaemonSet or a StatefulSet. A Deployment uses its ReplicaSets for that.
var ControllerRevision = &Kind{
	GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("ControllerRevision"),
	Resource:         "controllerrevisions",
	Namespaced:       true,
	Rules: rules[*revision]{
		defaults: func(r *revision) {
			// A patch sorts the keys. That must not count as a change.
			if data := new(map[string]any); json.Unmarshal(r.Data.Raw, data) == nil {
				r.Data.Raw, _ = json.Marshal(data)
			}
		},
		validate: func(c check, r *revision) { notNegative(c.at("revision"), r.Revision) },
		validateCreate: func(c check, r *revision) {
			c.at("data").missingIf(r.Data.Raw == nil, "data is mandatory")
			c.at("data").missingIf(r.Data.Raw != nil && !strings.HasPrefix(string(r.Data.Raw), "{"), "data must be a valid JSON object")
			if spoilt := limits.Defuse(r.Data.Raw); spoilt != nil { // its controller is going to read it as a template
				var saved struct {
					Spec appsv1.DaemonSetSpec `json:"spec"`
				}
				c.at("data").forbiddenIf(json.Unmarshal(spoilt, &saved) != nil, limits.ErrMonster.Error())
			}
		},
		validateUpdate: func(c check, r, old *revision) { c.at("data").immutable(r.Data, old.Data) },
		columns: []column[*revision]{
			name[*revision](),
			text("Controller", func(r *revision) string {
				owner := metav1.GetControllerOf(r)
				if owner == nil {
					return orNone("")
				}
				return strings.ToLower(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind().String()) + "/" + owner.Name
			}),
			number("Revision", func(r *revision) int64 { return r.Revision }),
			age[*revision](),
		},
	},
}
