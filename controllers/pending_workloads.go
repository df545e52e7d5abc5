package controllers

import (
	"github.com/orrery-k8s/orrery/controllers/internal/cronjob"
	"github.com/orrery-k8s/orrery/controllers/internal/daemonset"
	"github.com/orrery-k8s/orrery/controllers/internal/job"
	"github.com/orrery-k8s/orrery/controllers/internal/jobttl"
	"github.com/orrery-k8s/orrery/controllers/internal/podautoscaler"
	"github.com/orrery-k8s/orrery/controllers/internal/statefulset"
)

func init() {
	pending = append(pending, daemonset.Add, statefulset.Add, job.Add, jobttl.Add, cronjob.Add, podautoscaler.Add)
}
