package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orrery-k8s/orrery/internal/pods"
)

func validateContainer(c check, container *corev1.Container, spec *corev1.PodSpec, names map[string]bool) {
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
	for i, source := range container.EnvFrom {
		validateEnvFrom(c.at("envFrom"), i, source)
	}
	validateMounts(c.at("volumeMounts"), container.VolumeMounts, spec.Volumes)
	validateResources(c.at("resources"), container.Resources)
	validateProbe(c.at("livenessProbe"), container.LivenessProbe, true)
	validateProbe(c.at("readinessProbe"), container.ReadinessProbe, false)
	validateProbe(c.at("startupProbe"), container.StartupProbe, true)
	if hooks := container.Lifecycle; hooks != nil {
		validateHook(c.at("lifecycle", "postStart"), hooks.PostStart, *spec.TerminationGracePeriodSeconds)
		validateHook(c.at("lifecycle", "preStop"), hooks.PreStop, *spec.TerminationGracePeriodSeconds)
	}
	if policy := container.RestartPolicy; policy != nil {
		oneOf(c.at("restartPolicy"), *policy,
			corev1.ContainerRestartPolicyAlways, corev1.ContainerRestartPolicyNever, corev1.ContainerRestartPolicyOnFailure)
	}
	validateContainerSecurity(c, container)
}

// validateInitContainer refuses what makes sense only for a container that keeps running.
func validateInitContainer(c check, container *corev1.Container) {
	for _, name := range pods.SetFields(*container) {
		if !pods.Sidecar(container) && (name == "lifecycle" || strings.HasSuffix(name, "Probe")) {
			c.at(name).forbidden("may not be set for init containers without restartPolicy=Always")
		}
	}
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
		validateContainerResource(c.key(string(name)), name)
		validateQuantity(c.key(string(name)), list[name])
	}
}

func validateContainerResource(c check, name corev1.ResourceName) {
	follows(c, string(name), validation.IsQualifiedName)
	standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
	if !standard && !strings.Contains(string(name), "/") {
		c.invalid(name, "must be a standard resource type or fully qualified")
		c.invalid(name, "must be a standard resource for containers")
	}
}

func validateQuantity(c check, amount resource.Quantity) {
	if amount.Sign() < 0 {
		c.invalid(amount.String(), "must be greater than or equal to 0")
	}
}
