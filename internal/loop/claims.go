package loop

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/orrery-k8s/orrery/internal/volumes"
)

// ClaimsOf returns the keys of the claims that a pod, which may be nil, uses.
func ClaimsOf(pod *corev1.Pod) (keys []Key) {
	if pod != nil {
		for _, name := range volumes.ClaimNames(pod) {
			keys = append(keys, Key{Namespace: pod.Namespace, Name: name})
		}
	}
	return keys
}

// ClaimOf returns the key of the claim that a volume names, or an empty one.
func ClaimOf(volume *corev1.PersistentVolume) Key {
	if volume == nil || volume.Spec.ClaimRef == nil {
		return Key{}
	}
	return Key{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}
}

// PodsByClaim returns the function that finds the pods which use a claim. Call it before Run.
func (p *Process) PodsByClaim() func(claim Key) []*corev1.Pod {
	lookUp := p.Pods().Index("claim", func(pod *corev1.Pod) (claims []string) {
		for _, key := range ClaimsOf(pod) {
			claims = append(claims, key.String())
		}
		return claims
	})
	return func(claim Key) []*corev1.Pod { return lookUp(claim.String()) }
}
