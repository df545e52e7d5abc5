package orrerytest

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/orrery-k8s/orrery/internal/api/messages"
	"github.com/orrery-k8s/orrery/internal/api/podutil"
	"github.com/orrery-k8s/orrery/internal/apitest"
)

// TestAnOperatorsOwnImageBecomesReady has the settings of the pod that Kubebuilder generates, and an init container.
func TestAnOperatorsOwnImageBecomesReady(t *testing.T) {
	core := kubernetes.NewForConfigOrDie(Start(t)).CoreV1()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "manager"}}
	apitest.Check(t, yaml.UnmarshalStrict([]byte(`
securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
initContainers: [{name: migrate, image: migrate}]
containers:
- name: manager
  image: controller:latest
  command: [/manager]
  args: [--leader-elect, --health-probe-bind-address=:8081]
  securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  readinessProbe: {httpGet: {path: /readyz, port: 8081}, periodSeconds: 1}
`), &pod.Spec))
	apitest.Await(t, "the pod to be accepted", func() bool {
		_, err := core.Pods("default").Create(t.Context(), pod, metav1.CreateOptions{})
		return err == nil
	})
	apitest.Await(t, "the pod to be ready", func() bool {
		current, err := core.Pods("default").Get(t.Context(), pod.Name, metav1.GetOptions{})
		return err == nil && podutil.IsReady(current) && messages.IsStandInImageID(current.Status.ContainerStatuses[0].ImageID)
	})
	apitest.Await(t, "an Event about the image", func() bool {
		events, err := core.Events("default").List(t.Context(), metav1.ListOptions{})
		return err == nil && slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.Reason == messages.ReasonImageAssumed && strings.Contains(e.Message, "controller:latest")
		})
	})
}
