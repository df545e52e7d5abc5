// Package serviceaccount gives every namespace a ServiceAccount named "default", without which it can hold no pod.
//
// It is the smallest controller, and the one to read first. Kubernetes' counterpart is pkg/controller/serviceaccount.
package serviceaccount

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/internal/loop"
)

type controller struct {
	*loop.Loop
	namespaces loop.Cache[*corev1.Namespace]
	accounts   loop.Cache[*corev1.ServiceAccount]
}

// Add adds the controller to a process.
func Add(p *loop.Process) {
	c := &controller{namespaces: p.Namespaces(), accounts: p.ServiceAccounts()}
	c.Loop = p.NewLoop("serviceaccount-controller", c.reconcile)
	loop.For(c.Loop, c.namespaces)
	c.accounts.OnChange(func(old, now *corev1.ServiceAccount, revision int64) {
		if now == nil {
			c.Wake(loop.Key{Name: old.Namespace}, revision)
		}
	})
}

func (c *controller) reconcile(ctx context.Context, key loop.Key) error {
	namespace := c.namespaces.Get(key)
	if namespace == nil || namespace.DeletionTimestamp != nil {
		return nil
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}}
	if c.accounts.Get(loop.KeyOf(account)) != nil {
		return nil
	}
	ctx = loop.Because(ctx, "the namespace has no default ServiceAccount")
	_, err := c.Client.CoreV1().ServiceAccounts(namespace.Name).Create(ctx, account, metav1.CreateOptions{})
	return err
}
