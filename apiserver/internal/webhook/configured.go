package webhook

import (
	"math"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

type listing struct {
	hooks    []kinds.Webhook
	outdated <-chan struct{} // closed when a configuration changes
}

// Configured returns the webhooks of one sort, in the order of their configurations' names. Every write asks, so they
// are listed anew only after a change.
func (c *Caller) Configured(sort *kinds.Kind) (hooks []kinds.Webhook) {
	if known, ok := c.listings.Load(sort); ok {
		select {
		case <-known.(listing).outdated:
		default:
			return known.(listing).hooks
		}
	}
	news, _ := c.cache.Since(sort, math.MaxInt64) // before they are read, so that no change falls in between
	for _, configuration := range cache.All[kinds.Object](c.cache, sort, "") {
		hooks = append(hooks, kinds.Webhooks(configuration)...)
	}
	c.listings.Store(sort, listing{hooks, news.More})
	return hooks
}
