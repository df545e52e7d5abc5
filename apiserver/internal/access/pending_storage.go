package access

func init() {
	readMetrics := allow(read, "metrics.k8s.io", "nodes pods")
	view, edit, admin = append(view, readMetrics), append(edit, readMetrics), append(admin, readMetrics)

	followStorage := rules{
		allow("list watch", "", "persistentvolumeclaims persistentvolumes"),
		allow("list watch", "storage.k8s.io", "storageclasses"),
	}
	scheduler = append(append(scheduler, followStorage...), allow("update", "", "persistentvolumeclaims persistentvolumes"))
	cloudController = append(append(cloudController, followStorage...), allow("create patch delete", "", "persistentvolumes"))
	pendingControllerRules = append(pendingControllerRules,
		allow("create", "", "persistentvolumeclaims"),
		allow("update", "", "persistentvolumeclaims persistentvolumeclaims/status persistentvolumes persistentvolumes/status"))
}
