package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateContainer(c check, container *corev1.Container, names, volumes map[string]bool) {
	if c.at("name").required(container.Name) {
		follows(c.at("name"), container.Name, validation.IsDNS1123Label)
		c.at("name").unique(container.Name, names)
	}
	c.at("image").required(container.Image)
	oneOf(c.at("imagePullPolicy"), container.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	oneOf(c.at("terminationMessagePolicy"), container.TerminationMessagePolicy,
		corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	validatePorts(c.at("ports"), container.Ports)
	for i, env := range container.Env {
		validateEnv(c.at("env").index(i), env)
	}
	validateMounts(c.at("volumeMounts"), container.VolumeMounts, volumes)
	validateResources(c.at("resources"), container.Resources)
	validateProbe(c.at("livenessProbe"), container.LivenessProbe, true)
	validateProbe(c.at("readinessProbe"), container.ReadinessProbe, false)
	validateProbe(c.at("startupProbe"), container.StartupProbe, true)
}

func validatePorts(c check, ports []corev1.ContainerPort) {
	names := map[string]bool{}
	for i, port := range ports {
		c := c.index(i)
		if port.Name != "" {
			follows(c.at("name"), port.Name, validation.IsValidPortName)
			c.at("name").unique(port.Name, names)
		}
		if port.ContainerPort == 0 {
			c.at("containerPort").missing("")
		}
		followsIfSet(c.at("containerPort"), int(port.ContainerPort), validation.IsValidPortNum)
		followsIfSet(c.at("hostPort"), int(port.HostPort), validation.IsValidPortNum)
		oneOf(c.at("protocol"), port.Protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
	}
}

func validateEnv(c check, env corev1.EnvVar) {
	if c.at("name").required(env.Name) {
		follows(c.at("name"), env.Name, validation.IsRelaxedEnvVarName)
	}
	if env.ValueFrom != nil && env.Value != "" {
		c.at("valueFrom").invalid("", "may not be specified when `value` is not empty")
	}
}

func validateMounts(c check, mounts []corev1.VolumeMount, volumes map[string]bool) {
	paths := map[string]bool{}
	for i, mount := range mounts {
		c := c.index(i)
		c.at("name").required(mount.Name)
		if !volumes[mount.Name] {
			c.add(field.NotFound(c.at("name").path, mount.Name))
		}
		if c.at("mountPath").required(mount.MountPath) && paths[mount.MountPath] {
			c.at("mountPath").invalid(mount.MountPath, "must be unique")
		}
		paths[mount.MountPath] = true
	}
	for _, mount := range mounts {
		staysInside(c.at("subPath"), mount.SubPath) // Kubernetes names no index here
	}
}

func validateResources(c check, resources corev1.ResourceRequirements) {
	validateAmounts(c.at("limits"), resources.Limits)
	validateAmounts(c.at("requests"), resources.Requests)
	for _, name := range slices.Sorted(maps.Keys(resources.Requests)) {
		request := resources.Requests[name]
		extended := strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
		switch limit, limited := resources.Limits[name]; {
		case extended && !limited:
			c.at("limits").missing("Limit must be set for non overcommitable resources")
		case extended && !request.Equal(limit):
			c.at("requests").invalid(request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, &limit))
		case limited && request.Cmp(limit) > 0:
			c.at("requests").invalid(request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		}
	}
}

func validateAmounts(c check, list corev1.ResourceList) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		c := c.key(string(name))
		follows(c, string(name), validation.IsQualifiedName)
		standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
			strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
		if !standard && !strings.Contains(string(name), "/") {
			c.invalid(name, "must be a standard resource type or fully qualified")
			c.invalid(name, "must be a standard resource for containers")
		}
		validateQuantity(c, list[name])
	}
}

func validateQuantity(c check, amount resource.Quantity) {
	if amount.Sign() < 0 {
		c.invalid(amount.String(), "must be greater than or equal to 0")
	}
}

// validateProbe checks a probe. One that can kill its container knows no "nearly well", so it succeeds at once.
func validateProbe(c check, probe *corev1.Probe, kills bool) {
	if probe == nil {
		return
	}
	exactlyOne(c, probe.ProbeHandler, "handler type")
	switch {
	case probe.Exec != nil && len(probe.Exec.Command) == 0:
		c.at("exec", "command").missing("")
	case probe.HTTPGet != nil:
		validatePortRef(c.at("httpGet", "port"), probe.HTTPGet.Port)
		oneOf(c.at("httpGet", "scheme"), probe.HTTPGet.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	case probe.TCPSocket != nil:
		validatePortRef(c.at("tcpSocket", "port"), probe.TCPSocket.Port)
	}
	notNegative(c.at("initialDelaySeconds"), probe.InitialDelaySeconds)
	notNegative(c.at("timeoutSeconds"), probe.TimeoutSeconds)
	notNegative(c.at("periodSeconds"), probe.PeriodSeconds)
	notNegative(c.at("successThreshold"), probe.SuccessThreshold)
	notNegative(c.at("failureThreshold"), probe.FailureThreshold)
	if kills && probe.SuccessThreshold != 1 {
		c.at("successThreshold").invalid(probe.SuccessThreshold, "must be 1")
	}
}

func validatePortRef(c check, port intstr.IntOrString) {
	if port.Type == intstr.String {
		follows(c, port.StrVal, validation.IsValidPortName)
	} else {
		follows(c, port.IntValue(), validation.IsValidPortNum)
	}
}
