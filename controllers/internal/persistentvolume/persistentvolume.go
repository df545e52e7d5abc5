// Package persistentvolume binds each claim to a volume, and sees to a volume whose claim has gone.
//
// A binding is two references, and no write changes two objects. So the order matters, and any write may be the last
// before a crash:
//
//  1. the volume names the claim      two claims that want it conflict here, and one loses
//  2. the volume becomes Bound
//  3. the claim names the volume      if two volumes name it, the other is set free again
//  4. the claim becomes Bound
//
// It makes and deletes no disk. It leaves a note on the claim for a provisioner, whose volume arrives with step 1 done.
// Kubernetes' counterpart is pkg/controller/volume/persistentvolume. Left out: recycling.
package persistentvolume

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/volumes"
)

type (
	claim  = corev1.PersistentVolumeClaim
	volume = corev1.PersistentVolume
)

type controller struct {
	ofClaims, ofVolumes *loop.Loop
	claims              loop.Cache[*claim]
	volumes             loop.Cache[*volume]
	classes             loop.Cache[*storagev1.StorageClass]
	users               func(claim loop.Key) []*corev1.Pod
}

// Add adds the controller to a process. It has a loop for each side of a binding.
func Add(p *loop.Process) {
	const name = "persistentvolume-controller"
	c := &controller{claims: p.Claims(), volumes: p.Volumes(), classes: p.StorageClasses(), users: p.PodsByClaim()}
	c.ofClaims, c.ofVolumes = p.NewLoop(name, c.reconcileClaim), p.NewLoop(name, c.reconcileVolume)
	loop.For(c.ofClaims, c.claims)
	loop.For(c.ofVolumes, c.volumes)

	naming := c.claims.Index("volume", func(pvc *claim) []string { return []string{pvc.Spec.VolumeName} })
	c.volumes.OnChange(func(old, now *volume, revision int64) {
		for _, pvc := range naming(cmp.Or(now, old).Name) {
			c.ofClaims.Wake(loop.KeyOf(pvc), revision)
		}
		for _, pvc := range naming("") {
			if now != nil && volumes.Candidates(pvc, []*volume{now}) != nil || old != nil && volumes.KeptFor(pvc, old) {
				c.ofClaims.Wake(loop.KeyOf(pvc), revision)
			}
		}
	})
	c.classes.OnChange(func(_, _ *storagev1.StorageClass, revision int64) {
		for _, pvc := range naming("") {
			c.ofClaims.Wake(loop.KeyOf(pvc), revision)
		}
	})

	keptFor := c.volumes.Index("claim", func(pv *volume) []string { return []string{loop.ClaimOf(pv).String()} })
	c.claims.OnChange(func(old, now *claim, revision int64) {
		for _, pv := range keptFor(loop.KeyOf(cmp.Or(now, old)).String()) {
			c.ofVolumes.Wake(loop.KeyOf(pv), revision)
		}
	})
	p.Pods().OnChange(func(old, now *corev1.Pod, revision int64) {
		if old == nil {
			for _, key := range loop.ClaimsOf(now) {
				c.ofClaims.Wake(key, revision)
			}
		}
	})
}
