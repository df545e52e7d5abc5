package proxy

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/orrery-k8s/orrery/internal/controller"
	"github.com/orrery-k8s/orrery/internal/debug/cause"
	"github.com/orrery-k8s/orrery/internal/debug/debugapi"
	"github.com/orrery-k8s/orrery/internal/local/nft"
	"github.com/orrery-k8s/orrery/internal/logging"
)

// tableName is the name of the nftables table. kube-proxy uses the same.
const tableName = "kube-proxy"

// verifyInterval is how often the proxy checks that its rules are still in the kernel.
const verifyInterval = 10 * time.Second

// A ruleTable is a node's nftables table, which the three controllers share. Each key of each controller owns one part
// of it.
type ruleTable struct {
	node    node
	log     logging.Logger
	sources []*ruleSource

	mu     sync.Mutex  // guards the next two fields
	kernel *nft.Kernel // nil on a simulated node
	table  *nft.Table
}

// A ruleSource is a controller that turns objects into rules.
type ruleSource struct {
	*controller.Controller
	resource string                            // what its keys name, such as "services"
	allKeys  func() []controller.Key           // the keys that may need rules
	rulesFor func(controller.Key) desiredRules // computes the rules of one key from the caches
}

// owner returns the name of a key's part of the table.
func (s *ruleSource) owner(key controller.Key) string { return s.resource + " " + key.String() }

// desiredRules is the part of the table that one key should have, and how to describe the change in a trace.
type desiredRules struct {
	part   nft.Part
	action debugapi.Action
	reason cause.Reason
}

// addController creates the controller of a source, and returns it. The caller decides which events queue its keys.
func (t *ruleTable) addController(manager *controller.Manager, name string, source *ruleSource) *controller.Controller {
	source.Controller = manager.NewController(name, func(ctx context.Context, key controller.Key) error {
		return t.reconcile(ctx, source, key)
	})
	source.Workers = workers
	t.sources = append(t.sources, source)
	return source.Controller
}

// reconcile computes the rules of one key, and writes them if the table has different ones.
func (t *ruleTable) reconcile(ctx context.Context, source *ruleSource, key controller.Key) error {
	owner := source.owner(key)
	desired := source.rulesFor(key)
	upToDate, err := t.has(owner, desired.part)
	if err != nil {
		return err
	}
	if upToDate {
		return nil
	}
	desired.reason.Message = "on " + t.node.name + ", " + desired.reason.Message
	return source.RunAsStep(controller.WithReason(ctx, desired.reason), desired.action, func() error {
		return t.replace(owner, desired.part)
	})
}

func (t *ruleTable) has(owner string, part nft.Part) (bool, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.ensureInSync(); err != nil {
		return false, err
	}
	return t.table.Has(owner, part), nil
}

func (t *ruleTable) replace(owner string, part nft.Part) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.ensureInSync(); err != nil {
		return err
	}
	old := t.table.Part(owner)
	if err := t.table.Replace(owner, part); err != nil {
		return err
	}
	return t.deleteStaleUDPFlows(old, map[string]nft.Part{owner: part})
}

// ensureInSync writes all rules at once if it is unknown what the kernel has: after the start, and after a failure.
// The caller holds the mutex.
func (t *ruleTable) ensureInSync() error {
	if t.table.InSync() {
		return nil
	}
	parts := map[string]nft.Part{"": t.node.baseRules()}
	for _, source := range t.sources {
		for _, key := range source.allKeys() {
			parts[source.owner(key)] = source.rulesFor(key).part
		}
	}
	if err := t.table.Reset(parts); err != nil {
		return err
	}
	t.log.Infof(proxyActor, "wrote the whole table")
	return t.deleteStaleUDPFlows(nft.Part{}, parts)
}

// repairPeriodically has the rules written again if somebody has removed them from the kernel.
func (t *ruleTable) repairPeriodically(ctx context.Context) {
	wait.UntilWithContext(ctx, func(context.Context) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.table.Verify()
		if !t.table.InSync() {
			// The reconcile of any key calls ensureInSync, and is retried if that fails. This key names no object.
			t.sources[0].Enqueue(controller.Key{Name: "the table"}, 0)
		}
	}, verifyInterval)
}

// chainNameOf returns "namespace/name" for use in the name of a chain or a set. Such a name is limited to 255 bytes, so
// a long object name is shortened, and made unique again by the UID.
func chainNameOf(obj metav1.Object) string {
	name := obj.GetName()
	if len(name) > 100 {
		name = name[:60] + "." + string(obj.GetUID())
	}
	return obj.GetNamespace() + "/" + name
}
