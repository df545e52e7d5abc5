package kinds

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// TestEveryPodFieldIsAccountedFor fails when a new release of the types brings a field that nobody has thought about.
func TestEveryPodFieldIsAccountedFor(t *testing.T) {
	known := strings.Fields(`containers ephemeralContainers restartPolicy terminationGracePeriodSeconds dnsPolicy nodeSelector
		serviceAccountName serviceAccount automountServiceAccountToken nodeName hostname schedulerName tolerations priority
		readinessGates enableServiceLinks preemptionPolicy overhead os schedulingGates affinity volumes initContainers securityContext
		runtimeClassName hostUsers hostNetwork hostPID hostIPC shareProcessNamespace activeDeadlineSeconds imagePullSecrets hostAliases
		containers.envFrom containers.livenessProbe containers.readinessProbe containers.startupProbe containers.lifecycle
		containers.restartPolicy containers.securityContext
		containers.name containers.image containers.command containers.args containers.workingDir containers.ports containers.env
		containers.resources containers.volumeMounts containers.terminationMessagePath containers.terminationMessagePolicy
		containers.imagePullPolicy containers.stdin containers.stdinOnce containers.tty`)
	for _, gap := range podGaps {
		known = append(known, gap.path)
	}
	for prefix, of := range map[string]reflect.Type{"": reflect.TypeFor[corev1.PodSpec](), "containers.": reflect.TypeFor[corev1.Container]()} {
		for field := range of.Fields() {
			if path := prefix + strings.Split(field.Tag.Get("json"), ",")[0]; !slices.Contains(known, path) {
				t.Errorf("act on %s, or add it to podGaps", path)
			}
		}
	}
}

func TestWarningsNameTheField(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}, {}}}}
	Pod.Default(pod)
	if got := Pod.Warnings(pod); got != nil {
		t.Errorf("defaults alone earn %q", got)
	}
	pod.Spec.Containers[1].VolumeDevices = []corev1.VolumeDevice{{}}
	pod.Spec.HostUsers = new(false)
	got := Pod.Warnings(pod)
	if len(got) != 2 || !strings.HasPrefix(got[0], "spec.containers[1].volumeDevices: ") || !strings.HasPrefix(got[1], "spec.hostUsers: ") {
		t.Errorf("got %q", got)
	}
}

func TestManualListsTheGaps(t *testing.T) {
	page, err := os.ReadFile("../../../docs/differences.md")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, gap := range podGaps {
		want = append(want, "| `"+gap.path+"` | "+gap.effect+" |")
	}
	_, section, _ := strings.Cut(string(page), "| Field of a pod's spec |")
	section, _, _ = strings.Cut(section, "\n\n")
	if got := regexp.MustCompile("(?m)^\\| `.*$").FindAllString(section, -1); !slices.Equal(got, want) {
		t.Errorf("docs/differences.md should list:\n%s", strings.Join(want, "\n"))
	}
}
