package cluster

import (
	"github.com/orrery-k8s/orrery/internal/datadir"
	"github.com/orrery-k8s/orrery/internal/folder"
)

// ensureDiskSpace fails if a stopped cluster cannot start because its disk is full.
func ensureDiskSpace(f *folder.Folder) error {
	if err := datadir.CheckDisk(f.Dir); err != nil {
		return err
	}
	return datadir.CheckDisk(f.Path(folder.EtcdDir))
}

// checkDisk is the part of Doctor that is about a cluster's disk.
func checkDisk(status Status) []Check {
	if err := datadir.CheckDisk(status.Dir); err != nil {
		return []Check{{Name: "disk", Found: "nothing can be written", Cure: err.Error()}}
	}
	return nil
}
