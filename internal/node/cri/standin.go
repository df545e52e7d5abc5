package cri

import runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

// The simulated runtime runs a stand-in for an image that it does not know. CRI has no fields for that, so the kubelet and
// the runtime use annotations. containerd ignores them.

// These annotations of a container tell a stand-in what the pod expects. Each is "true" or absent.
const (
	TaskAnnotation    = "orrery.dev/runs-to-completion"
	NonRootAnnotation = "orrery.dev/run-as-non-root"
)

// StandInAnnotation is an annotation of an image. Its value is a message for the user.
const StandInAnnotation = "orrery.dev/stand-in"

// StandInNotice returns the message about an image that has a stand-in, or "" for any other image.
func StandInNotice(image *runtimeapi.Image) string {
	return image.GetSpec().GetAnnotations()[StandInAnnotation]
}
