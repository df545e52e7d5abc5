package why

func init() {
	explainers["ReplicationController"] = (*inquiry).replicationController
	explainers["DaemonSet"] = (*inquiry).daemonSet
	explainers["StatefulSet"] = (*inquiry).statefulSet
	explainers["Job"] = (*inquiry).job
	explainers["CronJob"] = (*inquiry).cronJob
	explainers["HorizontalPodAutoscaler"] = (*inquiry).autoscaler
}
