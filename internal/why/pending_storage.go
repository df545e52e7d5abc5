package why

func init() {
	explainers["PersistentVolumeClaim"] = (*inquiry).claim
	explainers["PersistentVolume"] = (*inquiry).volume
}
