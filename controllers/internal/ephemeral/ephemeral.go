// Package ephemeral makes the claim for each "ephemeral" volume of a pod. The pod owns it, so it goes when the pod does.
//
// Kubernetes' counterpart is pkg/controller/volume/ephemeral.
package ephemeral

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/storage/ephemeral"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/volumes"
)

type controller struct {
	*loop.Loop
	pods   loop.Cache[*corev1.Pod]
	claims loop.Cache[*corev1.PersistentVolumeClaim]
}

// Add adds the controller to a process.
func Add(p *loop.Process) {
	c := &controller{pods: p.Pods(), claims: p.Claims()}
	c.Loop = p.NewLoop("ephemeral-volume-controller", c.reconcile)
	c.pods.OnChange(func(old, now *corev1.Pod, revision int64) {
		if loop.ClaimsOf(now) != nil && (old == nil || old.UID != now.UID) { // a pod's volumes never change
			c.Wake(loop.KeyOf(now), revision)
		}
	})
	users := p.PodsByClaim()
	c.claims.OnChange(func(old, now *corev1.PersistentVolumeClaim, revision int64) {
		if now == nil {
			for _, pod := range users(loop.KeyOf(old)) {
				c.Wake(loop.KeyOf(pod), revision)
			}
		}
	})
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	pod := c.pods.Get(key)
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral == nil {
			continue
		}
		if err := c.ensureClaim(ctx, pod, &volume); err != nil {
			c.Events.Eventf(pod, corev1.EventTypeWarning, "FailedBinding", "ephemeral volume %s: %v", volume.Name, err)
			return err
		}
	}
	return nil
}

func (c *controller) ensureClaim(ctx context.Context, pod *corev1.Pod, volume *corev1.Volume) error {
	template := volume.Ephemeral.VolumeClaimTemplate
	claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: volumes.ClaimName(pod, volume), Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
	}}
	if existing := c.claims.Get(loop.KeyOf(claim)); existing != nil {
		return helpers.VolumeIsForPod(pod, existing) // somebody else's data is never taken over
	}
	ctx = loop.Because(ctx, "Pod %s has the ephemeral volume %s", pod.Name, volume.Name)
	_, err := c.Client.CoreV1().PersistentVolumeClaims(pod.Namespace).Create(ctx, claim, metav1.CreateOptions{})
	return loop.UnlessTerminating(err)
}
