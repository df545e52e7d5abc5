package kinds

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/orrery-k8s/orrery/internal/pods"
)

func validateVolume(c check, volume corev1.Volume, names map[string]bool) {
	if c.at("name").required(volume.Name) {
		follows(c.at("name"), volume.Name, validation.IsDNS1123Label)
		c.at("name").unique(volume.Name, names)
	}
	exactlyOne(c, volume.VolumeSource, "volume type")
	switch {
	case volume.EmptyDir != nil:
		if limit := volume.EmptyDir.SizeLimit; limit != nil && limit.Sign() < 0 {
			c.at("emptyDir", "sizeLimit").forbidden("SizeLimit field must be a valid resource quantity")
		}
	case volume.HostPath != nil:
		validateHostPath(c.at("hostPath"), volume.HostPath)
	case volume.NFS != nil:
		validateNFS(c.at("nfs"), volume.NFS)
	case volume.CSI != nil:
		validateDriver(c.at("csi", "driver"), volume.CSI.Driver)
	case volume.ConfigMap != nil:
		c.at("configMap", "name").required(volume.ConfigMap.Name)
		validateMode(c.at("configMap", "defaultMode"), volume.ConfigMap.DefaultMode)
		validateKeyFiles(c.at("configMap", "items"), volume.ConfigMap.Items)
	case volume.Secret != nil:
		c.at("secret", "secretName").required(volume.Secret.SecretName)
		validateMode(c.at("secret", "defaultMode"), volume.Secret.DefaultMode)
		validateKeyFiles(c.at("secret", "items"), volume.Secret.Items)
	case volume.DownwardAPI != nil:
		validateMode(c.at("downwardAPI", "defaultMode"), volume.DownwardAPI.DefaultMode)
		validateFieldFiles(c.at("downwardAPI"), volume.DownwardAPI.Items)
	case volume.Projected != nil:
		validateMode(c.at("projected", "defaultMode"), volume.Projected.DefaultMode)
		for i, source := range volume.Projected.Sources {
			validateProjection(c.at("projected", "sources").index(i), source)
		}
		validateDistinctFiles(c.at("projected"), volume.Projected.Sources)
	case volume.PersistentVolumeClaim != nil:
		c.at("persistentVolumeClaim", "claimName").required(volume.PersistentVolumeClaim.ClaimName)
	}
}

