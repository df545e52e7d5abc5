package admission

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/internal/pods"
)

// serviceAccount gives every pod an identity that exists, and that identity's credentials for pulling images.
func serviceAccount(w *Write, pod *corev1.Pod) error {
	if pods.Mirror(pod) { // a kubelet could otherwise get at any Secret, by making up a pod that uses it
		return pods.CheckStandsAlone(&pod.Spec)
	}
	name := cmp.Or(pod.Spec.ServiceAccountName, "default")
	pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = name, name
	account := w.Cache.Get(kinds.ServiceAccount, pod.Namespace, name)
	if account == nil {
		return fmt.Errorf("error looking up service account %s/%s: serviceaccount %q not found", pod.Namespace, name, name)
	}
	if len(pod.Spec.ImagePullSecrets) == 0 {
		pod.Spec.ImagePullSecrets = slices.Clone(account.Object.(*corev1.ServiceAccount).ImagePullSecrets)
	}
	return nil
}
