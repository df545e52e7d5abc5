package access

import "github.com/orrery-k8s/orrery/internal/rights"

func init() {
	pendingControllerRules = append(pendingControllerRules,
		allow("update", "", "replicationcontrollers/status"),
		allow("create update", "apps", "controllerrevisions"),
		allow("update", "apps", "daemonsets/status statefulsets/status"),
		allow("create", "batch", "jobs"),
		allow("update", "batch", "jobs/status"),
		allow("patch", "batch", "cronjobs/status"),
		allow("update", "autoscaling", "horizontalpodautoscalers/status"),
		allow("get update", "*", "*/scale"),
		allow("list", "metrics.k8s.io", "pods"),
		allow("create", rights.Orrery, "records"),
	)
}