func validateHostPath(c check, source *corev1.HostPathVolumeSource) {
	if c.at("path").required(source.Path) {
		noBacksteps(c.at("path"), source.Path)
		oneOfIfSet(c.at("type"), source.Type, corev1.HostPathUnset, corev1.HostPathBlockDev, corev1.HostPathCharDev,
			corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate, corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
	}
}

func validateNFS(c check, source *corev1.NFSVolumeSource) {
	c.at("server").required(source.Server)
	c.at("path").required(source.Path)
	c.at("path").invalidIf(!path.IsAbs(source.Path), source.Path, "must be an absolute path")
}

func validateDriver(c check, name string) {
	if c.required(name); len(name) > 63 {
		c.add(field.TooLong(c.path, "", 63))
	}
	follows(c, name, func(name string) []string { return validation.IsDNS1123Subdomain(strings.ToLower(name)) })
}

func validateProjection(c check, source corev1.VolumeProjection) {
	if len(pods.SetFields(source)) > 1 {
		c.forbidden("may not specify more than 1 volume type per source")
	}
	switch {
	case source.Secret != nil:
		c.at("secret", "name").required(source.Secret.Name)
		validateKeyFiles(c.at("secret", "items"), source.Secret.Items)
	case source.ConfigMap != nil:
		c.at("configMap", "name").required(source.ConfigMap.Name)
		validateKeyFiles(c.at("configMap", "items"), source.ConfigMap.Items)
	case source.DownwardAPI != nil:
		validateFieldFiles(c.at("downwardAPI"), source.DownwardAPI.Items)
	case source.ServiceAccountToken != nil:
		validateTokenLifetime(c.at("serviceAccountToken", "expirationSeconds"), *source.ServiceAccountToken.ExpirationSeconds)
		validateFile(c.at("serviceAccountToken"), source.ServiceAccountToken.Path, nil)
	}
}

// validateDistinctFiles refuses two sources for one file, as far as the pod names the files itself.
func validateDistinctFiles(c check, sources []corev1.VolumeProjection) {
	taken := map[string]bool{}
	take := func(source, file string) {
		if taken[file] {
			c.invalid(source, "conflicting duplicate paths")
		}
		taken[file] = true
	}
	for _, source := range sources {
		switch {
		case source.Secret != nil:
			for _, item := range source.Secret.Items {
				take(source.Secret.Name, item.Path)
			}
		case source.ConfigMap != nil:
			for _, item := range source.ConfigMap.Items {
				take(source.ConfigMap.Name, item.Path)
			}
		case source.DownwardAPI != nil:
			for _, item := range source.DownwardAPI.Items {
				take(item.Path, item.Path)
			}
		}
	}
}

func validateKeyFiles(c check, items []corev1.KeyToPath) {
	for i, item := range items {
		c.index(i).at("key").required(item.Key)
		validateFile(c.index(i), item.Path, item.Mode)
	}
}

// validateFieldFiles names no index in its errors, because Kubernetes names none.
func validateFieldFiles(c check, items []corev1.DownwardAPIVolumeFile) {
	for _, item := range items {
		validateFile(c, item.Path, item.Mode)
		switch {
		case item.FieldRef != nil:
			validateFieldRef(c.at("fieldRef"), item.FieldRef, fieldsInFiles)
		case item.ResourceFieldRef != nil:
			c.at("resourceFieldRef", "containerName").required(item.ResourceFieldRef.ContainerName)
			validateResourceRef(c.at("resourceFieldRef"), item.ResourceFieldRef)
		default:
			c.missing("one of fieldRef and resourceFieldRef is required")
		}
	}
}

// validateFile keeps a file within its volume, and off the names that the kubelet uses there, such as ..data.
func validateFile(c check, name string, mode *int32) {
	c.at("path").required(name)
	if staysInside(c.at("path"), name); strings.HasPrefix(name, "..") && !strings.HasPrefix(name, "../") {
		c.at("path").invalid(name, "must not start with '..'")
	}
	validateMode(c.at("mode"), mode)
}

func validateMode(c check, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		c.invalid(*mode, "must be a number between 0 and 0777 (octal), both inclusive")
	}
}

func validateMounts(c check, mounts []corev1.VolumeMount, volumes []corev1.Volume) {
	paths := map[string]bool{}
	for i, mount := range mounts {
		c := c.index(i)
		c.at("name").required(mount.Name)
		if !slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
			c.add(field.NotFound(c.at("name").path, mount.Name))
		}
		if c.at("mountPath").required(mount.MountPath) && paths[mount.MountPath] {
			c.at("mountPath").invalid(mount.MountPath, "must be unique")
		}
		if paths[mount.MountPath] = true; mount.SubPath != "" && mount.SubPathExpr != "" {
			c.at("subPathExpr").invalid(mount.SubPathExpr, "subPathExpr and subPath are mutually exclusive")
		}
	}
	for _, mount := range mounts { // Kubernetes names no index here
		staysInside(c.at("subPath"), mount.SubPath)
		staysInside(c.at("subPathExpr"), mount.SubPathExpr)
	}
}

// staysInside checks a path that is taken from the top of a volume.
func staysInside(c check, relative string) {
	if path.IsAbs(relative) {
		c.invalid(relative, "must be a relative path")
	}
	noBacksteps(c, relative)
}

func noBacksteps(c check, name string) {
	if slices.Contains(strings.Split(name, "/"), "..") {
		c.invalid(name, "must not contain '..'")
	}
}
