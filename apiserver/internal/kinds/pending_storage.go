package kinds

func init() {
	delete(idleKinds, "PersistentVolume")
	delete(idleKinds, "PersistentVolumeClaim")
	delete(idleKinds, "StorageClass")
}
