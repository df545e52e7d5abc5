package kinds

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// A container gets at a volume in one of two ways: as a folder, or as a raw block device.

func validateMounts(c check, container *corev1.Container, volumes map[string]corev1.Volume) {
	paths, deviceNames, devicePaths := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, device := range container.VolumeDevices {
		deviceNames[device.Name], devicePaths[device.DevicePath] = true, true
	}
	each(c, container.VolumeMounts, func(at check, mount corev1.VolumeMount) {
		at.at("name").required(mount.Name)
		if _, found := volumes[mount.Name]; !found {
			at.add(field.NotFound(at.at("name").path, mount.Name))
		}
		at.at("mountPath").required(mount.MountPath)
		at.at("mountPath").invalidIf(paths[mount.MountPath], mount.MountPath, "must be unique")
		paths[mount.MountPath] = true
		at.at("name").invalidIf(deviceNames[mount.Name], mount.Name, "must not already exist in volumeDevices")
		at.at("mountPath").invalidIf(devicePaths[mount.MountPath], mount.MountPath, "must not already exist as a path in volumeDevices")
		at.at("subPathExpr").invalidIf(mount.SubPath != "" && mount.SubPathExpr != "", mount.SubPathExpr,
			"subPathExpr and subPath are mutually exclusive")
		validateMountOptions(c, mount, ptr.Deref(container.SecurityContext, corev1.SecurityContext{}))
	})
}

// validateMountOptions names no index in its errors, because Kubernetes names none.
func validateMountOptions(c check, mount corev1.VolumeMount, security corev1.SecurityContext) {
	staysInside(c.at("subPath"), mount.SubPath)
	staysInside(c.at("subPathExpr"), mount.SubPathExpr)
	propagation := ptr.Deref(mount.MountPropagation, corev1.MountPropagationNone)
	oneOf(c.at("mountPropagation"), propagation,
		corev1.MountPropagationBidirectional, corev1.MountPropagationHostToContainer, corev1.MountPropagationNone)
	c.at("mountPropagation").forbiddenIf(propagation == corev1.MountPropagationBidirectional && !ptr.Deref(security.Privileged, false),
		"Bidirectional mount propagation is available only to privileged containers")
	switch c, mode := c.at("recursiveReadOnly"), ptr.Deref(mount.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled); mode {
	case corev1.RecursiveReadOnlyEnabled, corev1.RecursiveReadOnlyIfPossible:
		c.forbiddenIf(!mount.ReadOnly, "may only be specified when readOnly is true")
		c.forbiddenIf(propagation != corev1.MountPropagationNone, "may only be specified when mountPropagation is None or not specified")
	default:
		oneOf(c, mode, corev1.RecursiveReadOnlyDisabled, corev1.RecursiveReadOnlyEnabled, corev1.RecursiveReadOnlyIfPossible)
	}
}

func validateDevices(c check, container *corev1.Container, volumes map[string]corev1.Volume) {
	names, paths, mountNames, mountPaths := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, mount := range container.VolumeMounts {
		mountNames[mount.Name], mountPaths[mount.MountPath] = true, true
	}
	for i, device := range container.VolumeDevices {
		name, path := c.index(i).at("name"), c.index(i).at("devicePath")
		name.required(device.Name)
		if volume, found := volumes[device.Name]; !found {
			c.add(field.NotFound(name.path, device.Name))
		} else if volume.PersistentVolumeClaim == nil && volume.Ephemeral == nil {
			name.invalid(device.Name, "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode")
		}
		path.required(device.DevicePath)
		path.invalidIf(slices.Contains(strings.Split(device.DevicePath, "/"), ".."), device.DevicePath, "can not contain backsteps ('..')")
		name.invalidIf(names[device.Name], device.Name, "must be unique")
		path.invalidIf(paths[device.DevicePath], device.DevicePath, "must be unique")
		names[device.Name], paths[device.DevicePath] = true, true
		name.invalidIf(mountNames[device.Name], device.Name, "must not already exist in volumeMounts")
		path.invalidIf(mountPaths[device.DevicePath], device.DevicePath, "must not already exist as a path in volumeMounts")
	}
}
