package runtimeconfig

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestRunsToCompletion(t *testing.T) {
	const ofJob = "metadata: {ownerReferences: [{kind: Job, controller: true}]}, "
	for manifest, want := range map[string]bool{
		"spec: {restartPolicy: Always, containers: [{name: a}]}":                                   false,
		"spec: {restartPolicy: Never, containers: [{name: a}]}":                                    true,
		"spec: {restartPolicy: Never, containers: [{name: a, ports: [{}]}]}":                       false,
		"spec: {restartPolicy: OnFailure, containers: [{name: a, readinessProbe: {}}]}":            false,
		ofJob + "spec: {restartPolicy: OnFailure, containers: [{name: a, ports: [{}]}]}":           true,
		"spec: {restartPolicy: Always, initContainers: [{name: a, ports: [{}]}]}":                  true,
		ofJob + "spec: {restartPolicy: Never, initContainers: [{name: a, restartPolicy: Always}]}": false,
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte("{"+manifest+"}"), &pod); err != nil {
			t.Fatal(err)
		}
		first := &append(pod.Spec.InitContainers, pod.Spec.Containers...)[0]
		if got := runsToCompletion(&pod, first); got != want {
			t.Errorf("%s: got %t", manifest, got)
		}
	}
}
