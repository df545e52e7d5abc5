package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	helpers "k8s.io/component-helpers/storage/volume"

	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/volumes"
)

// disks are folders of the host's: a local one within its node's root, and a network disk in a folder that all nodes mount.
//
// Anybody who may write a PersistentVolume can put any path into it. So each disk that is made gets a receipt, out of
// every pod's reach, and nothing is erased without one.
type disks struct{ dir, nodesDir string }

func sourceOf(provisioner, name string) corev1.PersistentVolumeSource {
	if provisioner == volumes.LocalDisk {
		return corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: path.Join(volumes.LocalDir, name)}}
	}
	return corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: volumes.NetworkDisk, VolumeHandle: name}}
}

func (d disks) receipt(volume *corev1.PersistentVolume) string {
	return filepath.Join(d.dir, "receipts", volume.Name)
}

// place returns the folder that a volume's disk is in, and the way from there. That way is taken through an os.Root,
// since a pod may have left a link on it.
func (d disks) place(volume *corev1.PersistentVolume) (root, name string) {
	if volume.Spec.Local == nil {
		return filepath.Join(d.dir, folder.NetworkDisks), volume.Name
	}
	return filepath.Join(d.nodesDir, volumes.Home(volume)), path.Join(".", volumes.LocalDir, volume.Name)
}

func (d disks) make(volume *corev1.PersistentVolume) error {
	dir, name := d.place(volume)
	receipts, network := filepath.Dir(d.receipt(volume)), filepath.Join(d.dir, folder.NetworkDisks)
	if err := cmp.Or(os.MkdirAll(receipts, 0o700), os.MkdirAll(network, 0o755)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("%s has no disk in this cluster's folder", volumes.Home(volume))
	}
	defer root.Close()
	return cmp.Or(root.MkdirAll(name, 0o755), root.Chmod(name, 0o777), os.WriteFile(d.receipt(volume), d.home(volume), 0o600))
}

// home is what a receipt says.
func (disks) home(volume *corev1.PersistentVolume) []byte {
	if volume.Spec.Local == nil {
		return []byte("network\n")
	}
	return []byte(volumes.Home(volume) + "\n")
}

// made reports whether a volume stands for the very disk that was made under its name.
func (d disks) made(volume *corev1.PersistentVolume) bool {
	receipt, err := os.ReadFile(d.receipt(volume))
	source := sourceOf(volume.Annotations[helpers.AnnDynamicallyProvisioned], volume.Name)
	return err == nil && string(receipt) == string(d.home(volume)) &&
		equality.Semantic.DeepEqual(source, volume.Spec.PersistentVolumeSource)
}

// erase deletes a disk that was made. One that went with its node is no error.
func (d disks) erase(volume *corev1.PersistentVolume) error {
	dir, name := d.place(volume)
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		err = root.RemoveAll(name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Remove(d.receipt(volume))
}
