package timing

import "time"

// The waits of metrics, volumes and the cluster autoscaler.
var (
	UsageWindow  = Wait{20 * time.Second, 3 * time.Second} // the longest that a rate of CPU use is averaged over
	ForcedDetach = Wait{6 * time.Minute, 3 * time.Second}  // after which a disk is taken from a node that is not ready

	AutoscalerScan = Wait{10 * time.Second, 500 * time.Millisecond} // between the cluster autoscaler's looks at the nodes
	NodeProvision  = Wait{15 * time.Minute, time.Minute}            // that it counts on a node which it has ordered
	NodeUnneeded   = Wait{10 * time.Minute, 5 * time.Second}        // before it drains a node that it could do without
	AfterTaint     = Wait{5 * time.Second, time.Second}             // between tainting a node and removing it
	NodeDrain      = Wait{10 * time.Minute, 2 * time.Minute}        // after which it gives a drain up
)
