package kinds

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// validateProbe checks a probe. One that can kill its container knows no "nearly well", so it succeeds at once.
func validateProbe(c check, probe *corev1.Probe, kills bool) {
	if probe == nil {
		return
	}
	validateAction(c, probe.Exec, probe.HTTPGet, probe.TCPSocket)
	if exactlyOne(c, probe.ProbeHandler, "handler type") == "grpc" {
		follows(c.at("grpc", "port"), int(probe.GRPC.Port), validation.IsValidPortNum)
	}
	counts := *probe
	counts.TerminationGracePeriodSeconds = nil
	noNegativeCounts(c, counts)
	if kills && probe.SuccessThreshold != 1 {
		c.at("successThreshold").invalid(probe.SuccessThreshold, "must be 1")
	}
	if grace := probe.TerminationGracePeriodSeconds; grace != nil && *grace <= 0 {
		c.at("terminationGracePeriodSeconds").invalid(*grace, "must be greater than 0")
	}
	if grace := probe.TerminationGracePeriodSeconds; grace != nil && !kills {
		c.at("terminationGracePeriodSeconds").invalid(*grace, "must not be set for readinessProbes")
	}
}

func validateHook(c check, hook *corev1.LifecycleHandler, graceSeconds int64) {
	if hook == nil {
		return
	}
	handler := exactlyOne(c, *hook, "handler type")
	validateAction(c, hook.Exec, hook.HTTPGet, hook.TCPSocket)
	if sleep := hook.Sleep; handler == "sleep" && (sleep.Seconds < 0 || sleep.Seconds > graceSeconds) {
		c.at("sleep").invalid(sleep.Seconds,
			fmt.Sprintf("must be non-negative and less than terminationGracePeriodSeconds (%d)", graceSeconds))
	}
}

func validateAction(c check, exec *corev1.ExecAction, get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
	switch {
	case exec != nil:
		c.at("exec", "command").missingIf(len(exec.Command) == 0, "")
	case get != nil:
		validatePortRef(c.at("httpGet", "port"), get.Port)
		oneOf(c.at("httpGet", "scheme"), get.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
		for _, header := range get.HTTPHeaders {
			follows(c.at("httpGet", "httpHeaders"), header.Name, validation.IsHTTPHeaderName)
		}
	case socket != nil:
		validatePortRef(c.at("tcpSocket", "port"), socket.Port)
	}
}
