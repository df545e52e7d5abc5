// Package protection keeps storage from being deleted while it is in use: a claim while a pod has it, and a volume
// while a claim has it. Admission gives each a finalizer, so a deletion leaves it Terminating until this takes that off.
//
// Kubernetes' counterparts are pkg/controller/volume/pvcprotection and pvprotection.
package protection

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/volumes"
)

var (
	claimResource  = corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")
	volumeResource = corev1.SchemeGroupVersion.WithResource("persistentvolumes")
)

type controller struct {
	ofClaims, ofVolumes *loop.Loop
	claims              loop.Cache[*corev1.PersistentVolumeClaim]
	volumes             loop.Cache[*corev1.PersistentVolume]
}

// Add adds the two controllers to a process.
func Add(p *loop.Process) {
	c := &controller{claims: p.Claims(), volumes: p.Volumes()}
	c.ofClaims = p.NewLoop("pvc-protection-controller", c.reconcileClaim)
	c.ofVolumes = p.NewLoop("pv-protection-controller", c.reconcileVolume)
	loop.For(c.ofClaims, c.claims)
	loop.For(c.ofVolumes, c.volumes)
	p.Pods().OnChange(func(old, now *corev1.Pod, revision int64) {
		if pod := cmp.Or(now, old); now == nil || pod.DeletionTimestamp != nil {
			for _, key := range loop.ClaimsOf(pod) {
				c.ofClaims.Wake(key, revision)
			}
		}
	})
}

func (c *controller) reconcileClaim(ctx context.Context, key loop.Key) error {
	claim := c.claims.Get(key)
	if claim == nil || claim.DeletionTimestamp == nil || !slices.Contains(claim.Finalizers, volumes.ClaimProtection) {
		return nil
	}
	// Ask the server, not the cache: a pod that has only just been given a node would lose its data.
	live, err := c.ofClaims.Client.CoreV1().Pods(key.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil || slices.ContainsFunc(live.Items, func(pod corev1.Pod) bool { return volumes.Holds(&pod, claim) }) {
		return err
	}
	return c.ofClaims.RemoveFinalizer(loop.Because(ctx, "no pod uses it"), claimResource, claim, volumes.ClaimProtection)
}

func (c *controller) reconcileVolume(ctx context.Context, key loop.Key) error {
	volume := c.volumes.Get(key)
	if volume == nil || volume.DeletionTimestamp == nil || !slices.Contains(volume.Finalizers, volumes.VolumeProtection) ||
		volume.Status.Phase == corev1.VolumeBound {
		return nil
	}
	return c.ofVolumes.RemoveFinalizer(loop.Because(ctx, "no claim is bound to it"), volumeResource, volume, volumes.VolumeProtection)
}
