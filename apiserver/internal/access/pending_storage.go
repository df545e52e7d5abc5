package access

import (
	"slices"

	"github.com/orrery-k8s/orrery/internal/pki"
	"github.com/orrery-k8s/orrery/internal/rights"
)

func init() {
	readMetrics := allow(read, "metrics.k8s.io", "nodes pods")
	view, edit, admin = append(view, readMetrics), append(edit, readMetrics), append(admin, readMetrics)

	followStorage := rules{
		allow("list watch", "", "persistentvolumeclaims persistentvolumes"),
		allow("list watch", "storage.k8s.io", "storageclasses"),
	}
	scheduler = append(append(scheduler, followStorage...), allow("update", "", "persistentvolumeclaims persistentvolumes"))
	cloudController = append(append(cloudController, followStorage...), allow("create patch delete", "", "persistentvolumes"))
	autoscaler := slices.Concat(followStorage, rules{
		allow("list watch", "", "namespaces nodes pods"),
		allow("list watch", "policy", "poddisruptionbudgets"),
		allow("update", "", "nodes"),
		allow("create", "", "pods/eviction"),
		recordEvents,
		followGate,
		allow("create", rights.Orrery, "gate/ask nodes/add nodes/remove records"),
	})
	pendingRoles = append(pendingRoles, DefaultRole{"", pki.ClusterAutoscaler, autoscaler, user(pki.ClusterAutoscaler)})
	pendingControllerRules = append(pendingControllerRules,
		allow("create", "", "persistentvolumeclaims"),
		allow("update", "", "persistentvolumeclaims persistentvolumeclaims/status persistentvolumes persistentvolumes/status"))
}
