package kinds

func init() {
	for _, kind := range []string{"CronJob", "DaemonSet", "HorizontalPodAutoscaler", "Job", "ReplicationController", "StatefulSet"} {
		delete(idleKinds, kind)
	}
}
